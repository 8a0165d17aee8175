"""Numbers that stand for texts, the same on every machine and in every release: models store them."""

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.kernels import INDICES, kernel, reads


@kernel(reads(np.uint8), INDICES)
def hash_texts(data: NDArray[np.uint8], offsets: Indices) -> Floats:
    """FNV-1a of the bytes from each offset to the next, folded to the 52 bits that a double holds exactly."""
    out = np.empty(len(offsets) - 1)
    for i in range(len(out)):
        state = np.uint64(0xCBF29CE484222325)
        for byte in data[offsets[i] : offsets[i + 1]]:
            state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        out[i] = (state ^ (state >> np.uint64(52))) & np.uint64(2**52 - 1)
    return out
