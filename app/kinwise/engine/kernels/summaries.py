"""Summaries of ranges of rows, in one pass each."""

import numpy as np
from numba import types

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.kernels import FLOATS, INDICES, kernel

MOMENTS = ("mean", "min", "max", "spread", "sum")


@kernel(FLOATS, INDICES, INDICES)
def moments(values: Floats, starts: Indices, stops: Indices) -> Floats:
    """A row for each of `MOMENTS`, over the values present in each range. The spread is the standard deviation.

    With no value present, the sum is 0 and the others are NaN.
    """
    out = np.full((5, len(starts)), np.nan)
    for s in range(len(starts)):
        # Sums are taken around the first value, so that equal values have a spread of exactly 0.
        count, origin, total, squares, low, high = 0, 0.0, 0.0, 0.0, np.inf, -np.inf
        for value in values[starts[s] : stops[s]]:
            if not np.isnan(value):
                if count == 0:
                    origin = value
                count += 1
                total += value - origin
                squares += (value - origin) ** 2
                low, high = min(low, value), max(high, value)
        out[4, s] = origin * count + total
        if count:
            out[0, s], out[1, s], out[2, s] = origin + total / count, low, high
            out[3, s] = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    return out


@kernel(INDICES, INDICES, INDICES, INDICES, types.int64)
def count_levels(codes: Indices, starts: Indices, stops: Indices, slots: Indices, count: int) -> Floats:
    """out[slots[code], s] counts the code in range s. A code or a slot of −1 is passed over."""
    out = np.zeros((count, len(starts)))
    for s in range(len(starts)):
        for code in codes[starts[s] : stops[s]]:
            if code >= 0 and slots[code] >= 0:
                out[slots[code], s] += 1
    return out


@kernel(INDICES, INDICES, INDICES, types.int64)
def count_holders(codes: Indices, starts: Indices, stops: Indices, count: int) -> tuple[Indices, Indices]:
    """For each code below `count`: in how many of the ranges it occurs, and how often in all."""
    holders, uses, seen_in = np.zeros(count, np.int64), np.zeros(count, np.int64), np.full(count, -1)
    for s in range(len(starts)):
        for code in codes[starts[s] : stops[s]]:
            if code >= 0:
                holders[code] += seen_in[code] != s
                uses[code] += 1
                seen_in[code] = s
    return holders, uses


@kernel(FLOATS, INDICES, FLOATS)
def recent_starts(ages: Floats, offsets: Indices, limits: Floats) -> Indices:
    """Where the rows of each set begin that are at most limits[s] old. Each set runs from oldest to newest."""
    starts = offsets[1:].copy()
    for s in range(len(starts)):
        while starts[s] > offsets[s] and ages[starts[s] - 1] <= limits[s]:
            starts[s] -= 1
    return starts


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
