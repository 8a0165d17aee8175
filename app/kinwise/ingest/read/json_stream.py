"""A JSON file's values, one at a time, so that a long array or JSON Lines needs little memory.

ijson 3.6 cannot do this job: it respells `12e3` as `1.2E+4`, refuses NaN, and keeps the last of two equal names
silently.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from kinwise.errors import InvalidInput
from kinwise.ingest.limits import Limits
from kinwise.ingest.read.cell_text import Number

_CHUNK = 1 << 20
_SPACE = re.compile(r"[ \t\r\n]*")
# A value that the end of the buffer cuts short fails this near to that end, unless it is a string.
_LONGEST_TOKEN = 16


class JsonStream:
    """Parses JSON value by value. Numbers keep their spelling; NaN and Infinity are read as floats."""

    def __init__(self, filename: str, text: IO[str], limits: Limits) -> None:
        self._filename, self._text, self._limits = filename, text, limits
        self._decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, object_pairs_hook=self._object)
        self._buffer, self._at, self._lines = "", 0, 0

    def peek(self) -> str:
        """The next character that is not a space, or '' at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def records(self) -> Iterator[Any]:
        """The items of an array, or else the values that follow one another."""
        if self.peek() != "[":
            while self.peek():
                yield self.value()
            return
        self._at += 1
        while self.peek() != "]":
            yield self.value()
            if self.peek() == ",":
                self._at += 1
            elif self.peek() != "]":
                raise self._refusal("Expecting ',' or ']'", self._at)
        self._at += 1
        if self.peek():
            raise self._refusal("There is more after the array", self._at)

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                start = self._at
                value, self._at = self._decoder.raw_decode(self._buffer, start)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._buffer) - _LONGEST_TOKEN or error.msg.startswith("Unterminated")
                if not (is_cut and self._fill()):
                    raise self._refusal(error.msg, error.pos) from error
            except RecursionError as error:
                raise self._limits.too_deep(f"The file {self._filename!r}") from error
            else:
                self._check_size(self._at - start)
                return value

    def _fill(self) -> bool:
        held = len(self._buffer) - self._at
        self._check_size(held)
        if more := self._text.read(max(_CHUNK, min(3 * held, self._limits.json_bytes - held + 1))):
            self._lines += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
            # A value that one chunk could not hold is measured before it is parsed whole.
            if held >= _CHUNK // 2 and self._buffer.startswith(("{", "[")):
                subject = f"An object in the file {self._filename!r}"
                self._limits.check_text(subject, self._buffer.encode(errors="replace"), holds_rows=True)
        return bool(more)

    def _check_size(self, size: int) -> None:
        if size > self._limits.json_bytes:
            self._limits.check_json(f"An object in the file {self._filename!r}", size)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            last = {name: index for index, (name, _) in enumerate(pairs)}
            name = next(name for index, (name, _) in enumerate(pairs) if last[name] != index)
            raise self._refusal(f"An object that starts here gives {name[:80]!r} twice", self._at)
        return members

    def _refusal(self, fault: str, position: int) -> InvalidInput:
        line = self._lines + self._buffer.count("\n", 0, position) + 1
        return InvalidInput(
            f"The file {self._filename!r}, line {line}: this is not valid JSON. {fault}. Correct it.",
            code="invalid_json",
            file=self._filename,
            line=line,
        )
