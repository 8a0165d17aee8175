"""When the events of a question about the future were recorded, and where its data ends.

No single row decides either: a mistyped year, or a placeholder such as 9999-12-31, is a *stray* and is passed over.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.errors import InvalidInput
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.plan import Plan
from kinwise.storage.sql import fetch_arrow
from kinwise.tables.times import DAY, earlier_from_sql, shifted, shown_time
from kinwise_schemas.common import Notice

SECOND = 1_000_000
_HOUR = 3600 * SECOND
_EARLIEST = np.datetime64("1001-01-01", "us").astype(np.int64)  # Earlier is a placeholder, as 0001-01-01 is.
_LATEST = np.datetime64("2900-01-01", "us").astype(np.int64)  # Later is a placeholder, as 9999-12-31 is.
_FEW_ROWS = 10  # Strays are sought among this many rows at either end, since slips of the hand are rare.
_FEW_SHARE = 0.01  # A large table has more slips, so this share of its rows is searched.
_FEW_HOURS = 5  # One placeholder may fill many rows, so this many distinct hours are searched in any case.
_UNUSUAL = 3  # A silence this many times the longest other one is no usual pause.
_MONTH = 30 * DAY  # A silence shorter than both this and a window is never unusual, however dense the events are.
# The share of a window that may lie beyond the events, however dense they are.
_OVERHANG = 0.1
_NAMED = 3  # The stray times that a warning quotes, so that it stays one sentence.


@dataclass(frozen=True)
class History:
    """The events begin at `start`, and `events_end` is just after the last. `pause` is the longest time between two.

    `end` is just after the data's latest time. The `warnings` name what was passed over to find these.
    """

    start: int
    events_end: int
    end: int
    pause: int
    warnings: tuple[Notice, ...]

    def outside(self, cutoffs: Indices, within: str) -> tuple[Flags, Flags]:
        """Whether each window lies before the events, and whether after: wholly, or by more than a usual pause."""
        stops = shifted(cutoffs, within)
        slack = np.maximum(self.pause, _OVERHANG * (stops - cutoffs))
        early = (stops <= self.start) | (self.start - cutoffs > slack)
        return early, (cutoffs >= self.events_end) | (stops - self.events_end > slack)

    def knows(self, cutoffs: Indices, within: str) -> Flags:
        """Whether the data tells what happened in each window."""
        early, late = self.outside(cutoffs, within)
        return (shifted(cutoffs, within) <= self.end) & ~early & ~late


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


def history_of(tables: Tables, plan: Plan) -> History:
    assert plan.future is not None
    read = {(step.table, step.time_column) for step in plan.root.walk() if step.time_column}
    return history_in(tables, (plan.future.links[plan.future.timed].table, plan.future.time), read, plan.future.within)


def history_in(tables: Tables, dating: tuple[str, str], read: set[tuple[str, str]], within: str) -> History:
    """Find when the events begin and end, and where the tables that the question reads end. Each is (table, column).

    The events set the pace. Other tables move the end on only as far as the events may just have paused.
    """
    all_events = _hours(tables, *dating)
    if not len(all_events):
        raise InvalidInput(
            f"Table {dating[0]!r} has no row with a time in {dating[1]!r}, so nothing has happened yet. Add some.",
            code="empty_table",
            table=dating[0],
        )
    shortest = min(int(shifted(indices([0]), within)[0]), _MONTH)
    usual = usual_hours(all_events, shortest)
    events, strays = all_events[usual], {dating: all_events[~usual]}
    start, events_end, pause = int(events.firsts[0]), int(events.overs.max()), int(events.silences.max(initial=0))
    horizon = events_end + max(shortest, _UNUSUAL * pause)
    end, going_on = events_end, []
    for address in sorted(read - {dating}):
        hours = _hours(tables, *address)
        beyond = hours.firsts >= horizon
        if beyond.any() and hours.rows[beyond & usual_hours(hours, shortest)].sum() > hours.few:
            going_on.append(address[0])
        else:
            strays[address] = hours[beyond]
            end = int(hours.overs[~beyond].max(initial=end))
    if going_on:
        end = events_end
    warnings = (*_name_strays(strays, start, end), *_name_going_on(going_on, dating[0], end))
    return History(start, events_end, end, pause, warnings)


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
        return int(np.append(gaps > np.maximum(np.maximum(_UNUSUAL * longest, weighty), shortest), True).argmax())

    first, stop = (
        low - joining(silences[:low][::-1], rows[:low][::-1]),
        high + joining(silences[high - 1 :], rows[high:]),
    )
    usual[usual] = (np.arange(count) >= first) & (np.arange(count) < stop)
    return usual


def _hours(tables: Tables, name: str, time: str) -> Hours:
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


def _name_strays(strays: dict[tuple[str, str], Hours], start: int, end: int) -> Iterator[Notice]:
    for (table, column), hours in strays.items():
        if len(hours):
            farthest = np.argsort(-np.maximum(start - hours.firsts, hours.firsts - end), kind="stable")[:_NAMED]
            times = ", ".join(map(shown_time, np.sort(hours.firsts[farthest]))) + " and others" * (len(hours) > _NAMED)
            count = int(hours.rows.sum())
            yield Notice(
                code="stray_times",
                detail=f"In table {table!r}, the {column!r} of {count:,} row{'s' * (count > 1)} lies far from the "
                f"other times: {times}. The data is taken to run from {shown_time(start)} to {shown_time(end)}. "
                "Correct such a time if it is wrong.",
            )


def _name_going_on(names: list[str], events: str, end: int) -> Iterator[Notice]:
    if names:
        yield Notice(
            code="later_tables",
            detail=f"The events in {events!r} end at {shown_time(end)}, so the data is taken to end there, though the "
            f"times in {', '.join(map(repr, names))} go on. If events are missing, add them.",
        )
