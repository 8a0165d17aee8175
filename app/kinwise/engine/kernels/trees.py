"""Decision trees: growing one from histograms, and finding the leaves that rows fall into.

A tree is a range of nodes. Node n sends a row to children[n] if its value in columns[n] is under thresholds[n], or is
missing and gaps_left[n]; and otherwise to children[n] + 1. A leaf has the column −1 and the child 0.
"""

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.arrays import Flags, Floats, Indices, Singles
from kinwise.engine.kernels import FLAGS, FLOATS, INDICES, MATRIX, MISSING_GAP, SINGLES, callee, kernel, reads, writes

Bins = NDArray[np.uint8]
Places = NDArray[np.uint32]
Leaves = NDArray[np.int32]
# What `grow` tells of each node, as the columns of its table.
COLUMN, CUT, GAPS_LEFT, CHILD, GAIN = range(5)
# A gradient and a curvature are whole numbers in the two halves of one integer, so that one addition sums both.
_HALF = 32
_LOW = 2**_HALF - 1
_TOTAL = 2.0**30  # What each is scaled to sum to, at most.
_TOGETHER = 64  # Rows that go down a tree together.
_KNOWN = 256  # Values that the edges of a column's bins are taken from.


@kernel(FLOATS, np.int64, writes(np.uint8))
def bin_by_rank(values: Floats, bins: int, out: Bins) -> None:
    """Put each value into one of `bins`, a power of two, of about equal counts. The last is for missing values."""
    some = values[:: len(values) // _KNOWN + 1]
    some = np.sort(some[~np.isnan(some)])
    edges = np.full(bins, np.inf)
    for b in range(1, bins - 1 if len(some) else 0):
        edges[b] = some[(b - 1) * (len(some) - 1) // (bins - 3)]
    # The least value has a bin to itself, so that a rare one below it shows.
    edges[1] = np.nextafter(edges[1], -np.inf)
    for i in range(len(values)):
        value, found, step = values[i], np.uint64(0), np.uint64(bins // 2)
        while step:
            found += step * np.uint64(edges[found + step] < value)
            step >>= np.uint64(1)
        out[i] = found if value == value else bins - 1


@callee()
def _histogram(bins: Bins, columns: Indices, rows: Places, pairs: Indices, ordered: Indices, out: Indices) -> None:
    out[:] = 0
    for i in range(len(rows)):
        ordered[i] = pairs[rows[i]]
    whole = len(columns) // 4 * 4
    for k in range(0, whole, 4):
        a, b, c, d = bins[columns[k]], bins[columns[k + 1]], bins[columns[k + 2]], bins[columns[k + 3]]
        p, q, r, s = out[k], out[k + 1], out[k + 2], out[k + 3]
        for i in range(len(rows)):
            row, pair = rows[i], ordered[i]
            p[a[row]] += pair
            q[b[row]] += pair
            r[c[row]] += pair
            s[d[row]] += pair
    for k in range(whole, len(columns)):
        a, p = bins[columns[k]], out[k]
        for i in range(len(rows)):
            p[a[rows[i]]] += ordered[i]


@callee(error_model="numpy")
def _best_split(histogram: Indices, lots: Floats, least: np.int64, penalty: float, out: Floats) -> None:
    """Put a node's best split into `out`. Where a column has a lot in [0, 1), that draws the one cut that it tries."""
    total, last, best = histogram[0].sum(), histogram.shape[1] - 1, 0.0
    whole = float(total >> _HALF) ** 2 / ((total & _LOW) + penalty)
    for k in range(len(histogram) if (total & _LOW) >= 2 * least else 0):
        counts = histogram[k]
        drawn = lots[k] * ((total & _LOW) - (counts[last] & _LOW))
        for side in range(2 if counts[last] else 1):
            left = side * counts[last]
            for b in range(last):
                if not counts[b]:
                    continue
                left += counts[b]
                right = total - left
                if (right & _LOW) < least:
                    break
                if (left & _LOW) < least or ((left - side * counts[last]) & _LOW) < drawn:
                    continue
                below, above = (left & _LOW) + penalty, (right & _LOW) + penalty
                score = float(left >> _HALF) ** 2 * above + float(right >> _HALF) ** 2 * below
                if score > (best + whole) * below * above:
                    best, following = score / (below * above) - whole, b + 1
                    while following < last and not counts[following]:
                        following += 1
                    out[COLUMN], out[CUT] = k, last if following == last else (b + 1 + following) // 2
                    out[GAPS_LEFT] = side if counts[last] else below > above
                if drawn >= 0:
                    break
    out[GAIN] = best


@callee()
def _part(column: Bins, cut: int, gap: int, rows: Places, spare: Places) -> int:
    """Move the rows that go left to the front, in order, and count them. Those in the bin `gap` go left."""
    left, right = np.uint64(0), np.uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        goes_left = np.uint64((column[row] < cut) | (column[row] == gap))
        rows[left], spare[right] = row, row
        left, right = left + goes_left, right + np.uint64(1) - goes_left
    for i in range(right):
        rows[left + np.uint64(i)] = spare[i]
    return int(left)


@kernel(
    reads(np.uint8, 2), np.int64, INDICES, FLAGS, SINGLES, SINGLES, reads(np.float64, 2), np.float64,
    np.float64, writes(np.int64),
)  # fmt: skip
def grow(
    bins: Bins,
    width: int,
    columns: Indices,
    drawn: Flags,
    gradients: Singles,
    curvatures: Singles,
    lots: Floats,
    least: float,
    penalty: float,
    leaves: Indices,
) -> Floats:
    """Grow a tree on the `drawn` rows and these columns of the (columns, rows) bins, by the best split each time.

    `lots` has a row for each node that it may have. A leaf holds at least the curvature of `least` mean rows. Every
    row's leaf goes into `leaves`. Returns a table of the nodes.
    """
    count, most = bins.shape[1], len(lots)
    order, spare, inside, outside = np.empty(count + 1, np.uint32), np.empty(count + 1, np.uint32), 0, 0
    steep, bent = 1e-30, 1e-30
    for i in range(count):
        is_drawn = i < len(drawn) and drawn[i]
        order[inside], spare[outside] = i, i
        inside, outside = inside + is_drawn, outside + 1 - is_drawn
    order[inside:count] = spare[:outside]
    for row in order[:inside]:
        steep, bent = steep + abs(gradients[row]), bent + curvatures[row]
    pairs, ordered, up, across = np.empty(count, np.int64), np.empty(inside, np.int64), _TOTAL / steep, _TOTAL / bent
    for row in order[:inside]:
        pairs[row] = (np.int64(gradients[row] * up) << _HALF) + np.int64(curvatures[row] * across) + 1
    fewest, damping = np.int64(0.999 * least * _TOTAL / max(inside, 1)) + 1, penalty * across
    # A node's drawn rows, and its others, are a range of `order` each.
    nodes, spans, slots = np.zeros((most, 5)), np.zeros((most, 4), np.int64), np.zeros(most, np.int64)
    histograms, size = np.empty((most // 2 + 1, len(columns), width), np.int64), 1
    spans[0, 1], spans[0, 2], spans[0, 3] = inside, inside, count
    _histogram(bins, columns, order[:inside], pairs, ordered, histograms[0])
    _best_split(histograms[0], lots[0], fewest, damping, nodes[0])
    while size + 2 <= most:
        node, gain = -1, 1e-9 * _TOTAL
        for other in range(size):
            if not nodes[other, CHILD] and nodes[other, GAIN] > gain:
                node, gain = other, nodes[other, GAIN]
        if node < 0:
            break
        column, gap = bins[columns[int(nodes[node, COLUMN])]], width - 1 if nodes[node, GAPS_LEFT] else -1
        for side in (0, 2):
            start, stop = spans[node, side], spans[node, side + 1]
            middle = start + _part(column, int(nodes[node, CUT]), gap, order[start:stop], spare)
            spans[size, side], spans[size, side + 1] = start, middle
            spans[size + 1, side], spans[size + 1, side + 1] = middle, stop
        nodes[node, CHILD] = size
        if size + 4 <= most:
            # The larger child's histogram is what the smaller one's leaves of their parent's.
            small = size + (spans[size, 1] - spans[size, 0] > spans[size + 1, 1] - spans[size + 1, 0])
            slots[small], slots[2 * size + 1 - small] = size // 2 + 1, slots[node]
            own, rest = histograms[slots[small]], histograms[slots[node]].reshape(-1)
            _histogram(bins, columns, order[spans[small, 0] : spans[small, 1]], pairs, ordered, own)
            taken = own.reshape(-1)
            for cell in range(len(rest)):
                rest[cell] -= taken[cell]
            for child in (size, size + 1):
                _best_split(histograms[slots[child]], lots[child], fewest, damping, nodes[child])
        size += 2
    for node in range(size):
        if nodes[node, CHILD]:
            nodes[node, COLUMN], nodes[node, GAIN] = (
                columns[int(nodes[node, COLUMN])],
                nodes[node, GAIN] * across / up**2,
            )
            continue
        nodes[node, COLUMN], nodes[node, GAIN] = -1, 0
        for side in (0, 2):
            for row in order[spans[node, side] : spans[node, side + 1]]:
                leaves[row] = node
    return nodes[:size]


@kernel(INDICES, MATRIX, MATRIX, np.int64, np.float64, np.float64, writes(np.float32, 2))
def take_step(
    leaves: Indices, gradients: Singles, curvatures: Singles, nodes: int, penalty: float, rate: float, scores: Singles
) -> Singles:
    """Each leaf's Newton step, from the first rows, which have gradients. It is added to the `scores` of all rows."""
    outputs = scores.shape[1]
    slopes, bends = np.zeros((nodes, outputs)), np.full((nodes, outputs), penalty + 1e-12)
    for i in range(len(gradients)):
        leaf = np.uint64(leaves[i])
        for k in range(outputs):
            slopes[leaf, k] += gradients[i, k]
            bends[leaf, k] += curvatures[i, k]
    steps = (-rate * slopes / bends).astype(np.float32)
    for i in range(len(scores)):
        leaf = np.uint64(leaves[i])
        for k in range(outputs):
            scores[i, k] += steps[leaf, k]
    return steps


@kernel(MATRIX, INDICES, INDICES, INDICES, SINGLES, FLAGS, INDICES)
def find_leaves(
    values: Singles,
    rows: Indices,
    roots: Indices,
    columns: Indices,
    thresholds: Singles,
    gaps_left: Flags,
    children: Indices,
) -> Leaves:
    """The (trees, rows) leaves. Some rows go down a tree together, with no branch for the processor to guess."""
    out, cells, width = np.empty((len(roots), len(rows)), np.int32), values.reshape(-1), values.shape[1]
    ends, moving = np.empty(_TOGETHER, np.uint32), np.empty(_TOGETHER, np.uint32)
    for start in range(0, len(rows), _TOGETHER):
        firsts = (rows[start : start + _TOGETHER] * width).astype(np.uint64)
        for tree, root in enumerate(roots):
            for i in range(len(firsts)):
                ends[i], moving[i] = root, i
            count = len(firsts) if columns[root] >= 0 else 0
            while count:
                left = np.uint64(0)
                for n in range(count):
                    row = moving[n]
                    node = ends[row]
                    value = cells[firsts[row] + np.uint64(columns[node])]
                    right = (value >= thresholds[node]) & ~((value > np.float32(MISSING_GAP)) & gaps_left[node])
                    ends[row] = following = np.uint32(children[node] + right)
                    moving[left] = row
                    left += np.uint64(columns[following] >= 0)
                count = int(left)
            found = out[tree, start:]
            for i in range(len(firsts)):
                found[i] = ends[i]
    return out


@kernel(reads(np.int32, 2), MATRIX)
def sum_leaves(leaves: Leaves, steps: Singles) -> Floats:
    """The (rows, outputs) sums of the steps of each row's leaves."""
    out = np.zeros((leaves.shape[1], steps.shape[1]))
    for tree in range(len(leaves)):
        for i in range(len(out)):
            leaf = np.uint64(leaves[tree, i])
            for k in range(steps.shape[1]):
                out[i, k] += steps[leaf, k]
    return out


@kernel(reads(np.int32), INDICES)
def parting_nodes(own: Leaves, children: Indices) -> Indices:
    """For each node, where the way to it leaves the way to its tree's leaf among `own`; −1 on that way itself."""
    on_way, found = np.zeros(len(children), np.bool_), np.full(len(children), -1)
    on_way[own] = True
    for node in range(len(children) - 1, -1, -1):
        if children[node]:
            on_way[node] = on_way[children[node]] or on_way[children[node] + 1]
    for node in range(len(children)):
        for child in range(children[node], children[node] + 2 if children[node] else 0):
            found[child] = -1 if on_way[child] else node if on_way[node] else found[node]
    return found


@kernel(reads(np.int32, 2), reads(np.int32, 2), INDICES, SINGLES)
def leaf_distances(few: Leaves, many: Leaves, children: Indices, stakes: Singles) -> Singles:
    """For each of few rows and each of many, the sum of the `stakes` of the nodes that part them."""
    out, costs = np.zeros((few.shape[1], many.shape[1]), np.float32), np.empty(len(children), np.float32)
    for i in range(len(out)):
        for node, parting in enumerate(parting_nodes(few[:, i].copy(), children)):
            costs[node] = 0 if parting < 0 else stakes[parting]
        sums = out[i]
        for leaves in many:
            for j in range(len(sums)):
                sums[j] += costs[np.uint32(leaves[j])]
    return out
