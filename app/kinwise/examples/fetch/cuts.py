"""What examples see of a step's rows: a range of them for each distinct parent and time."""

import numpy as np

from kinwise.engine.arrays import Indices, expand, offsets_of
from kinwise.engine.data.ranges import Ranges
from kinwise.engine.kernels.summaries import first_from
from kinwise.examples.budget import CellBudget
from kinwise.examples.fetch.reach import Reached
from kinwise.tables.times import DAY, NEVER, before

_SECOND = 1_000_000


def cut(reached: Reached, parents: Indices, as_of: Indices | None, budget: CellBudget) -> tuple[Indices, Ranges]:
    """The set of each of these rows of the step above, seen at these times; and the sets, by parent and then time.

    One more, empty set comes last. It serves a parent of −1.
    """
    present = parents >= 0
    groups, times = reached.groups[parents[present]], None
    if as_of is not None and reached.dated:
        moments, moment = np.unique(as_of[present], return_inverse=True)
        pairs, found = np.unique(groups * len(moments) + moment, return_inverse=True)
        groups, moment = np.divmod(pairs, max(len(moments), 1))
        times = np.append(moments[moment], 0)
    else:
        groups, found = np.unique(groups, return_inverse=True)
    index = np.full(len(parents), len(groups))
    index[present] = found
    starts, stops = np.append(reached.offsets[groups], 0), np.append(reached.offsets[groups + 1], 0)
    source = None
    if times is not None and reached.cut_by:
        own = reached.times(reached.cut_by)
        since = before(times, reached.window) if reached.window else np.full(len(times), NEVER + 1)
        starts = first_from(own, starts, stops, since)
        stops = first_from(own, starts, stops, times)
        if reached.ended_by:
            return index, _valid_rows(reached, starts, stops, times, budget)
        starts, stops, source = _without_today(
            reached, starts, first_from(own, starts, stops, times - DAY + 1), stops, budget
        )
    return index, Ranges(starts, offsets_of(stops - starts), times, source)


def _without_today(
    reached: Reached, starts: Indices, recent: Indices, stops: Indices, budget: CellBudget
) -> tuple[Indices, Indices, Indices | None]:
    """The ranges without those of their rows from `recent` on that have no hour, whose day is not yet over.

    Such rows usually end a range. Where rows of that day with an hour follow them, the history is copied without
    them, once for that day; the third result then gives the original of every row.
    """
    assert reached.cut_by is not None
    hourless = reached.hourless(reached.cut_by).fill_null(False).to_numpy()
    counts = offsets_of(hourless)
    hidden = counts[stops] - counts[recent]
    sizes = stops - starts - hidden
    holed = np.flatnonzero(counts[stops] - counts[stops - hidden] < hidden)
    if not len(holed):
        return starts, starts + sizes, None
    days, copy = np.unique(np.column_stack([starts[holed], counts[recent[holed]]]), axis=0, return_inverse=True)
    ends = np.zeros(len(days), np.int64)
    np.maximum.at(ends, copy, stops[holed])
    budget.hold(reached.step, int((ends - days[:, 0]).sum()))
    rows, offsets = expand(days[:, 0], ends)
    kept = ~hourless[rows] | (counts[rows] < np.repeat(days[:, 1], np.diff(offsets)))
    starts = starts.copy()
    starts[holed] = len(hourless) + offsets_of(kept)[offsets[copy]]
    return starts, starts + sizes, np.append(reached.all_rows, rows[kept])


def _valid_rows(reached: Reached, starts: Indices, stops: Indices, as_of: Indices, budget: CellBudget) -> Ranges:
    """Of each range of rows, a copy of those whose period has begun at its time, and is not over."""
    assert reached.cut_by is not None
    owners = np.repeat(np.arange(len(reached.offsets) - 1), np.diff(reached.offsets))
    begun, over = reached.known_from(reached.cut_by), _over_from(reached, owners)
    # Skip the rows up to which all are over, so that a long history costs no more than its valid rows.
    moments, rank = np.unique(over, return_inverse=True)
    all_over = moments[np.maximum.accumulate(owners * len(moments) + rank) - owners * len(moments)]
    starts = first_from(all_over, starts, stops, as_of + 1)
    budget.hold(reached.step, int((stops - starts).sum()))
    rows, offsets = expand(starts, stops)
    times = np.repeat(as_of, stops - starts)
    valid = (begun[rows] <= times) & (times < over[rows])
    offsets = offsets_of(valid)[offsets]
    return Ranges(offsets[:-1], offsets, as_of, rows[valid])


def _over_from(reached: Reached, owners: Indices) -> Indices:
    """The first `as_of` at which each row no longer counts.

    A period is written to end either where the next begins, or a day or a second before. So a row outlasts its end by
    that much, unless a row that follows it is known by then. Neither way then leaves a gap or an overlap.
    """
    start, end = reached.cut_by, reached.ended_by
    assert start is not None
    assert end is not None
    ends, passed, stops = reached.times(end), reached.known_from(end), reached.offsets[owners + 1]
    following = first_from(reached.times(start), reached.all_rows + 1, stops, ends)
    followed = np.where(following < stops, np.append(reached.known_from(start), 0)[following], -NEVER)
    slack = np.where(reached.hourless(end).to_numpy(), DAY, _SECOND)
    return np.where(ends == NEVER, -NEVER, np.clip(followed, passed, passed + slack))
