"""Times that are written as a number: of seconds or less since 1970, or of a spreadsheet's days."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from kinwise.storage.sql import literal

COUNT_PATTERN = r" *[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]{1,2})? *"

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_SECOND = 10**9
_DAY = 86_400 * _SECOND


@dataclass(frozen=True)
class Counting:
    """A count of `unit` nanoseconds since `start`. A fraction is rounded to `step` microseconds.

    `read` and `read_sql` do the same arithmetic, so that a filter finds the cell that it quotes.
    """

    words: str
    unit: int
    start: datetime = _EPOCH
    step: int = 1

    @property
    def counts_days(self) -> bool:
        return self.unit == _DAY

    def count(self, moment: datetime) -> float:
        return (moment - self.start) / _MICROSECOND * 1000 / self.unit

    def read(self, text: str) -> datetime:
        """The time that a text of `COUNT_PATTERN` stands for. Raises OverflowError outside the years 1 to 9999."""
        if self.unit == 1 and re.fullmatch(" *[0-9]+ *", text):
            return self.start + int(text) // 1000 * _MICROSECOND
        steps = (float(text.replace(",", ".")) * self._steps_per_unit + 0.5) // 1
        return self.start + int(steps) * self.step * _MICROSECOND

    def read_sql(self, text: str) -> str:
        """`read` in SQL. NULL for any other text, and outside those years."""
        number = f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)"
        elapsed = f"floor({number} * '{self._steps_per_unit!r}'::DOUBLE + 0.5)::BIGINT * {self.step}"
        if self.unit == 1:
            # A double holds too few digits for nanoseconds.
            whole = f"TRY_CAST({text} AS HUGEINT) // 1000"
            elapsed = f"CASE WHEN regexp_full_match({text}, ' *[0-9]+ *') THEN ({whole})::BIGINT ELSE {elapsed} END"
        first, last = self.count(datetime.min), self.count(datetime.max.replace(microsecond=0))
        fits = f"regexp_full_match({text}, {literal(COUNT_PATTERN)}) AND {number} BETWEEN {first!r} AND {last!r}"
        return f"CASE WHEN {fits} THEN make_timestamp({elapsed} + {(self.start - _EPOCH) // _MICROSECOND}) END"

    @property
    def _steps_per_unit(self) -> float:
        return self.unit / 1000 / self.step


# By the `format` that declares each.
COUNTINGS: dict[str | None, Counting] = {
    "epoch_s": Counting("seconds since 1970", _SECOND),
    "epoch_ms": Counting("milliseconds since 1970", 10**6),
    "epoch_us": Counting("microseconds since 1970", 10**3),
    "epoch_ns": Counting("nanoseconds since 1970", 1),
    "excel": Counting("a spreadsheet's day numbers", _DAY, datetime(1899, 12, 30), 10**6),
    "excel_1904": Counting("a spreadsheet's day numbers from 1904", _DAY, datetime(1904, 1, 1), 10**6),
}
# Numbers are taken for times unasked only within these. The units' ranges then lie far apart.
USUAL_TIMES = (datetime(1990, 1, 1), datetime(2050, 1, 1))


def epoch_format(text: str, between: tuple[datetime, datetime] = USUAL_TIMES) -> str | None:
    """The unit since 1970, if any, in which a number is a time `between` these.

    >>> [epoch_format(text) for text in ("1709287200", "1.7092872e12", "42", "x")]
    ['epoch_s', 'epoch_ms', None, None]
    """
    if not re.fullmatch(COUNT_PATTERN, text):
        return None
    number, (first, last) = float(text.replace(",", ".")), between
    units = ((name, each) for name, each in COUNTINGS.items() if not each.counts_days)
    return next((name for name, each in units if each.count(first) <= number <= each.count(last)), None)
