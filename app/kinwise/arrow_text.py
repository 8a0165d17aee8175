"""Arrow's plain values as the text that a table stores. The client spells them too, to tell which rows have changed."""

from decimal import Decimal
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# What a column's values were, and then what else was found of them.
Type = (
    Literal["integer", "fraction", "text", "time", "binary", "nested", "other"]
    | Literal["category", "infinite", "far", "nanoseconds", "months"]
)
Spelt = tuple[pa.Array, set[Type]]

# A column whose every time ends so is stored as dates.
MIDNIGHT = " 00:00:00"
DAY = 86_400
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# 0001-01-01 and 10000-01-01, in days from 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


def found_types(tests: dict[Type, pa.Array]) -> set[Type]:
    """The types whose test some cell passes."""
    return {held for held, cells in tests.items() if pc.any(cells).as_py()}


def spell_plain(array: pa.Array) -> Spelt | None:
    """Spell text, numbers, booleans or times. None for any other type."""
    held = array.type
    if held in _TEXT:
        array.validate(full=True)
        return _text(array), {"text"}
    if pa.types.is_integer(held):
        return _text(array), {"integer"}
    if pa.types.is_boolean(held):
        return _text(array), {"other"}
    if pa.types.is_decimal(held):
        return _decimals(array)
    if pa.types.is_floating(held):
        return spell_floats(array)
    if pa.types.is_timestamp(held) or pa.types.is_date(held):
        return spell_moments(array)
    if pa.types.is_time(held):
        return pc.replace_substring_regex(_text(array), r"\.0+$", ""), {"time"}
    return None


def spell_moments(array: pa.Array) -> Spelt:
    """Spell dates or timestamps. A zoned time is stored in UTC, as Kinwise keeps it."""
    if pa.types.is_date(array.type):
        array, per_day, most = array.cast(pa.date32(), safe=False), 1, 2**31 - 1
        ticks = array.view(pa.int32()).cast(pa.int64())
    else:
        array, per_day, most = array.view(pa.timestamp(array.type.unit)), DAY * PER_SECOND[array.type.unit], 2**63 - 1
        ticks = array.view(pa.int64())

    def is_within(first: int, end: int) -> pa.Array:
        return pc.and_(pc.greater_equal(ticks, max(first, 1 - most)), pc.less(ticks, min(end, most)))

    # DuckDB and PostgreSQL write infinity as the largest number that the type holds.
    finite, usual = is_within(-most, most), is_within(_FIRST_DAY * per_day, _END_DAY * per_day)
    text = pc.if_else(usual, array, None).cast(pa.large_string())
    found: dict[Type, pa.Array] = {"infinite": pc.invert(finite), "far": pc.and_not(finite, usual)}
    if array.type == pa.timestamp("ns"):
        found["nanoseconds"] = pc.invert(pc.ends_with(text, "000"))
        text = pc.utf8_slice_codeunits(text, 0, -3)
    return pc.replace_substring_regex(text, r"\.0+$", ""), {"time", *found_types(found)}


def _decimals(array: pa.Array) -> Spelt:
    """Spell decimals, and whole ones as integers: a warehouse's one type of number holds its keys too."""
    text = _text(array)
    if pc.any(pc.match_substring(text, "E")).as_py():
        text = pa.array([cell and f"{Decimal(cell):f}" for cell in text.to_pylist()], pa.large_string())
    text = pc.replace_substring_regex(text, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    fraction = pc.match_substring(text, ".")
    return text, found_types({"integer": pc.invert(fraction), "fraction": fraction})


def spell_floats(array: pa.Array) -> Spelt:
    """Spell floats, and whole ones as integers: pandas saves a key column that has a gap as floats."""
    # A narrow float is the shortest number that gives its bits, and Arrow finds that for all but the narrowest.
    if pa.types.is_float16(array.type):
        array = pa.array(array.to_numpy(zero_copy_only=False).astype(str).astype(np.float64))
    shortest = _text(array)
    wide = array if pa.types.is_float64(array.type) else shortest.cast(pa.float64())
    finite = pc.is_finite(wide)
    whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less_equal(pc.abs(wide), 2.0**53))
    integers = _text(pc.if_else(whole, wide, None).cast(pa.int64()))
    text = pc.if_else(finite, pc.coalesce(integers, shortest), None)
    return text, found_types({"integer": whole, "fraction": pc.and_not(finite, whole), "infinite": pc.is_inf(wide)})


def _text(array: pa.Array) -> pa.Array:
    return array.cast(pa.large_string())
