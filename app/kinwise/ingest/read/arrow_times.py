"""Arrow's dates, times and lengths of time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.ingest.read.cell_text import Spelt, Type, found_types

_DAY = 86_400
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# 0001-01-01 and 10000-01-01, in days from 1970.
_FIRST_DAY, _END_DAY = -719_162, 2_932_897
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_OLD_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def spell_moments(array: pa.Array) -> Spelt:
    """Spell dates or timestamps. A zoned time is stored in UTC, as Kinwise keeps it."""
    if pa.types.is_date(array.type):
        array, per_day, most = array.cast(pa.date32(), safe=False), 1, 2**31 - 1
        ticks = array.view(pa.int32()).cast(pa.int64())
    else:
        array, per_day, most = array.view(pa.timestamp(array.type.unit)), _DAY * _PER_SECOND[array.type.unit], 2**63 - 1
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


def seconds(array: pa.Array) -> tuple[pa.Array, set[Type]]:
    """The lengths of durations or intervals. A year is 365.25 days and a month 30, as in SQL's `epoch`."""
    if pa.types.is_duration(array.type):
        return pc.divide(array.view(pa.int64()).cast(pa.float64(), safe=False), _PER_SECOND[array.type.unit]), set()
    # Both hold months, days and the rest: Arrow's in nanoseconds, and Parquet's in milliseconds.
    layout, unit = ("<i4,<i4,<i8", "ns") if pa.types.is_interval(array.type) else ("<i4,<i4,<u4", "ms")
    parts = np.frombuffer(array.buffers()[1] or b"", layout, array.offset + len(array))[array.offset :]
    months, missing = parts["f0"], array.is_null().to_numpy(zero_copy_only=False)
    days = np.trunc(months / 12) * 365.25 + np.fmod(months, 12) * 30 + parts["f1"]
    lengths = pa.array(days * _DAY + parts["f2"] / _PER_SECOND[unit], mask=missing)
    return lengths, {"months"} if months[~missing].any() else set()


def period_starts(array: pa.Array, frequency: str) -> pa.Array:
    """When pandas' periods begin. It counts them from 1970, and a `frequency` such as `Q-MAR` says how they end."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    unit = _OLD_UNITS.get(unit, unit)
    counts = array.fill_null(0).to_numpy()
    if unit in ("Y", "Q", "M"):
        months = counts * {"Y": 12, "Q": 3, "M": 1}[unit] + _MONTHS.index(end or "DEC") - 11
        starts = months.astype("datetime64[M]")
    elif unit == "W":
        starts = (counts * 7 + _WEEKDAYS.index(end or "SUN") - 10).astype("datetime64[D]")
    elif unit == "B":
        starts = ((counts + 3) // 5 * 7 + (counts + 3) % 5 - 3).astype("datetime64[D]")
    else:
        starts = counts.astype(f"datetime64[{'m' if unit == 'min' else unit}]")
    starts = starts if unit in _PER_SECOND else starts.astype("datetime64[s]")
    return pa.array(starts, mask=array.is_null().to_numpy(zero_copy_only=False))
