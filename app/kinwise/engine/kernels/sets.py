"""Distances between sets of rows, and between bags of words.

With m(a) the distance from row a to its nearest row in the other set, S the smaller set and L the larger:

    ribl       Σ_{s∈S} m(s) / size(L); at equal sizes S is the anchor's set
    chamfer    (mean_a m(a) + mean_b m(b)) / 2
    hausdorff  the largest m on either side
    single     the smallest pair distance
    average    the mean pair distance

Two empty sets are at 0; an empty and a non-empty one at 1.
"""

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, callee, kernel, reads, writes

# A compiled loop branches on a number, not on a name.
RIBL, CHAMFER, HAUSDORFF, SINGLE, AVERAGE = range(5)
MODES = {"ribl": RIBL, "chamfer": CHAMFER, "hausdorff": HAUSDORFF, "single": SINGLE, "average": AVERAGE}


@callee(inline="always")
def _fold(mode: int, total: float, value: float) -> float:
    if mode == HAUSDORFF:
        return max(total, value)
    return min(total, value) if mode == SINGLE else total + value


@callee(inline="always")
def _combine(mode: int, forth: float, back: float, a_size: int, b_size: int) -> float:
    """The set distance, from what was folded over the anchor's rows (forth) and the other's (back)."""
    if a_size == 0 or b_size == 0:
        return 0.0 if a_size == b_size else 1.0
    if mode == RIBL:
        return forth / b_size if a_size <= b_size else back / a_size
    if mode == CHAMFER:
        return (forth / a_size + back / b_size) / 2
    if mode == HAUSDORFF:
        return max(forth, back)
    return back if mode == SINGLE else back / (a_size * b_size)


@kernel(MATRIX, INDICES, INDICES, np.int64)
def reduce_sets(pairs: Singles, a_offsets: Indices, b_offsets: Indices, mode: int) -> Singles:
    """The distance of each anchor set to each other set, from the (anchor rows, other rows) distances.

    >>> pairs, one, two = np.array([[0.25, 0.75]], np.float32), np.array([0, 1]), np.array([0, 2])
    >>> {name: reduce_sets(pairs, one, two, mode).item() for name, mode in MODES.items()}
    {'ribl': 0.125, 'chamfer': 0.375, 'hausdorff': 0.75, 'single': 0.25, 'average': 0.5}
    """
    b_sets, width = len(b_offsets) - 1, pairs.shape[1]
    out = np.empty((len(a_offsets) - 1, b_sets), np.float32)
    # Distances are never negative, so their bits order as integers do, and an integer minimum vectorises.
    bits = pairs.view(np.int32)
    ends = b_offsets.astype(np.uint64)
    by_column, by_set, forth = np.empty(width, np.float32), np.empty(b_sets, np.float32), np.empty(b_sets)
    column_bits, set_bits = by_column.view(np.int32), by_set.view(np.int32)
    for s in range(len(out)):
        by_column[:] = 0 if mode == AVERAGE else np.inf
        forth[:] = 0
        for i in range(a_offsets[s], a_offsets[s + 1]):
            row = bits[i]
            if mode == AVERAGE:
                for j in range(width):
                    by_column[j] += pairs[i, j]
                continue
            for j in range(width):
                column_bits[j] = min(column_bits[j], row[j])
            if mode == SINGLE:
                continue
            for t in range(b_sets):
                nearest = np.int32(0x7F000000)
                for u in range(ends[t], ends[t + 1]):
                    nearest = min(nearest, row[u])
                set_bits[t] = nearest
            for t in range(b_sets):
                forth[t] = _fold(mode, forth[t], by_set[t])
        for t in range(b_sets):
            back = np.inf if mode == SINGLE else 0.0
            for u in range(ends[t], ends[t + 1]):
                back = _fold(mode, back, by_column[u])
            out[s, t] = _combine(mode, forth[t], back, a_offsets[s + 1] - a_offsets[s], b_offsets[t + 1] - b_offsets[t])
    return out


@kernel(MATRIX, INDICES)
def least_in_sets(values: Singles, offsets: Indices) -> Singles:
    """The smallest of each set's columns of distances, passing over NaN; NaN for an empty set."""
    out = np.empty((len(values), len(offsets) - 1), np.float32)
    # As unsigned integers, whose minimum vectorises, distances keep their order and NaN comes last.
    bits, least, ends = values.view(np.uint32), out.view(np.uint32), offsets.astype(np.uint64)
    for i in range(len(bits)):
        row = bits[i]
        for s in range(len(ends) - 1):
            found = np.uint32(0x7FC00000)
            for j in range(ends[s], ends[s + 1]):
                found = min(found, row[j])
            least[i, s] = found
    return out


@kernel(writes(np.float32, 2), MATRIX, INDICES, INDICES, reads(np.float32))
def add_gathered(out: Singles, values: Singles, rows: Indices, columns: Indices, weights: Singles) -> None:
    """out[i, j] += weights[i] · values[rows[i], columns[j]]"""
    for i in range(len(rows)):
        target, source, weight = out[i], values[rows[i]], weights[i]
        for j in range(len(columns)):
            target[j] += weight * source[np.uint64(columns[j])]


