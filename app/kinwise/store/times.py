"""Times as microseconds since 1970, in UTC."""

import re

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices

DAY = 86_400_000_000
# Stands for no time. It lies before every real one, with room left for arithmetic.
NEVER = -(2**62)
_UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}


def microseconds(column: pa.ChunkedArray) -> Indices:
    return column.cast(pa.int64()).fill_null(NEVER).to_numpy()


def earlier_from(times: Indices, hourless: pa.ChunkedArray) -> Indices:
    """The first moment at which each time is earlier: a date with no hour only once its whole day is over."""
    return times + np.where(hourless.to_numpy(), DAY, 1)


def before(times: Indices, duration: str) -> Indices:
    """A duration such as `180d` before each time. Months are calendar months: one before 31 March is 28 February."""
    parts = re.fullmatch(r"(\d+)(h|d|w|mo)", duration)
    assert parts is not None
    count, unit = int(parts[1]), parts[2]
    if unit in _UNITS:
        return times - count * _UNITS[unit]
    days, within_day = np.divmod(times, DAY)
    month = days.astype("datetime64[D]").astype("datetime64[M]")
    this, first, following = (
        (month + shift).astype("datetime64[D]").astype(np.int64) for shift in (0, -count, 1 - count)
    )
    return np.minimum(first + days - this, following - 1) * DAY + within_day
