"""Strict JSON, which is measured against the limits before it is parsed."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic_core import from_json

from kinwise.errors import InvalidInput
from kinwise.ingest.json_shape import CONTAINER_VALUES, shape_of
from kinwise.ingest.limits import BYTES_PER_CELL, Limits
from kinwise.settings import Settings

_BLANKS = bytes(code if code == ord("\n") else ord(" ") for code in range(256))
# Only a very long row makes a part longer than this.
_LONG_PART = 1 << 20
_SPACES = b" \t\r\n"


def parse_json(
    text: str | bytes, subject: str = "The body", limits: Limits | None = None, *, holds_rows: bool = False
) -> Any:
    """Parse JSON, refusing what Python's parser lets through or crashes on: NaN, lone surrogates, deep nesting.

    The `limits` are by default those of the environment. See `Limits.check_text` for `holds_rows`.
    """
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text.removeprefix(BOM_UTF8)
    (limits or Limits(Settings())).check_text(subject, data, holds_rows=holds_rows)
    return _parsed(data, subject)


class RowArray:
    """A body that is a JSON array of rows. Each pass over it parses a few rows at a time, and keeps none."""

    def __init__(self, body: bytes, limits: Limits) -> None:
        self._body, self._limits = body.removeprefix(BOM_UTF8), limits
        shape = shape_of(self._body)
        limits.check_nesting("The body", shape.depth)
        limits.check_values("The body", shape.values, len(body) // BYTES_PER_CELL)
        self._cuts = shape.cuts if self._body.lstrip(_SPACES).startswith(b"[") else ()
        names: set[str] = set()
        count = 0
        for rows in self._parts():
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                detail = 'The body must be a JSON array of rows, as [{"id": 1}], or a file of rows.'
                raise InvalidInput(detail, code="invalid_value")
            names.update(*rows)
            count += len(rows)
            subject = "The body, with every column counted in every row,"
            limits.check_values(subject, count * (CONTAINER_VALUES + len(names)), len(body) // BYTES_PER_CELL)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for rows in self._parts():
            yield from rows

    def _parts(self) -> Iterator[Any]:
        """The arrays that lie between the cuts. An item at each cut keeps a stray comma there from passing."""
        body = self._body
        for start, end in pairwise((0, *self._cuts, len(body))):
            before, after = b"[0" * (start > 0), b",0]" * (end < len(body))
            part = before + body[start:end] + after
            if end - start > _LONG_PART:
                self._limits.check_text("A row of the body", part, holds_rows=True)
            try:
                items = _parsed(part, "The body")
            except InvalidInput:
                # Blanks in place of the earlier rows give the fault its line and column in the whole body.
                blanks = body[:start].translate(_BLANKS)
                _parsed(before + blanks[0 if b"\n" in blanks else len(before) :] + part[len(before) :], "The body")
                raise
            yield items[bool(before) : len(items) - bool(after)] if self._cuts else items


def _parsed(data: bytes, subject: str) -> Any:
    try:
        return from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(
            f"{subject} is not valid JSON: {error}. Send UTF-8, with double quotes around names and text, "
            "and null for a missing number.",
            code="invalid_json",
        ) from error
