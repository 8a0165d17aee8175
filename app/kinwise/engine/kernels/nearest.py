"""Keeping the nearest few of many.

The nearest so far are a heap with the farthest on top, so taking in one more costs log k.
"""

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles
from kinwise.engine.kernels import FLAGS, INDICES, MATRIX, MISSING_GAP, SINGLES, callee, kernel, writes

# Rows whose partial sums stay in the first-level cache.
_STRETCH = 512
# Columns that `prune` adds up at a time.
STEP = 4


@callee()
def _replace_top(distances: Singles, anchors: Indices, size: int, distance: np.float32, anchor: int) -> None:
    """Put an entry in the place of the heap's farthest. Of two at one distance, the later anchor is the farther."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and (distances[child + 1], anchors[child + 1]) > (distances[child], anchors[child]):
            child += 1
        if (distances[child], anchors[child]) <= (distance, anchor):
            break
        distances[place], anchors[place] = distances[child], anchors[child]
        place = child
    distances[place], anchors[place] = distance, anchor


@kernel(MATRIX, np.int64, INDICES, writes(np.float32, 2), writes(np.int64, 2))
def keep_nearest(block: Singles, first: int, skipped: Indices, distances: Singles, anchors: Indices) -> None:
    """Merge a block of (anchors from `first` on, others) distances into each other's heap, of shape (others, k).

    Other j passes over anchor skipped[j]. Of two at the same distance, the earlier anchor stays.
    """
    k = distances.shape[1]
    farthest = distances[:, 0].copy()
    for i in range(len(block)):
        row = block[i]
        for j in range(len(row)):
            if row[j] < farthest[j] and skipped[j] != first + i:
                _replace_top(distances[j], anchors[j], k, row[j], first + i)
                farthest[j] = distances[j, 0]


@kernel(writes(np.float32, 2), writes(np.int64, 2))
def sort_nearest(distances: Singles, anchors: Indices) -> None:
    """Turn each heap into a list, the nearest first."""
    for j in range(len(distances)):
        for last in range(distances.shape[1] - 1, 0, -1):
            distance, anchor = distances[j, last], anchors[j, last]
            distances[j, last], anchors[j, last] = distances[j, 0], anchors[j, 0]
            _replace_top(distances[j], anchors[j], last, distance, anchor)


@callee(inline="always")
def _distance(x: np.float32, y: np.float32) -> np.float32:
    gap = abs(x - y)
    most = np.float32(0.5) if gap > np.float32(MISSING_GAP) else np.float32(1)
    return gap if gap < most else most


@callee(fastmath={"reassoc", "contract"})
def _rough_distance(values: Singles, row: int, query: Singles, weights: Singles) -> np.float32:
    total = np.float32(0)
    for k in range(len(query)):
        total += weights[k] * _distance(values[row, k], query[k])
    return total


@callee()
def _add_step(sums: Singles, head: Singles, first: int, start: int, query: Singles, weights: Singles) -> None:
    a, b, c, d = head[first, start:], head[first + 1, start:], head[first + 2, start:], head[first + 3, start:]
    qa, qb, qc, qd = query[first], query[first + 1], query[first + 2], query[first + 3]
    wa, wb, wc, wd = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
    for i in range(len(sums)):
        sums[i] += (
            wa * _distance(a[i], qa) + wb * _distance(b[i], qb) + wc * _distance(c[i], qc) + wd * _distance(d[i], qd)
        )


@kernel(MATRIX, MATRIX, INDICES, SINGLES, SINGLES, SINGLES, FLAGS, np.int64, np.int64)
def prune(
    values: Singles,
    head: Singles,
    columns: Indices,
    query: Singles,
    weights: Singles,
    known: Singles,
    allowed: Flags,
    k: int,
    own: int,
) -> Indices:
    """The `allowed` rows that may be among the k nearest to `query`, however their distances are rounded.

    `head` is values[:, columns] transposed, a multiple of STEP columns. A row is read whole only if those leave it
    a chance. The search passes over the row `own`, and starts beside it, where near rows tend to lie. Unless it is
    empty, `known` is a further part of each row's distance.
    """
    count, head_query, head_weights = len(values), query[columns], weights[columns]
    # Two orders of adding up differ by less than this factor, and this much more where products underflow.
    slack, tiny = np.float32(1 + 4e-7 * (len(query) + 4)), np.float32(1e-30)
    heap, held, bound = np.full(k, np.inf, np.float32), np.full(k, -1), np.float32(np.inf)
    found, rough, size = np.empty(count, np.int64), np.empty(count, np.float32), 0
    buffer, stretches = np.empty(_STRETCH, np.float32), -(-count // _STRETCH)
    nothing = np.zeros(_STRETCH, np.float32)
    for stretch in range(stretches):
        start = (stretch + max(own, 0) // _STRETCH) % stretches * _STRETCH
        sums, passing = buffer[: min(_STRETCH, count - start)], allowed[start:]
        given = known[start:] if len(known) else nothing
        for i in range(len(sums)):
            sums[i] = given[i] if passing[i] else np.nan
        left = len(sums)
        for first in range(0, len(columns), STEP):
            _add_step(sums, head, first, start, head_query, head_weights)
            left = 0
            for i in range(len(sums)):
                left += sums[i] <= bound
            if left <= STEP:
                break
        for i in range(len(sums) if left else 0):
            if sums[i] <= bound and start + i != own:
                distance = given[i] + _rough_distance(values, start + i, query, weights)
                if distance <= bound:
                    found[size], rough[size] = start + i, distance
                    size += 1
                if distance < heap[0]:
                    _replace_top(heap, held, k, distance, start + i)
                    bound = heap[0] * slack + tiny
    kept = 0
    for i in range(size):
        found[kept] = found[i]
        kept += rough[i] <= bound
    return found[:kept]
