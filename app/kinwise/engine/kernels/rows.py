"""Distances between the flat columns of encoded rows.

Every column is scaled so that one formula serves all kinds, with nominal values as whole-number codes:

    d_k(a, b) = min(|a_k − b_k|, 1), or ½ if exactly one is missing

A column that is not `guarded` lies in [0, 1] and misses nothing, so |a_k − b_k| alone gives the same bits.
"""

from functools import cache
from typing import Any

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, MISSING_GAP, callee, extending, intrinsic, kernel, reads, writes
from kinwise.engine.kernels.vectors import address_of, cgutils, ir, spread, types

# The loops below hold 4 × 16 running sums in vector registers, which the compiler does not do by itself.
# LLVM splits or joins a vector of 16 to suit the processor.
LANES = 16
# Values in the transposed tile of one side: 128 KB, to stay in the second-level cache.
_TILE = 32768
_Four = tuple[int, int, int, int]


@cache
def _vector() -> Any:
    return ir.VectorType(ir.FloatType(), LANES)


@cache
def _lanes() -> Any:
    """Numba's type for such a vector."""
    kind = type("Lanes", (types.Type,), {})
    extending.register_model(kind)(lambda manager, lanes: extending.models.PrimitiveModel(manager, lanes, _vector()))
    return kind(name=f"float32x{LANES}")


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return address_of(context, builder, array_type, array, position, _vector())


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(_vector(), [_vector()] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32"), vectors)


@intrinsic
def _load(_: Any, array: Any, position: Any) -> Any:
    """The 16 values from a flat position of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.args[0], *arguments), align=4)

    return _lanes()(array, types.int64), build


@intrinsic
def _store(_: Any, array: Any, position: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature.args[0], *arguments[:2]), align=4)

    return types.void(array, types.int64, _lanes()), build


@intrinsic
def _prefetch(_: Any, array: Any, position: Any) -> Any:
    """Begin to fetch the cache line at a flat position, for writing. A position beyond the array does no harm."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number, bytes_at = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [bytes_at, number, number, number])
        address = builder.bitcast(_address(context, builder, signature.args[0], *arguments), bytes_at)
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, number(1), number(3), number(1)])

    return types.void(array, types.int64), build


@intrinsic
def _splat(_: Any, array: Any, position: Any) -> Any:
    """The value at a flat position of a contiguous array, 16 times."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return spread(builder, builder.load(builder.gep(data, [arguments[1]])), LANES)

    return _lanes()(array, types.int64), build


@intrinsic
def _lane(_: Any, values: Any, lane: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(_lanes(), types.int64), build


@intrinsic
def _zeros(_: Any) -> Any:
    return _lanes()(), lambda context, builder, signature, arguments: ir.Constant(_vector(), None)


@intrinsic
def _gap(_: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # In this order, a processor can spread `a` from memory as part of the subtraction.
        return _call(builder, "fabs", builder.fsub(arguments[1], arguments[0]))

    return _lanes()(_lanes(), _lanes()), build


@intrinsic
def _guard(_: Any, gap: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        one, half, far = (ir.Constant(_vector(), [value] * LANES) for value in (1.0, 0.5, MISSING_GAP))
        clipped = builder.select(builder.fcmp_ordered("<", arguments[0], one), arguments[0], one)
        return builder.select(builder.fcmp_ordered(">", arguments[0], far), half, clipped)

    return _lanes()(_lanes()), build


@intrinsic
def _add_product(_: Any, total: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "fmuladd", arguments[1], arguments[2], arguments[0])

    return _lanes()(_lanes(), _lanes(), _lanes()), build


@intrinsic
def _add_rounded(_: Any, total: Any, a: Any, b: Any) -> Any:
    """As `_add_product`, with the product rounded first, so that every processor gives the same bits."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(arguments[1], arguments[2]))

    return _lanes()(_lanes(), _lanes(), _lanes()), build


@callee()
def _aligned(count: int) -> Singles:
    """Zeros that begin on a cache line, so that no load of 16 straddles two."""
    spare = np.zeros(count + LANES, np.float32)
    first = -np.int64(spare.ctypes.data) // 4 % LANES
    return spare[first : first + count]


