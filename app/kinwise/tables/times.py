"""Times as microseconds since 1970, in UTC."""

import re

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices
from kinwise.errors import InvalidInput
from kinwise.tables.layout import Column, Spelling
from kinwise.tables.values import stored_value

# In microseconds.
DAY = 86_400_000_000
# Stands for no time. It lies before every real one, with room left for arithmetic.
NEVER = -(2**62)
_ALL_TIME = 20_000 * 365 * DAY
_UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}


def microseconds(column: pa.ChunkedArray) -> Indices:
    return column.cast(pa.int64()).fill_null(NEVER).to_numpy()


def earlier_from(times: Indices, hourless: pa.ChunkedArray) -> Indices:
    """The first moment at which each time is earlier: a date with no hour only once its whole day is over."""
    return times + np.where(hourless.to_numpy(), DAY, 1)


def earlier_from_sql(time: Column, alias: str) -> str:
    """`earlier_from` of a stored column."""
    return f"(epoch_us({time.value_sql(alias)}) + CASE WHEN {time.hourless_sql(alias)} THEN {DAY} ELSE 1 END)"


def split_duration(duration: str) -> tuple[int, str]:
    parts = re.fullmatch(r"(\d+)(h|d|w|mo)", duration)
    assert parts is not None
    return int(parts[1]), parts[2]


def shifted(times: Indices, duration: str, steps: Indices | int = 1) -> Indices:
    """Each time, `steps` of a duration such as `180d` later. Months are calendar months: one before 31 March is 28
    February.
    """
    count, unit = split_duration(duration)
    # A step beyond all real times goes no further, so that nothing overflows.
    farthest = _ALL_TIME // _UNITS.get(unit, 31 * DAY)
    moves = np.clip(count * np.asarray(steps, np.int64), -farthest, farthest)
    if unit in _UNITS:
        return times + moves * _UNITS[unit]
    days, within_day = np.divmod(times, DAY)
    month = days.astype("datetime64[D]").astype("datetime64[M]")
    this, first, following = (
        (month + shift).astype("datetime64[D]").astype(np.int64) for shift in (0, moves, moves + 1)
    )
    return np.minimum(first + days - this, following - 1) * DAY + within_day


def before(times: Indices, duration: str) -> Indices:
    return shifted(times, duration, -1)


def parse_time(text: str, place: str) -> int:
    """Parse an ISO 8601 time in a request. `place` names it in an error."""
    if (time := stored_value(text, "TIMESTAMP", Spelling())) is None:
        detail = f"{place} is {text!r}, which is not an ISO 8601 time such as 2024-07-01 or 2024-07-01T09:30:00Z."
        raise InvalidInput(detail, code="not_a_time", value=text)
    return int(np.datetime64(time, "us").astype(np.int64))


def shown_time(time: int) -> str:
    """A time as replies give it: a midnight is its date."""
    return str(
        np.datetime_as_string(np.datetime64(int(time), "us"), "us" if time % 1_000_000 else "s" if time % DAY else "D")
    )
