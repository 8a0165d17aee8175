"""Learning the scale of a column from its sorted values, and putting values on it.

A model has thousands of short columns, on which NumPy's calls would cost far more than their arithmetic.
"""

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.kernels import FLOATS, MATRIX, MISSING, callee, kernel, writes

_TILE = 64  # Rows that are transposed at once.


@callee(error_model="numpy")
def _outermost(
    distinct: Floats, before: Indices, side: np.int64, tail: int, other: float, gap: float, rows: float, alone: float
) -> float:
    """The last value before the outliers at the upper (`side` = 1) or lower end (−1). `other` is the other end's."""
    count, total = len(distinct), before[len(distinct)]
    for beyond in range(tail, 0, -1):
        at = count - 1 - beyond if side > 0 else beyond
        # Halves, because the difference of two finite numbers can overflow.
        width = side * (distinct[at] / 2 - other / 2)
        if width > 0 and side * (distinct[at + side] / 2 - distinct[at] / 2) / gap > width:
            share = alone if beyond == 1 and count > 3 else rows
            if (total - before[at + 1] if side > 0 else before[at]) <= max(share * total, 1):
                return distinct[at]
    return distinct[count - 1 if side > 0 else 0]


@kernel(FLOATS, np.float64, np.float64, np.float64, np.float64)
def inner_range(present: Floats, tails: float, gap: float, rows: float, alone: float) -> tuple[float, float]:
    """The least and greatest of sorted values, less those beyond a `gap` of so many times the range of the rest.

    At each end, those are at most the share `tails` of the distinct values. They are at most the share `rows` of all
    or, if they are one value, the share `alone`.
    """
    values, before, count = np.empty(len(present)), np.empty(len(present) + 1, np.int64), 0
    for i in range(len(present)):
        values[count], before[count] = present[i], i
        count += i == 0 or present[i] != present[i - 1]
    distinct, before[count] = values[:count], len(present)
    if count < 3:
        return distinct[0], distinct[-1]
    tail = max(int(tails * count), 1)
    # One end's outliers must not hide the other's, so the range is first measured from inside the tails.
    low, high = (distinct[tail], distinct[-tail - 1]) if count > 3 else (distinct[0], distinct[-1])
    for _ in range(2):
        low, high = (
            _outermost(distinct, before, np.int64(-1), tail, high, gap, rows, alone),
            _outermost(distinct, before, np.int64(1), tail, low, gap, rows, alone),
        )
    return low, high


@kernel(FLOATS, np.int64, np.float64, np.float64, np.float64)
def ranked_curve(present: Floats, steps: int, low: float, high: float, beyond: float) -> tuple[Floats, Floats]:
    """Knots at quantiles of sorted values that vary, and at two of them, `low` and `high`; and the knots' heights.

    A height is the mean of the knot's rank and its place from `low` to `high`, each scaled to [0, 1]. A place lies at
    most `beyond` outside that range.
    """
    knots, ranks, places = np.empty(steps + 3), np.empty(steps + 3), np.empty(steps + 3)
    count, step, start, last = 0, 0, 0, len(present) - 1
    for i in range(len(present)):
        if i == last or present[i] != present[i + 1]:
            value = present[i]
            if step * last < (i + 1) * steps or value in (low, high):
                place = (value / 2 - low / 2) / (high / 2 - low / 2) if high > low else 0.0
                knots[count], ranks[count], places[count] = value, start + i, min(max(place, -beyond), 1 + beyond)
                count += 1
                while step * last < (i + 1) * steps:
                    step += 1
            start = i + 1
    heights = np.empty(count)
    for k in range(count):
        by_rank = (ranks[k] - ranks[0]) / (ranks[count - 1] - ranks[0])
        heights[k] = (by_rank + (places[k] - places[0]) / (places[count - 1] - places[0])) / 2
    return knots[:count], heights


@kernel(FLOATS, FLOATS, FLOATS, np.float64)
def along_curve(values: Floats, knots: Floats, heights: Floats, filler: float) -> Floats:
    """As `np.interp`, with `filler` in the place of NaN. Where that is NaN too, the result is `MISSING`."""
    out, last = np.empty(len(values)), len(knots) - 1
    slopes = np.zeros(len(knots))
    for k in range(last):
        slopes[k] = (heights[k + 1] - heights[k]) / (knots[k + 1] - knots[k])
    # The knots are searched with no branch, since the processor would guess half of them wrong.
    top = 1
    while 2 * top <= last:
        top *= 2
    padded = np.full(2 * top, np.inf)
    for k in range(len(knots)):
        padded[k] = knots[k]
    places = np.empty(_TILE, np.uint64)
    for start in range(0, len(values), _TILE):
        given, found = values[start : start + _TILE], out[start : start + _TILE]
        for i in range(len(given)):
            found[i], places[i] = min(max(given[i] if given[i] == given[i] else filler, knots[0]), knots[last]), 0
        step = np.uint64(top)
        while step:
            for i in range(len(given)):
                places[i] += step * np.uint64(padded[places[i] + step] <= found[i])
            step >>= np.uint64(1)
        for i in range(len(given)):
            place = min(places[i], np.uint64(last))
            rise = slopes[place] * (found[i] - knots[place])
            height = heights[place] + (rise if rise == rise else 0)
            found[i] = height if given[i] == given[i] or filler == filler else MISSING
    return out


@kernel(MATRIX, writes(np.float32, 2))
def transpose(columns: Singles, out: Singles) -> None:
    """out[i, k] = columns[k, i], a few rows at a time so that both sides stay in the cache."""
    for start in range(0, len(out), _TILE):
        for k in range(len(columns)):
            for i in range(start, min(start + _TILE, len(out))):
                out[np.uint64(i), k] = columns[k, np.uint64(i)]
