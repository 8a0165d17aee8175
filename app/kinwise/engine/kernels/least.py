"""The nearest row of each set."""

import numpy as np

from kinwise.engine.arrays import Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, kernel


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
