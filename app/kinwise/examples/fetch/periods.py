"""Sets whose rows are each valid for a period: which of them an example sees at its time."""

import numpy as np

from kinwise.engine.arrays import Indices, expand, offsets_of
from kinwise.engine.data.ranges import Ranges
from kinwise.engine.kernels.summaries import first_from
from kinwise.examples.budget import Budget
from kinwise.examples.fetch.reach import Reached
from kinwise.tables.times import DAY, NEVER

_SECOND = 1_000_000


def valid_rows(reached: Reached, starts: Indices, stops: Indices, as_of: Indices, budget: Budget) -> Ranges:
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
    following = first_from(reached.times(start), reached.take + 1, stops, ends)
    followed = np.where(following < stops, np.append(reached.known_from(start), 0)[following], -NEVER)
    slack = np.where(reached.hourless(end).to_numpy(), DAY, _SECOND)
    return np.where(ends == NEVER, -NEVER, np.clip(followed, passed, passed + slack))