@callee(inline="always")
def _transpose(values: Singles, rows: Indices, start: int, stop: int, tile: Singles) -> None:
    """Lay rows out in panels of 16, column by column, so that one load reads a column of 16 rows."""
    width = values.shape[1]
    for j in range(stop - start):
        row = values[rows[start + j]]
        first = (j // LANES) * width * LANES + j % LANES
        for k in range(width):
            tile[np.uint64(first + k * LANES)] = row[k]


@callee(forceinline=True)
def _four_rows(
    a: Singles,
    rows: _Four,
    weights: Singles,
    owners: _Four,
    tile: Singles,
    start: int,
    stop: int,
    guarded: Flags,
    span_ends: Indices,
    out: Singles,
    places: _Four,
) -> None:
    """Measure four rows against a tile. `rows`, `owners` and `places` are flat positions in the array before each."""
    (a0, a1, a2, a3), (w0, w1, w2, w3), width = rows, owners, a.shape[1]
    ahead = 4 * (places[1] - places[0])
    for j in range(start, stop, LANES):
        panel = (j - start) * width
        s0, s1, s2, s3 = _zeros(), _zeros(), _zeros(), _zeros()
        # With few columns, waiting for the memory that the results go to would take as long as the arithmetic.
        _prefetch(out, places[0] + j + ahead)
        _prefetch(out, places[1] + j + ahead)
        _prefetch(out, places[2] + j + ahead)
        _prefetch(out, places[3] + j + ahead)
        # A loop for each span of columns that are guarded alike: a branch inside would push the sums out of registers.
        k = 0
        while k < width:
            first, end = k, span_ends[k]
            if guarded[first]:
                for k in range(first, end):
                    column = _load(tile, panel + k * LANES)
                    s0 = _add_product(s0, _guard(_gap(_splat(a, a0 + k), column)), _splat(weights, w0 + k))
                    s1 = _add_product(s1, _guard(_gap(_splat(a, a1 + k), column)), _splat(weights, w1 + k))
                    s2 = _add_product(s2, _guard(_gap(_splat(a, a2 + k), column)), _splat(weights, w2 + k))
                    s3 = _add_product(s3, _guard(_gap(_splat(a, a3 + k), column)), _splat(weights, w3 + k))
            else:
                for k in range(first, end):
                    column = _load(tile, panel + k * LANES)
                    s0 = _add_product(s0, _gap(_splat(a, a0 + k), column), _splat(weights, w0 + k))
                    s1 = _add_product(s1, _gap(_splat(a, a1 + k), column), _splat(weights, w1 + k))
                    s2 = _add_product(s2, _gap(_splat(a, a2 + k), column), _splat(weights, w2 + k))
                    s3 = _add_product(s3, _gap(_splat(a, a3 + k), column), _splat(weights, w3 + k))
            k = end
        if stop - j >= LANES:
            _store(out, places[0] + j, s0)
            _store(out, places[1] + j, s1)
            _store(out, places[2] + j, s2)
            _store(out, places[3] + j, s3)
        else:
            for lane in range(stop - j):
                out[places[0] + j + lane], out[places[1] + j + lane] = _lane(s0, lane), _lane(s1, lane)
                out[places[2] + j + lane], out[places[3] + j + lane] = _lane(s2, lane), _lane(s3, lane)


@kernel(MATRIX, INDICES, MATRIX, INDICES, reads(np.bool_), MATRIX, INDICES, writes(np.float32), np.int64)
def weighted_distances(
    a: Singles,
    a_rows: Indices,
    b: Singles,
    b_rows: Indices,
    guarded: Flags,
    weights: Singles,
    owners: Indices,
    out: Singles,
    stride: int,
) -> None:
    """out[i · stride + j] = Σ_k weights[owners[i], k] · d_k(a[a_rows[i]], b[b_rows[j]])

    Each sum runs over k in order, so a pair's distance does not depend on what is measured beside it.
    """
    width, span, last = a.shape[1], weights.shape[1], len(a_rows) - 1
    step = LANES * min(max(_TILE // (LANES * max(width, 1)), 1), 16, len(b_rows) // LANES + 1)
    tile = _aligned(step * width)
    span_ends = np.full(width, width)
    for k in range(width - 2, -1, -1):
        span_ends[k] = span_ends[k + 1] if guarded[k] == guarded[k + 1] else k + 1
    for start in range(0, len(b_rows), step):
        stop = min(start + step, len(b_rows))
        _transpose(b, b_rows, start, stop, tile)
        for i0 in range(0, last + 1, 4):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            rows = a_rows[i0] * width, a_rows[i1] * width, a_rows[i2] * width, a_rows[i3] * width
            w0, w1, w2, w3 = owners[i0] * span, owners[i1] * span, owners[i2] * span, owners[i3] * span
            places = i0 * stride, i1 * stride, i2 * stride, i3 * stride
            # Compiled twice: rows that share their weights load each once.
            if w0 == w1 == w2 == w3:
                _four_rows(a, rows, weights, (w0, w0, w0, w0), tile, start, stop, guarded, span_ends, out, places)
            else:
                _four_rows(a, rows, weights, (w0, w1, w2, w3), tile, start, stop, guarded, span_ends, out, places)


@kernel(MATRIX, reads(np.bool_), MATRIX)
def square_distances(values: Singles, guarded: Flags, weights: Singles) -> Singles:
    """`weighted_distances` between all the rows, under weights[0]. One triangle is measured, and mirrored."""
    count = len(values)
    out, everyone, owners = np.empty((count, count), np.float32), np.arange(count), np.zeros(count, np.int64)
    cells = out.reshape(-1)
    for start in range(0, count, 2 * LANES):
        stop = min(start + 2 * LANES, count)
        above, beside = everyone[:stop], everyone[start:stop]
        weighted_distances(values, above, values, beside, guarded, weights, owners, cells[start:], count)
        for j in range(start, stop):
            for i in range(start):
                out[j, i] = out[i, j]
    return out


@kernel(MATRIX, reads(np.bool_), MATRIX)
def pair_weighted_sums(values: Singles, guarded: Flags, pairs: Singles) -> Floats:
    """out[k] = Σ_{i<j} pairs[i, j] · d_k(values[i], values[j]). Only the upper triangle of `pairs` is read."""
    count, width = values.shape
    totals, sums = np.zeros(width), _aligned(width * LANES)
    tile, factors = _aligned(width * LANES), np.empty(4 * LANES, np.float32)
    everyone = np.arange(count)
    for start in range(0, count, LANES):
        stop = min(start + LANES, count)
        _transpose(values, everyone, start, stop, tile)
        sums[:] = 0
        for i in range(0, stop, 4):
            a0, a1 = i * width, min(i + 1, count - 1) * width
            a2, a3 = min(i + 2, count - 1) * width, min(i + 3, count - 1) * width
            if i + 4 <= start and stop - start == LANES:
                f0, f1 = _load(pairs, i * count + start), _load(pairs, (i + 1) * count + start)
                f2, f3 = _load(pairs, (i + 2) * count + start), _load(pairs, (i + 3) * count + start)
            else:
                for lane in range(4 * LANES):
                    row, column = i + lane // LANES, start + lane % LANES
                    factors[lane] = pairs[row, column] if row < column < count else 0
                f0, f1 = _load(factors, 0), _load(factors, LANES)
                f2, f3 = _load(factors, 2 * LANES), _load(factors, 3 * LANES)
            for k in range(width):
                others = _load(tile, k * LANES)
                g0, g1 = _gap(_splat(values, a0 + k), others), _gap(_splat(values, a1 + k), others)
                g2, g3 = _gap(_splat(values, a2 + k), others), _gap(_splat(values, a3 + k), others)
                if guarded[k]:
                    g0, g1, g2, g3 = _guard(g0), _guard(g1), _guard(g2), _guard(g3)
                total = _add_product(_add_product(_load(sums, k * LANES), g0, f0), g1, f1)
                _store(sums, k * LANES, _add_product(_add_product(total, g2, f2), g3, f3))
        for k in range(width):
            for lane in range(LANES):
                totals[k] += sums[k * LANES + lane]
    return totals


@kernel(MATRIX, MATRIX, MATRIX)
def factored_sums(anchors: Singles, others: Singles, factors: Singles) -> Singles:
    """out[i, k] = Σ_j factors[i, j] · d_k(anchors[i], others[j]). The columns' number is a multiple of `LANES`."""
    out, (count, width) = np.empty(anchors.shape, np.float32), others.shape
    for i in range(0, len(anchors), 2):
        n = min(i + 1, len(anchors) - 1)
        for k in range(0, width, LANES):
            a0, a1, s0, s1 = _load(anchors, i * width + k), _load(anchors, n * width + k), _zeros(), _zeros()
            for j in range(count):
                other = _load(others, j * width + k)
                s0 = _add_rounded(s0, _guard(_gap(a0, other)), _splat(factors, i * count + j))
                s1 = _add_rounded(s1, _guard(_gap(a1, other)), _splat(factors, n * count + j))
            _store(out, i * width + k, s0)
            _store(out, n * width + k, s1)
    return out


@callee(inline="always")
def _distance(x: np.float32, y: np.float32) -> np.float32:
    gap = abs(x - y)
    return np.float32(0.5) if gap > np.float32(MISSING_GAP) else min(gap, np.float32(1))


@kernel(MATRIX, INDICES, MATRIX, INDICES, writes(np.float32, 2))
def paired_distances(a: Singles, a_rows: Indices, b: Singles, b_rows: Indices, out: Singles) -> None:
    """out[p, k] = d_k(a[a_rows[p]], b[b_rows[p]])

    >>> rows, out = np.array([[0, 0, 0], [0.25, 3, 1e30]], np.float32), np.empty((1, 3), np.float32)
    >>> paired_distances(rows, np.array([0]), rows, np.array([1]), out)
    >>> out.tolist()  # A gap, one that is clipped, and a missing value.
    [[0.25, 1.0, 0.5]]
    """
    for p in range(len(a_rows)):
        x, y, parts = a[a_rows[p]], b[b_rows[p]], out[p]
        for k in range(len(x)):
            parts[k] = _distance(x[k], y[k])


@kernel(writes(np.float64, 2), INDICES, MATRIX)
def add_rows(totals: Floats, targets: Indices, values: Singles) -> None:
    """totals[targets[p]] += values[p]"""
    for p in range(len(targets)):
        total, row = totals[targets[p]], values[p]
        for k in range(len(row)):
            total[k] += row[k]


@kernel(MATRIX, INDICES, INDICES, reads(np.bool_), MATRIX)
def distances_within(values: Singles, members: Indices, offsets: Indices, guarded: Flags, weights: Singles) -> Floats:
    """Each member's summed distance to its group g, which is members[offsets[g]:offsets[g + 1]], under weights[g]."""
    totals = np.zeros(len(members))
    for g in range(len(offsets) - 1):
        group = members[offsets[g] : offsets[g + 1]]
        size = len(group)
        if size:
            out = np.empty(size * size, np.float32)
            weighted_distances(values, group, values, group, guarded, weights, np.full(size, g), out, size)
            for i in range(size):
                for j in range(size):
                    totals[offsets[g] + j] += out[i * size + j]
    return totals


@kernel(MATRIX, INDICES, INDICES, INDICES)
def summed_distances(values: Singles, centres: Indices, members: Indices, offsets: Indices) -> Floats:
    """out[g, k] = Σ d_k(values[centres[g]], member), over members[offsets[g]:offsets[g + 1]]."""
    out = np.zeros((len(centres), values.shape[1]))
    for g in range(len(centres)):
        x, total = values[centres[g]], out[g]
        for member in members[offsets[g] : offsets[g + 1]]:
            y = values[member]
            for k in range(len(x)):
                total[k] += _distance(x[k], y[k])
    return out
