"""The hours in which a column has times, and which of them are strays: a mistyped year, or a placeholder."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.examples.fetch.reach import Tables
from kinwise.storage.sql import fetch_arrow
from kinwise.tables.times import DAY, earlier_from_sql

SECOND = 1_000_000
_HOUR = 3600 * SECOND
_EARLIEST = np.datetime64("1001-01-01", "us").astype(np.int64)  # Earlier is a placeholder, as 0001-01-01 is.
_LATEST = np.datetime64("2900-01-01", "us").astype(np.int64)  # Later is a placeholder, as 9999-12-31 is.
_FEW_ROWS = 10  # Strays are sought among this many rows at either end, since slips of the hand are rare.
_FEW_SHARE = 0.01  # A large table has more slips, so this share of its rows is searched.
_FEW_HOURS = 5  # One placeholder may fill many rows, so this many distinct hours are searched in any case.
UNUSUAL = 3  # A silence this many times the longest other one is no usual pause.
MONTH = 30 * DAY  # A silence shorter than both this and a window is never unusual, however dense the events are.


@dataclass(frozen=True)
class Hours:
    """The hours in which a column has times, in order: the first time of each, when its last is over, and its rows."""

    firsts: Indices
    overs: Indices
    rows: Indices

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice | Flags) -> "Hours":
        return Hours(self.firsts[part], self.overs[part], self.rows[part])

    @property
    def silences(self) -> Indices:
        """The time without a row after each hour but the last."""
        return np.maximum(self.firsts[1:] - np.maximum.accumulate(self.overs)[:-1], 0)

    @property
    def few(self) -> float:
        """The most rows that may be strays."""
        return max(_FEW_ROWS, _FEW_SHARE * self.rows.sum())


def usual_hours(hours: Hours, shortest: int) -> Flags:
    """Flag the hours that are no strays: neither placeholders, nor a few at an end beyond an unusual silence.

    No silence of up to `shortest` is unusual.
    """
    real = (hours.firsts >= _EARLIEST) & (hours.firsts < _LATEST)
    usual = real if real.any() else ~real
    hours, count = hours[usual], int(usual.sum())
    silences, rows = hours.silences, hours.rows
    early, late = (
        min(max(_FEW_HOURS, int(np.searchsorted(np.cumsum(inwards), hours.few, "right"))), count // 4)
        for inwards in (rows, rows[::-1])
    )
    low, high = early, count - late
    span, bulk = int(hours.overs[high - 1] - hours.firsts[low]), int(rows[low:high].sum())

    def joining(gaps: Indices, beyond: Indices) -> int:
        """How many of these hours, from the bulk outwards, belong to it."""
        longest = np.maximum.accumulate(np.append(silences[low : high - 1].max(initial=0), gaps))[:-1]
        # The more rows lie beyond a silence, the longer it must be: ten times what so many rows usually take.
        weighty = span * np.minimum(10 * np.cumsum(beyond[::-1])[::-1] / bulk, 2)
        return int(np.append(gaps > np.maximum(np.maximum(UNUSUAL * longest, weighty), shortest), True).argmax())

    first, stop = (
        low - joining(silences[:low][::-1], rows[:low][::-1]),
        high + joining(silences[high - 1 :], rows[high:]),
    )
    usual[usual] = (np.arange(count) >= first) & (np.arange(count) < stop)
    return usual


def hours_of(tables: Tables, name: str, time: str) -> Hours:
    """The hours in which a column has times. A date alone lasts its whole day."""
    table = tables.layout.table(name)
    column = table.column(time)
    moment, over = f"epoch_us({column.value_sql('t')})", earlier_from_sql(column, "t")
    found = fetch_arrow(
        tables.cursor,
        f"SELECT min({moment}), max({over}), count(*) FROM {tables.source(table)} t WHERE {moment} IS NOT NULL "
        f"GROUP BY {moment} // {_HOUR} ORDER BY 1",
    )
    firsts, overs, rows = map(indices, found.columns)
    return Hours(firsts, -(-overs // SECOND) * SECOND, rows)
