"""Summaries of ranges of rows. A range that overlaps the one before it costs only the rows in which they differ."""

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.kernels import FLOATS, INDICES, kernel

MOMENTS = ("mean", "min", "max", "spread", "sum")
# A shorter range is simply read from its start.
_LONG = 4096


def moments(values: Floats, starts: Indices, stops: Indices) -> Floats:
    """A row for each of `MOMENTS`, over the values present in each range. The spread is the standard deviation.

    With no value present, the sum is 0 and the others are NaN.
    """
    # Sliding ranges are split at a row that they share, and each half then grows away from it.
    pivots = _pivots(starts, stops)
    out = _growing_moments(values, pivots, stops)
    if len(split := np.flatnonzero(pivots > starts)[::-1]):
        end = len(values)
        before = _growing_moments(values[::-1].copy(), end - pivots[split], end - starts[split])
        out[:, split] = _merged(before, out[:, split])
    return out[:-1]


def _merged(a: Floats, b: Floats) -> Floats:
    share, gap = b[5] / np.maximum(a[5] + b[5], 1), b[0] - a[0]
    with np.errstate(over="ignore", invalid="ignore"):
        spread = np.sqrt((1 - share) * a[3] ** 2 + share * b[3] ** 2 + share * (1 - share) * gap**2)
        both = [a[0] + share * gap, np.minimum(a[1], b[1]), np.maximum(a[2], b[2]), spread, a[4] + b[4], a[5] + b[5]]
    return np.where(a[5] == 0, b, np.where(b[5] == 0, a, np.array(both)))


@kernel(INDICES, INDICES)
def _pivots(starts: Indices, stops: Indices) -> Indices:
    """Where to split each long range, so that ranges which slide over the same rows share the split."""
    pivots = starts.copy()
    for s in range(len(starts)):
        if stops[s] - starts[s] > _LONG:
            if s and starts[s] <= pivots[s - 1] < stops[s]:
                pivots[s] = pivots[s - 1]
            elif s and starts[s - 1] < starts[s] < stops[s - 1]:
                pivots[s] = stops[s] - 1
    return pivots


@kernel(FLOATS, INDICES, INDICES)
def _growing_moments(values: Floats, starts: Indices, stops: Indices) -> Floats:
    """`MOMENTS`, and then the number of values. A range that extends the one before it carries on from there."""
    out = np.full((6, len(starts)), np.nan)
    # Sums are taken around the first value, so that equal values have a spread of exactly 0.
    count, origin, total, squares, low, high = 0, 0.0, 0.0, 0.0, np.inf, -np.inf
    for s in range(len(starts)):
        if s and starts[s] == starts[s - 1] and stops[s] >= stops[s - 1]:
            first = stops[s - 1]
        else:
            first, count, origin, total, squares, low, high = starts[s], 0, 0.0, 0.0, 0.0, np.inf, -np.inf
        for value in values[first : stops[s]]:
            if not np.isnan(value):
                if count == 0:
                    origin = value
                count += 1
                total += value - origin
                squares += (value - origin) ** 2
                low, high = min(low, value), max(high, value)
        out[4, s], out[5, s] = origin * count + total, count
        if count:
            out[0, s], out[1, s], out[2, s] = origin + total / count, low, high
            out[3, s] = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    return out


@kernel(INDICES, INDICES, INDICES, np.int64)
def count_level(codes: Indices, starts: Indices, stops: Indices, level: int) -> Floats:
    """How often one code occurs in each range."""
    out = np.zeros(len(starts))
    low, high, count = 0, 0, 0
    for s in range(len(starts)):
        if not low <= starts[s] < high <= stops[s]:
            low, high, count = starts[s], starts[s], 0
        entering, leaving = codes[high : stops[s]], codes[low : starts[s]]
        for i in range(len(entering)):
            count += entering[i] == level
        for i in range(len(leaving)):
            count -= leaving[i] == level
        low, high, out[s] = starts[s], stops[s], count
    return out


@kernel(INDICES, INDICES, INDICES, np.int64)
def count_distinct(codes: Indices, starts: Indices, stops: Indices, count: int) -> Floats:
    """How many of the codes from 0 to `count` − 1 occur in each range."""
    out, held = np.zeros(len(starts)), np.zeros(count + 1, np.int64)
    low, high, distinct = 0, 0, 0
    for s in range(len(starts)):
        slides = low <= starts[s] < high <= stops[s]
        for code in codes[low : starts[s] if slides else high]:
            held[code + 1] -= 1
            distinct -= held[code + 1] == 0
        for code in codes[high if slides else starts[s] : stops[s]]:
            distinct += held[code + 1] == 0
            held[code + 1] += 1
        low, high, out[s] = starts[s], stops[s], distinct - (held[0] > 0)
    return out


@kernel(INDICES, INDICES, INDICES, np.int64)
def count_holders(codes: Indices, starts: Indices, stops: Indices, count: int) -> tuple[Indices, Indices]:
    """For each code below `count`: in how many of the ranges it occurs, and how often in all."""
    holders, uses, counted_to = np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros(count, np.int64)
    end = 0
    while end < len(starts):
        # Among ranges that slide forward, those that hold a row are consecutive: from `first` to `last`.
        first, last, end = end, end, end + 1
        while end < len(starts) and starts[end - 1] <= starts[end] < stops[end - 1] <= stops[end]:
            end += 1
        for row in range(starts[first], stops[end - 1]):
            while last < end and starts[last] <= row:
                last += 1
            while stops[first] <= row:
                first += 1
            code = codes[row]
            if code >= 0:
                holders[code] += last - max(first, counted_to[code])
                uses[code] += last - first
                counted_to[code] = last
    return holders, uses


@kernel(INDICES, INDICES, INDICES, INDICES)
def first_from(times: Indices, starts: Indices, stops: Indices, limits: Indices) -> Indices:
    """The first position in each sorted range whose time is limits[s] or later, else the range's end."""
    found = starts.copy()
    for s in range(len(starts)):
        stop = stops[s]
        while found[s] < stop:
            middle = (found[s] + stop) // 2
            if times[middle] < limits[s]:
                found[s] = middle + 1
            else:
                stop = middle
    return found


@kernel(INDICES, INDICES)
def ranges_of(offsets: Indices, rows: Indices) -> Indices:
    """The range that each row lies in. It is most often that of the row before."""
    found, last = np.empty(len(rows), np.int64), 0
    for i, row in enumerate(rows):
        if not (0 <= last < len(offsets) - 1 and offsets[last] <= row < offsets[last + 1]):
            last = np.searchsorted(offsets, row, side="right") - 1
        found[i] = last
    return found
