"""Decision trees: finding the leaves that rows fall into, and what those add to their scores.

A tree is a range of nodes. Node n sends a row to children[n] if its value in columns[n] is under thresholds[n], or is
missing and gaps_left[n]; and otherwise to children[n] + 1. A leaf has the column −1 and the child 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, MISSING_GAP, SINGLES, callee, intrinsic, kernel, reads, writes
from kinwise.engine.kernels.vectors import address_of, ir, spread, types

Bins = NDArray[np.uint8]
Leaves = NDArray[np.int32]
# What `growing.grow` tells of each node, as the columns of its table.
COLUMN, CUT, GAPS_LEFT, CHILD, GAIN = range(5)
MOST_NODES = 256  # Of one tree, so that a node's number fits a byte.
GAP_BIN = 255
_TOGETHER = 256  # Rows that go down a tree together,
_BINS_TOGETHER = 8192  # and rows of bins.
_LANES, _STRIP = 16, 64  # The numbers, and the bytes, in one vector. LLVM splits it to suit the processor.


@intrinsic
def _turn(_: Any, ends: Any, at: Any, bins: Any, source: Any, cut: Any, top: Any, node: Any, child: Any) -> Any:
    """Of 64 rows, send those that are at this `node` to its `child`, or to the next if cut ≤ their bin ≤ top.

    Their nodes and bins begin at the flat positions `at` and `source`.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), _STRIP)
        own, theirs = (
            address_of(context, builder, signature.args[n], arguments[n], arguments[n + 1], vector) for n in (0, 2)
        )
        low, high, here, left = (spread(builder, builder.trunc(n, vector.element), _STRIP) for n in arguments[4:])
        nodes = builder.load(own, align=1)
        within = builder.icmp_unsigned("<=", builder.sub(builder.load(theirs, align=1), low), builder.sub(high, low))
        below = builder.add(left, builder.zext(within, vector))
        builder.store(builder.select(builder.icmp_unsigned("==", nodes, here), below, nodes), own, align=1)

    return types.void(ends, types.int64, bins, *[types.int64] * 5), build


@callee()
def _aligned(count: int) -> Bins:
    """Zeros that begin on a cache line. Storing a strip across two takes several times as long."""
    spare = np.zeros(count + _STRIP, np.uint8)
    first = -np.int64(spare.ctypes.data) % _STRIP
    return spare[first : first + count]


@kernel(reads(np.uint8, 2), np.int64, reads(np.float64, 2))
def send_down(bins: Bins, width: int, nodes: Floats) -> Bins:
    """Each row's leaf, in a table of at most `MOST_NODES` that `grow` made.

    Every split is put to every row. Many are compared at once, which is quicker than following each one's way.
    """
    count = bins.shape[1]
    leaves, whole = _aligned(count), count // _STRIP * _STRIP
    for start in range(0, whole, _BINS_TOGETHER):
        for node in range(len(nodes)):
            if nodes[node, CHILD]:
                first, cut = np.int64(nodes[node, COLUMN]) * count, np.int64(nodes[node, CUT])
                top, child = width - 1 - np.int64(nodes[node, GAPS_LEFT]), np.int64(nodes[node, CHILD])
                for i in range(start, min(start + _BINS_TOGETHER, whole), _STRIP):
                    _turn(leaves, i, bins, first + i, cut, top, node, child)
    for i in range(whole, count):
        end = np.int64(0)
        while nodes[end, CHILD]:
            value = bins[np.int64(nodes[end, COLUMN]), i]
            end = np.int64(nodes[end, CHILD]) + ((value >= nodes[end, CUT]) & (value < width - nodes[end, GAPS_LEFT]))
        leaves[i] = end
    return leaves


@kernel(reads(np.uint8), MATRIX, MATRIX, np.int64, np.float64, np.float64)
def newton_steps(
    leaves: Bins, gradients: Singles, curvatures: Singles, nodes: int, penalty: float, rate: float
) -> Singles:
    """Each leaf's step, from the first rows, which have gradients."""
    outputs = gradients.shape[1]
    slopes, bends = np.zeros((nodes, outputs)), np.full((nodes, outputs), penalty + 1e-12)
    # One output has a loop of its own, here and below, since starting an inner loop costs more than its one turn.
    for i in range(len(gradients) if outputs == 1 else 0):
        slopes[leaves[i], 0] += gradients[i, 0]
        bends[leaves[i], 0] += curvatures[i, 0]
    for i in range(0 if outputs == 1 else len(gradients)):
        for k in range(outputs):
            slopes[leaves[i], k] += gradients[i, k]
            bends[leaves[i], k] += curvatures[i, k]
    steps = np.empty((nodes, outputs), np.float32)
    for node in range(nodes):
        for k in range(outputs):
            steps[node, k] = -rate * slopes[node, k] / bends[node, k]
    return steps


@kernel(reads(np.uint8), MATRIX, writes(np.float32, 2))
def add_steps(leaves: Bins, steps: Singles, scores: Singles) -> None:
    """scores[i] += steps[leaves[i]]"""
    outputs = scores.shape[1]
    for i in range(len(scores) if outputs == 1 else 0):
        scores[i, 0] += steps[leaves[i], 0]
    for i in range(0 if outputs == 1 else len(scores)):
        for k in range(outputs):
            scores[i, k] += steps[leaves[i], k]


