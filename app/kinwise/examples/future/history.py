"""When the events of a question about the future were recorded, and where its data ends.

No single row decides either: a mistyped year, or a placeholder such as 9999-12-31, is a *stray* and is passed over.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.errors import InvalidInput
from kinwise.examples.fetch.hours import MONTH, UNUSUAL, Hours, hours_of, usual_hours
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.plan import Plan
from kinwise.tables.times import shifted, shown_time
from kinwise_schemas.common import Notice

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


def history_of(tables: Tables, plan: Plan) -> History:
    assert plan.future is not None
    read = {(step.table, step.time_column) for step in plan.root.walk() if step.time_column}
    return history_in(tables, (plan.future.links[plan.future.timed].table, plan.future.time), read, plan.future.within)


def history_in(tables: Tables, dating: tuple[str, str], read: set[tuple[str, str]], within: str) -> History:
    """Find when the events begin and end, and where the tables that the question reads end. Each is (table, column).

    The events set the pace. Other tables move the end on only as far as the events may just have paused.
    """
    all_events = hours_of(tables, *dating)
    if not len(all_events):
        raise InvalidInput(
            f"Table {dating[0]!r} has no row with a time in {dating[1]!r}, so nothing has happened yet. Add some.",
            code="empty_table",
            table=dating[0],
        )
    shortest = min(int(shifted(indices([0]), within)[0]), MONTH)
    usual = usual_hours(all_events, shortest)
    events, strays = all_events[usual], {dating: all_events[~usual]}
    start, events_end, pause = int(events.firsts[0]), int(events.overs.max()), int(events.silences.max(initial=0))
    horizon = events_end + max(shortest, UNUSUAL * pause)
    end, going_on = events_end, []
    for address in sorted(read - {dating}):
        hours = hours_of(tables, *address)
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
