"""Single values, between JSON and the types that tables store."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import Any

import pyarrow as pa

from kinwise.tables.counted_times import COUNT_PATTERN, COUNTINGS
from kinwise.tables.layout import Spelling, Storage
from kinwise.tables.spellings import NEGATIVE, kindred_formats, styled_pattern, tidied

Scalar = bool | int | float | str

ARROW_TYPES: dict[Storage, pa.DataType] = {
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "TIMESTAMP": pa.timestamp("us"),
    "BOOLEAN": pa.bool_(),
    "VARCHAR": pa.string(),
}
EXPECTED: dict[Storage, str] = {
    "BIGINT": "a whole number",
    "DOUBLE": "a number",
    "TIMESTAMP": "a date or time",
    "BOOLEAN": "true or false",
    "VARCHAR": "text",
}
TRUE_WORDS = ("true", "t", "yes", "y", "1")
FALSE_WORDS = ("false", "f", "no", "n", "0")

# `007` is a code, not an integer. `12.0` is one: data frames write a key column with gaps that way.
INTEGER_PATTERN = r" *(0|-?[1-9][0-9]{0,18})(\.0+)? *"

# JavaScript reads integers beyond this wrongly.
MAX_SAFE_INTEGER = 2**53


def text_of(value: Scalar) -> str:
    """A JSON value as text, with whole numbers in their shortest form.

    >>> [text_of(value) for value in (7, 7.0, 2.5, True, "007")]
    ['7', '7', '2.5', 'true', '007']
    """
    if isinstance(value, bool):
        return str(value).lower()
    return str(json_value(value) if isinstance(value, float) else value)


def json_value(value: Any) -> Any:
    """A stored value as replies give it. A time at midnight is written as a date."""
    if isinstance(value, datetime):
        return (value.date() if value.time() == time.min else value).isoformat()
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= MAX_SAFE_INTEGER else value
    if isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER:
        return str(value)
    return value


def stored_value(value: Scalar, storage: Storage, spelling: Spelling) -> Any:
    """A value in a request as one of type `storage`, or None if it cannot be."""
    text = text_of(value)
    try:
        if storage == "BIGINT":
            return _integer(text)
        if storage == "DOUBLE":
            number = _number(text, spelling) if isinstance(value, str) else float(text)
            return number if math.isfinite(number) else None
        if storage == "TIMESTAMP":
            return _time(text, spelling.format)
        if storage == "BOOLEAN":
            return text.lower() in TRUE_WORDS if text.lower() in TRUE_WORDS + FALSE_WORDS else None
        return text.encode().decode()  # JSON can hold half a surrogate pair, which no table can.
    except (ValueError, OverflowError, re.error):
        return None


def _integer(text: str) -> int | None:
    match = re.fullmatch(INTEGER_PATTERN, text)
    return int(match[1]) if match and -(2**63) <= int(match[1]) < 2**63 else None


def _number(text: str, spelling: Spelling) -> float:
    if spelling.styled and re.fullmatch(styled_pattern(spelling), text):
        text = "-" * bool(re.search(NEGATIVE, text)) + "0" + re.sub(f"[^0-9{spelling.decimal}]", "", text)
    return float(text.replace(spelling.decimal, "."))


def _time(text: str, time_format: str | None) -> datetime:
    # Digits alone may read as ISO 8601 too, but the column's own format comes first.
    if time_format and re.fullmatch(COUNT_PATTERN, text):
        if counting := COUNTINGS.get(time_format):
            return counting.read(text)
        with suppress(ValueError):
            return _formatted_time(text, time_format)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        if time_format is None:
            raise
        moment = _formatted_time(text, time_format)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _formatted_time(text: str, time_format: str) -> datetime:
    tidy = tidied(text)
    for kindred in kindred_formats(time_format):
        with suppress(ValueError):
            return datetime.strptime(tidy, kindred)
    return datetime.strptime(text, time_format)
