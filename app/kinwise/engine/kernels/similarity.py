"""SNN's similarity between the flat columns of encoded rows."""

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.kernels import FLOATS, INDICES, MATRIX, MISSING_GAP, callee, kernel, reads, writes

LINEAR, CURVED, EQUAL, TABLE = range(4)
_TILE = 256  # Rows that are transposed at once, so that the inner loops read one column of them from the cache.


@callee(inline="always")
def _entry(position: float, size: int) -> int:
    """A table's entry at this position, or its last for any other number, so that no value reads outside it."""
    return int(position) if 0 <= position < size else size - 1


@kernel(
    *(MATRIX, INDICES, MATRIX, INDICES, INDICES, reads(np.float64, 2), reads(np.float32), INDICES, FLOATS),
    writes(np.float32, 3),
)
def add_similarities(
    a: Singles,
    a_rows: Indices,
    b: Singles,
    b_rows: Indices,
    forms: Indices,
    constants: Floats,
    tables: Singles,
    table_starts: Indices,
    weights: Floats,
    out: Singles,
) -> None:
    """out[0, i, j] += Σ_k weights[k] · n(s_k / mean_k), with n(x) = x^a / (x^a + 1), and ½ for a missing value.

    If `out` has a plane for each column, each term goes to its own.
    `constants[k]` is (mean, a, α, β, period, size), and `forms[k]` says how column k gives s:

        LINEAR  1 − z, with z = min(|x − y|, 1), where a = 2
        CURVED  (1 − z^β)^α; with a period, z is the shorter way round over half the period
        EQUAL   0, or if x = y the entry of its table at x: already squashed, and the last one for unseen values
        TABLE   the entry at (x, y) of a table of size × size, already squashed; the period holds a code's scale
    """
    zero, half, one, far = np.float32(0), np.float32(0.5), np.float32(1), np.float32(MISSING_GAP)
    tile = np.empty((a.shape[1], _TILE), np.float32)
    for start in range(0, len(b_rows), _TILE):
        count = min(_TILE, len(b_rows) - start)
        for j in range(count):
            for k in range(a.shape[1]):
                tile[k, j] = b[b_rows[start + j], k]
        for i in range(len(a_rows)):
            for k in range(a.shape[1]):
                total = out[k if len(out) > 1 else 0, i, start : start + count]
                x, column, weight = a[a_rows[i], k], tile[k], np.float32(weights[k])
                mean, size = constants[k, 0], int(constants[k, 5])
                if weight == 0:
                    continue
                if x > far:
                    for j in range(count):
                        total[j] += weight * half
                elif forms[k] == LINEAR:
                    squared_mean = np.float32(mean * mean)
                    for j in range(count):
                        s = max(one - abs(x - column[j]), zero)
                        total[j] += weight * (half if column[j] > far else s * s / (s * s + squared_mean))
                elif forms[k] == EQUAL:
                    same = tables[table_starts[k] + _entry(x, size)]
                    for j in range(count):
                        total[j] += weight * (half if column[j] > far else same if column[j] == x else zero)
                elif forms[k] == TABLE:
                    scale = constants[k, 4]
                    own = _entry(x * scale + 0.5, size)
                    row = tables[table_starts[k] + size * own :]
                    for j in range(count):
                        other = _entry(column[j] * scale + 0.5, size)
                        # Two different unseen values share the last entry, but are not alike.
                        entry = zero if other == own and column[j] != x else row[other]
                        total[j] += weight * (half if column[j] > far else entry)
                else:
                    power, alpha, beta, period = constants[k, 1], constants[k, 2], constants[k, 3], constants[k, 4]
                    for j in range(count):
                        z = abs(np.float64(x) - column[j])
                        if period > 0:
                            z = 1 - abs(2 * (z % period) / period - 1)
                        ratio = ((1 - min(z, 1.0) ** beta) ** alpha / mean) ** power
                        total[j] += weight * (half if column[j] > far else np.float32(ratio / (ratio + 1)))
