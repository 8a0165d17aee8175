"""Arrow's lengths of time, and pandas' periods."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.arrow_text import DAY, PER_SECOND, Type

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_OLD_UNITS = {"A": "Y", "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def seconds(array: pa.Array) -> tuple[pa.Array, set[Type]]:
    """The lengths of durations or intervals. A year is 365.25 days and a month 30, as in SQL's `epoch`."""
    if pa.types.is_duration(array.type):
        return pc.divide(array.view(pa.int64()).cast(pa.float64(), safe=False), PER_SECOND[array.type.unit]), set()
    # Both hold months, days and the rest: Arrow's in nanoseconds, and Parquet's in milliseconds.
    layout, unit = ("<i4,<i4,<i8", "ns") if pa.types.is_interval(array.type) else ("<i4,<i4,<u4", "ms")
    parts = np.frombuffer(array.buffers()[1] or b"", layout, array.offset + len(array))[array.offset :]
    months, missing = parts["f0"], array.is_null().to_numpy(zero_copy_only=False)
    days = np.trunc(months / 12) * 365.25 + np.fmod(months, 12) * 30 + parts["f1"]
    lengths = pa.array(days * DAY + parts["f2"] / PER_SECOND[unit], mask=missing)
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
    starts = starts if unit in PER_SECOND else starts.astype("datetime64[s]")
    return pa.array(starts, mask=array.is_null().to_numpy(zero_copy_only=False))
