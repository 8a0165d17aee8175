"""Aggregates of rows that each count for a period, at many times at once.

The distinct (anchor, time) pairs that are asked about are put in order, so a row counts for a run of neighbouring
pairs. It is added to the few nodes of a segment tree that cover that run. The work is (rows + pairs) × log(pairs of one
anchor), however many examples share an anchor.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.threads import checkpoint
from kinwise.tables.times import NEVER, before

_EMPTY: dict[np.ufunc, float] = {np.add: 0.0, np.minimum: np.inf, np.maximum: -np.inf}


@dataclass(frozen=True)
class Spans:
    """Row e belongs to `anchors[e]`, is dated `times[e]`, and counts from `starts[e]` until before `stops[e]`."""

    anchors: Indices
    starts: Indices
    stops: Indices
    times: Indices

    def fold(self, anchors: Indices, at: Indices, last: str | None, *columns: tuple[np.ufunc, Floats]) -> list[Floats]:
        """For each column, its operation over each anchor's rows that count `at` its time, and are of the `last` span.

        Over no rows, that is 0 for a sum, and infinite for a minimum or maximum.

        >>> spans = Spans(np.array([7, 7]), np.array([1, 5]), np.array([9, 6]), np.array([0, 4]))
        >>> spans.fold(np.full(3, 7), np.array([0, 5, 6]), None, (np.add, np.array([1.0, 10.0])))
        [array([ 0., 11.,  1.])]
        """
        results = [np.empty(len(at)) for _ in columns]
        for moments, since in _in_order(np.unique(at), last):
            asked = np.flatnonzero(np.isin(at, moments))
            width = len(moments) + 1
            pairs, pair = np.unique(anchors[asked] * width + moments.searchsorted(at[asked]), return_inverse=True)
            first = moments.searchsorted(self.starts)
            stop = np.minimum(moments.searchsorted(self.stops), since.searchsorted(self.times, "right"))
            low, high = (pairs.searchsorted(self.anchors * width + each) for each in (first, stop))
            for result, (operation, values) in zip(results, columns, strict=True):
                checkpoint()
                result[asked] = _cover(len(pairs), low, high, operation, values)[pair]
        return results


def _in_order(moments: Indices, last: str | None) -> Iterator[tuple[Indices, Indices]]:
    """The moments, with where their windows begin, in groups in which those rise too.

    Only months make several: one before noon on 30 March is later than one before the 31st's midnight.
    """
    since = before(moments, last) if last else np.full(len(moments), NEVER)
    while len(moments):
        rising = since >= np.maximum.accumulate(since)
        yield moments[rising], since[rising]
        moments, since = moments[~rising], since[~rising]


def _cover(size: int, low: Indices, high: Indices, operation: np.ufunc, values: Floats) -> Floats:
    """For each position below `size`, the operation over the values with `low` <= position < `high`."""
    tree, low, high = np.full(2 * size, _EMPTY[operation]), low + size, high + size
    while (left := low < high).any():
        low, high, values = low[left], high[left], values[left]
        for edge, node in ((low, low), (high, high - 1)):
            odd = (edge & 1) == 1
            operation.at(tree, node[odd], values[odd])
        low, high = (low + 1) >> 1, high >> 1
    level = 1
    while level < size:
        stop = min(2 * level, size)
        tree[2 * level : 2 * stop] = operation(tree[2 * level : 2 * stop], np.repeat(tree[level:stop], 2))
        level *= 2
    return tree[size:]