@kernel(MATRIX, reads(np.int64, 2), np.int64, writes(np.int64, 2), writes(np.float64))
def _match_sets(pairs: Singles, bounds: Indices, mode: int, found: Indices, shares: Floats) -> int:
    count = 0
    for p in range(len(bounds)):
        a_first, a_size, b_first, b_size = bounds[p, 0], bounds[p, 1], bounds[p, 2], bounds[p, 3]
        if a_size == 0 or b_size == 0:
            continue
        first = count
        for n in range(a_size * b_size if mode == AVERAGE else a_size + b_size):
            if mode == AVERAGE:
                i, j, share = a_first + n // b_size, b_first + n % b_size, 1 / (a_size * b_size)
            elif mode == RIBL and (n < a_size) != (a_size <= b_size):
                continue
            elif n < a_size:
                i, j, share = a_first + n, b_first, 0.5 / a_size
                for other in range(b_first, b_first + b_size):
                    j = other if pairs[i, other] < pairs[i, j] else j
            else:
                i, j, share = a_first, b_first + n - a_size, 0.5 / b_size
                for other in range(a_first, a_first + a_size):
                    i = other if pairs[other, j] < pairs[i, j] else i
            if mode == RIBL:
                share = 1 / max(a_size, b_size)
            elif mode in (HAUSDORFF, SINGLE):
                # Only the deciding pair is kept.
                if count > first:
                    best = pairs[found[1, first], found[2, first]]
                    if pairs[i, j] <= best if mode == HAUSDORFF else pairs[i, j] >= best:
                        continue
                count, share = first, 1.0
            found[0, count], found[1, count], found[2, count], shares[count] = p, i, j, share
            count += 1
    return count


def match_sets(
    pairs: Singles, a_offsets: Indices, b_offsets: Indices, a_sets: Indices, b_sets: Indices, mode: int
) -> tuple[Indices, Indices, Indices, Floats]:
    """The matched rows of each pair of sets (a_sets[p], b_sets[p]): p, anchor row, other row and share.

    The distance of two sets that have rows is the sum of share · pairs[anchor row, other row] over their matches.
    """
    a_sizes, b_sizes = np.diff(a_offsets)[a_sets], np.diff(b_offsets)[b_sets]
    most = (a_sizes * b_sizes if mode == AVERAGE else a_sizes + b_sizes).sum()
    found, shares = np.empty((3, most), np.int64), np.empty(most)
    bounds = np.stack([a_offsets[a_sets], a_sizes, b_offsets[b_sets], b_sizes], axis=1)
    count = _match_sets(pairs, bounds, mode, found, shares)
    return found[0, :count], found[1, :count], found[2, :count], shares[:count]


@callee(inline="always")
def _jaccard(a: Indices, i: int, a_stop: int, b: Indices, j: int, b_stop: int) -> float:
    """1 − shared words / all words, of two sorted bags. An empty bag is a missing value."""
    total = a_stop - i + b_stop - j
    if i == a_stop or j == b_stop:
        return 0.5 if total else 0.0
    shared = 0
    while i < a_stop and j < b_stop:
        x, y = a[i], b[j]
        shared += x == y
        i += x <= y
        j += y <= x
    return 1 - shared / (total - shared)


@kernel(INDICES, INDICES, INDICES, INDICES, INDICES, INDICES)
def text_distances(
    a: Indices, a_offsets: Indices, a_rows: Indices, b: Indices, b_offsets: Indices, b_rows: Indices
) -> Singles:
    """The Jaccard distance of each of `a_rows` to each of `b_rows`. An index of b's words counts those shared."""
    sizes = b_offsets[b_rows + 1] - b_offsets[b_rows]
    # A word's hash picks a chain, in which each entry names the next.
    mask = (1 << int(np.log2(2 * sizes.sum() + 2))) - 1
    firsts, entries, count = np.full(mask + 1, -1), np.empty((sizes.sum(), 3), np.int64), 0
    for j, y in enumerate(b_rows):
        for word in b[b_offsets[y] : b_offsets[y + 1]]:
            entries[count, 0], entries[count, 1], entries[count, 2] = word, j, firsts[word & mask]
            firsts[word & mask], count = count, count + 1
    out = np.zeros((len(a_rows), len(b_rows)), np.float32)
    for i, x in enumerate(a_rows):
        shared, size = out[i], a_offsets[x + 1] - a_offsets[x]
        for word in a[a_offsets[x] : a_offsets[x + 1]]:
            entry = firsts[word & mask]
            while entry >= 0:
                shared[entries[entry, 1]] += entries[entry, 0] == word
                entry = entries[entry, 2]
        for j in range(len(shared)):
            both = min(shared[j], size, sizes[j])
            shared[j] = 1 - both / (size + sizes[j] - both) if size and sizes[j] else 0.5 * (size + sizes[j] > 0)
    return out


@kernel(INDICES, INDICES, INDICES, INDICES, INDICES, INDICES)
def paired_text_distances(
    a: Indices, a_offsets: Indices, a_rows: Indices, b: Indices, b_offsets: Indices, b_rows: Indices
) -> Singles:
    """The Jaccard distance of each pair (a_rows[p], b_rows[p])."""
    out = np.empty(len(a_rows), np.float32)
    for p in range(len(a_rows)):
        x, y = a_rows[p], b_rows[p]
        out[p] = _jaccard(a, a_offsets[x], a_offsets[x + 1], b, b_offsets[y], b_offsets[y + 1])
    return out
