"""Which combinations of two columns' values occur in which sets."""

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.kernels import INDICES, kernel, reads


@kernel(INDICES, INDICES, INDICES, reads(np.float64, 2), np.int64)
def sum_by_cell(first: Indices, second: Indices, offsets: Indices, values: Floats, bins: int) -> Floats:
    """out[first · bins + second] sums values[s] over the sets s that have a row in that cell."""
    out, seen_in = np.zeros((bins * bins, values.shape[1])), np.full(bins * bins, -1)
    for s in range(len(offsets) - 1):
        for row in range(offsets[s], offsets[s + 1]):
            cell = first[row] * bins + second[row]
            if seen_in[cell] != s:
                seen_in[cell] = s
                for column in range(values.shape[1]):
                    out[cell, column] += values[s, column]
    return out
