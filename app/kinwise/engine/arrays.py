"""Array types, and index arithmetic on ranges that lie end to end."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Of more rows than this, what is learnt row by row is learnt from a sample.
MOST_ROWS = 2**20


def indices(values: ArrayLike) -> Indices:
    return np.ascontiguousarray(values, dtype=np.int64)


def offsets_of(sizes: ArrayLike) -> Indices:
    """Where each range starts when ranges of these sizes lie end to end, and where the last one stops."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(indices(sizes))])


def expand(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """Every position in the ranges [start, stop), and the offsets of the ranges among those positions."""
    sizes = stops - starts
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1]), offsets


def some_of(starts: Indices, stops: Indices, seed: int = 0) -> Indices:
    """Every position in the ranges or, if there are over `MOST_ROWS`, one from each of that many equal stretches."""
    offsets = offsets_of(stops - starts)
    if offsets[-1] <= MOST_ROWS:
        return expand(starts, stops)[0]
    edges = np.linspace(0, offsets[-1], MOST_ROWS + 1).astype(np.int64)
    chosen = np.random.default_rng(seed).integers(edges[:-1], edges[1:])
    return chosen + (starts - offsets[:-1])[np.searchsorted(offsets, chosen, side="right") - 1]


def chunks(sizes: Indices, budget: int) -> Iterator[slice]:
    """Cut a sequence into slices whose sizes add up to at most `budget`. A larger item is a slice of its own."""
    offsets = offsets_of(sizes)
    start = 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + budget, side="right")) - 1)
        yield slice(start, stop)
        start = stop


def blocks(count: int, size: int) -> list[slice]:
    """Cut range(count) into slices of `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def distinct(positions: Indices, count: int) -> tuple[Indices, Indices]:
    """The distinct ones of some positions below `count`, and each one's place among those."""
    if 8 * len(positions) < count:
        return np.unique(positions, return_inverse=True)
    present = np.zeros(count, bool)
    present[positions] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[positions]


def ranks(values: np.ndarray) -> Floats:
    """Each value's rank, from 1. Equal values share their mean rank.

    >>> ranks(np.array([5, 0, 5, 9])).tolist()
    [2.5, 1.0, 2.5, 4.0]
    """
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[places]


def sample(rows: Indices, size: int, rng: np.random.Generator) -> Indices:
    """At most `size` of the rows, in their order."""
    return rows if len(rows) <= size else rows[np.sort(rng.choice(len(rows), size, replace=False))]