@kernel(MATRIX, INDICES, INDICES, INDICES, SINGLES, INDICES, INDICES, reads(np.int64, 2))
def find_leaves(
    values: Singles,
    rows: Indices,
    columns: Indices,
    offsets: Indices,
    edges: Singles,
    roots: Indices,
    firsts: Indices,
    splits: Indices,
) -> Leaves:
    """The (trees, rows) leaves. The rows are first put into bins, and then go down as in `send_down`.

    A row's bin g counts the edges[offsets[g]:offsets[g + 1]] that its value in columns[g] reaches, or is `GAP_BIN`.
    Tree t has the `splits` from firsts[t] to the next. Each is its g, its cut and top as for `_turn`,
    and its own and its child's number within the tree.
    """
    out, bins = np.empty((len(roots), len(rows)), np.int32), _aligned(len(columns) * _TOGETHER)
    column, counts, ends = np.empty(_TOGETHER, np.float32), np.empty(_TOGETHER, np.int32), _aligned(_TOGETHER)
    for start in range(0, len(rows), _TOGETHER):
        count = min(_TOGETHER, len(rows) - start)
        for g in range(len(columns)):
            for i in range(count):
                column[i], counts[i] = values[rows[np.uint64(start + i)], columns[g]], 0
            for edge in edges[offsets[g] : offsets[g + 1]]:
                for i in range(count):
                    counts[i] += column[i] >= edge
            for i in range(count):
                bins[np.uint64(g * _TOGETHER + i)] = GAP_BIN if column[i] > np.float32(MISSING_GAP) else counts[i]
        for tree, root in enumerate(roots):
            ends[:] = 0
            for s in range(firsts[tree], firsts[tree + 1]):
                first, cut, top, node, child = (
                    splits[s, 0] * _TOGETHER,
                    splits[s, 1],
                    splits[s, 2],
                    splits[s, 3],
                    splits[s, 4],
                )
                for i in range(0, count, _STRIP):
                    _turn(ends, i, bins, first + i, cut, top, node, child)
            for i in range(count):
                out[tree, np.uint64(start + i)] = root + ends[i]
    return out


@kernel(reads(np.int32, 2), MATRIX)
def sum_leaves(leaves: Leaves, steps: Singles) -> Floats:
    """The (rows, outputs) sums of the steps of each row's leaves."""
    out = np.zeros((leaves.shape[1], steps.shape[1]))
    for tree in range(len(leaves)):
        for i in range(len(out) if steps.shape[1] == 2 else 0):
            leaf = np.uint64(leaves[tree, i])
            out[i, 0], out[i, 1] = out[i, 0] + steps[leaf, 0], out[i, 1] + steps[leaf, 1]
        for i in range(0 if steps.shape[1] == 2 else len(out)):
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


@intrinsic
def _add_lanes(_: Any, totals: Any, at: Any, values: Any, source: Any) -> Any:
    """Add 16 values to 16 totals, each from a flat position. The compiler cannot know that the two never overlap."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), _LANES)
        sums, terms = (
            address_of(context, builder, signature.args[n], arguments[n], arguments[n + 1], vector) for n in (0, 2)
        )
        builder.store(builder.fadd(*(builder.load(each, align=4) for each in (sums, terms))), sums, align=4)

    return types.void(totals, types.int64, values, types.int64), build


@kernel(reads(np.int32, 2), reads(np.int32, 2), INDICES, SINGLES)
def leaf_distances(few: Leaves, many: Leaves, children: Indices, stakes: Singles) -> Singles:
    """For each of few rows and each of many, the sum of the `stakes` of the nodes that part them."""
    out = np.empty((few.shape[1], many.shape[1]), np.float32)
    # A leaf's costs for several of the few lie side by side, and are added at once. Under four would not pay for that.
    lanes = _LANES if len(out) > 3 else 1
    costs, sums = np.zeros((len(children), lanes), np.float32), np.empty((_TOGETHER, lanes), np.float32)
    for first in range(0, len(out), lanes):
        for lane in range(min(lanes, len(out) - first)):
            for node, parting in enumerate(parting_nodes(few[:, first + lane].copy(), children)):
                costs[node, lane] = 0 if parting < 0 else stakes[parting]
        for start in range(0, out.shape[1], _TOGETHER):
            count = min(_TOGETHER, out.shape[1] - start)
            sums[:] = 0
            for tree in range(len(many)):
                leaves = many[tree, start:]
                for j in range(count if lanes == 1 else 0):
                    sums[j, 0] += costs[np.uint32(leaves[j]), 0]
                for j in range(0 if lanes == 1 else count):
                    _add_lanes(sums, j * _LANES, costs, leaves[j] * _LANES)
            for lane in range(min(lanes, len(out) - first)):
                for j in range(count):
                    out[first + lane, np.uint64(start + j)] = sums[j, lane]
    return out
