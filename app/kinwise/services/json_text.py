"""Strict JSON."""

from codecs import BOM_UTF8
from typing import Any

from pydantic_core import from_json

from kinwise.errors import InvalidInput


def parse_json(text: str | bytes, subject: str = "The body") -> Any:
    """Parse JSON, refusing what Python's parser lets through or crashes on: NaN, lone surrogates, deep nesting."""
    try:
        return from_json(text.removeprefix(BOM_UTF8) if isinstance(text, bytes) else text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(
            f"{subject} is not valid JSON: {error}. Send UTF-8, with double quotes around names and text, "
            "and null for a missing number.",
            code="invalid_json",
        ) from error
