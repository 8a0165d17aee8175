"""Numbers that stand for texts and rows. Models store a text's, so it is the same everywhere and in every release."""

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.kernels import FLOATS, INDICES, kernel, reads, writes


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


@kernel(FLOATS, writes(np.uint64))
def mix_into(values: Floats, hashes: NDArray[np.uint64]) -> None:
    """Mix each value into its row's hash, as MurmurHash3 finishes. The two zeros are one value, and so are all NaNs."""
    bits, shift = values.view(np.uint64), np.uint64(33)
    for i in range(len(values)):
        state = hashes[i] ^ (
            np.uint64(0) if values[i] == 0 else bits[i] if values[i] == values[i] else np.uint64(0x7FF8 << 48)
        )
        state = (state ^ (state >> shift)) * np.uint64(0xFF51AFD7ED558CCD)
        state = (state ^ (state >> shift)) * np.uint64(0xC4CEB9FE1A85EC53)
        hashes[i] = state ^ (state >> shift)
