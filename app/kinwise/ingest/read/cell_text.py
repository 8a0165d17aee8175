"""Typed values as the text that a clean CSV file would hold."""

import json
import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

import pyarrow as pa

from kinwise.arrow_text import Spelt, Type
from kinwise.tables.values import text_of


class Number(str):
    """A number as a JSON file spells it."""


def spell_column(values: Sequence[Any]) -> Spelt:
    types: set[Type] = set()
    cells: list[str | None] = []
    for value in values:
        text = None
        if value is not None and value != "":
            text, held = spell(value)
            types.add(held)
        cells.append(text)
    return pa.array(cells, pa.large_string()), types


def spell(value: Any) -> tuple[str | None, Type]:
    """A value's text, and the type that it had."""
    match value:
        case Number():
            return value, "integer" if value.lstrip("-").isdigit() else "fraction"
        case str():
            return value, "text"
        case bool():
            return text_of(value), "other"
        case int():
            return str(value), "integer"
        case float() if math.isfinite(value):
            text = text_of(value)
            return text, "integer" if text.lstrip("-").isdigit() else "fraction"
        case float():
            return None, "integer" if math.isnan(value) else "infinite"
        case datetime() | date():
            return str(value), "time"
        case bytes():
            return value.hex(), "binary"
        case list() | dict():
            return _json(value), "nested"
    return str(value), "other"


def _json(value: Any) -> str:
    """A nested value as JSON text. `json.dumps` would quote or respell a `Number`."""
    match value:
        case None:
            return "null"
        case list() | tuple():
            return f"[{', '.join(map(_json, value))}]"
        case dict():
            return "{" + ", ".join(f"{_json(str(key))}: {_json(item)}" for key, item in value.items()) + "}"
        case Number() | int() | float():
            return spell(value)[0] or "null"
    return json.dumps(spell(value)[0], ensure_ascii=False)
