"""A linear model of a sparse matrix, for all outputs at once."""

import numpy as np

from kinwise.engine.arrays import Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, SINGLES, callee, kernel, writes


@callee(fastmath=True)
def _score(weights: Singles, columns: Indices, values: Singles, out: Singles) -> np.float32:
    """Put a row's scores into `out`, and return its squared length."""
    length, total = np.float32(0), np.float32(0)
    if len(out) == 1:
        for n in range(len(columns)):
            length += values[n] * values[n]
            total += values[n] * weights[np.uint64(columns[n]), 0]
        out[0] = total
        return length
    out[:] = 0
    whole = len(columns) // 4 * 4
    for n in range(0, whole, 4):
        a, b, c, d = weights[columns[n]], weights[columns[n + 1]], weights[columns[n + 2]], weights[columns[n + 3]]
        p, q, r, s = values[n], values[n + 1], values[n + 2], values[n + 3]
        length += p * p + q * q + r * r + s * s
        for k in range(len(out)):
            out[k] += p * a[k] + q * b[k] + r * c[k] + s * d[k]
    for n in range(whole, len(columns)):
        a, p = weights[columns[n]], values[n]
        length += p * p
        for k in range(len(out)):
            out[k] += p * a[k]
    return length


@kernel(INDICES, INDICES, SINGLES, INDICES, MATRIX, np.int64, np.float32)
def shrunken_means(
    offsets: Indices, columns: Indices, values: Singles, rows: Indices, targets: Singles, width: int, penalty: float
) -> Singles:
    """For each of `width` columns, Σ value · target / (Σ value + penalty) over these rows, which hold at most one."""
    sums, sizes = np.zeros((width, targets.shape[1]), np.float32), np.zeros(width, np.float32)
    for i in rows:
        if offsets[i] < offsets[i + 1]:
            column, value = np.uint64(columns[offsets[i]]), values[offsets[i]]
            sizes[column] += value
            for k in range(targets.shape[1]):
                sums[column, k] += value * targets[i, k]
    for j in range(width):
        for k in range(targets.shape[1]):
            sums[j, k] /= sizes[j] + penalty
    return sums


@kernel(
    INDICES,
    INDICES,
    SINGLES,
    INDICES,
    MATRIX,
    MATRIX,
    np.float32,
    writes(np.float32, 2),
    writes(np.float32, 2),
)
def descend(
    offsets: Indices,
    columns: Indices,
    values: Singles,
    order: Indices,
    targets: Singles,
    sides: Singles,
    penalty: float,
    duals: Singles,
    weights: Singles,
) -> None:
    """One pass of dual coordinate descent on Σ error² + penalty · Σ weight², over the rows in this `order`.

    Where `sides` is ±1, passing the target in that direction is no error. That makes it a support vector machine
    (Hsieh et al., ICML 2008).
    """
    scores, steps = np.empty(targets.shape[1], np.float32), np.empty(targets.shape[1], np.float32)
    for i in order:
        own, sizes = columns[offsets[i] : offsets[i + 1]], values[offsets[i] : offsets[i + 1]]
        pace = np.float32(1) / (_score(weights, own, sizes, scores) + penalty)
        for k in range(len(steps)):
            dual = duals[i, k] + (targets[i, k] - scores[k] - penalty * duals[i, k]) * pace
            dual = dual if dual * sides[i, k] >= 0 else np.float32(0)
            steps[k], duals[i, k] = dual - duals[i, k], dual
        # Of many classes, a row soon has few left to correct.
        is_sparse = len(steps) == 1 or 8 * np.count_nonzero(steps) < len(steps)
        for k in range(len(steps) if is_sparse else 0):
            step = steps[k]
            for n in range(len(own) if step else 0):
                weights[np.uint64(own[n]), k] += sizes[n] * step
        for n in range(0 if is_sparse else len(own)):
            column, size = np.uint64(own[n]), sizes[n]
            for k in range(len(steps)):
                weights[column, k] += size * steps[k]
