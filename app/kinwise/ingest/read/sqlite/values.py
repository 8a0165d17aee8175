"""What a SQLite column's cells mean. SQLite stores only numbers, text and bytes; the declared type says the rest."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

# The Julian days of the years 1000 to 3000. As Unix seconds they would be nine days of early 1970.
JULIAN_DAYS = (2_086_302, 2_816_788)

Clock = Callable[[float], datetime]

_UNIX, _CORE_DATA = datetime(1970, 1, 1), datetime(2001, 1, 1)
_UNIX_JULIAN_DAY = 2_440_587.5
_TIME_TYPE = re.compile(r"\b(DATE|(SMALL)?DATETIME|TIMESTAMP)")
_TEXT_TYPE = re.compile(r"CHAR|CLOB|TEXT|JSON\b")


def is_time(declared: str) -> bool:
    return bool(_TIME_TYPE.search(declared))


def core_data_time(seconds: float) -> datetime:
    return _CORE_DATA + timedelta(seconds=seconds)


def clock_of(largest: float | None) -> Clock | None:
    """How a column of times counts, given the size of its largest number that is no Julian day.

    >>> [str(clock_of(number)(number)) for number in (20240301, 1709287200, 1709287200500)]
    ['2024-03-01 00:00:00', '2024-03-01 10:00:00', '2024-03-01 10:00:00.500000']
    """
    if not largest or 1e8 <= largest < 1e19:
        if largest and 6.2e17 < largest < 6.6e17:
            # .NET's ticks, for the years 1966 to 2092.
            return lambda number: datetime.min + timedelta(microseconds=number // 10)
        in_second = next(unit for unit in (1, 10**3, 10**6, 10**9) if (largest or 0) < 3e11 * unit)
        return lambda number: _UNIX + timedelta(microseconds=number * 10**6 // in_second)
    if 10_000_101 <= largest <= 99_991_231:
        return lambda number: datetime.strptime(f"{number:08}", "%Y%m%d")
    return None


@dataclass
class Meaning:
    """Reads one column's cells, and remembers what it could not read."""

    declared: str
    is_key: bool
    is_time: bool = False
    clock: Clock | None = None
    has_bad_text: bool = False
    has_bad_times: bool = False
    has_empty: bool = False

    def read(self, cells: Sequence[Any]) -> Sequence[Any]:
        types = set(map(type, cells))
        if bytes in types:
            cells = [self._bytes(cell) if isinstance(cell, bytes) else cell for cell in cells]
        if types & {str, bytes}:
            self.has_bad_text |= any("\ufffd" in cell for cell in cells if isinstance(cell, str))
        if self.is_key:
            self.has_empty |= None in cells or "" in cells
        if self.declared.startswith("BOOL") or self.declared == "BIT":
            # Visual Basic and Access write true as -1.
            return [bool(cell) if cell in (0, 1, -1) else cell for cell in cells]
        if self.is_time:
            return [self._time(cell) if isinstance(cell, int | float) else cell for cell in cells]
        return cells

    def _bytes(self, cell: bytes) -> str | bytes:
        if _TEXT_TYPE.search(self.declared) and (text := cell.decode(errors="replace")).encode() == cell:
            return text
        if len(cell) == 16:
            return str(UUID(bytes=cell))
        return cell.hex() if self.is_key else cell

    def _time(self, number: float) -> datetime | float:
        if JULIAN_DAYS[0] <= number <= JULIAN_DAYS[1] and self.clock is not core_data_time:
            return _UNIX + timedelta(milliseconds=round((number - _UNIX_JULIAN_DAY) * 86_400_000))
        if self.clock:
            with suppress(OverflowError, ValueError):
                return self.clock(number)
        self.has_bad_times = True
        return number
