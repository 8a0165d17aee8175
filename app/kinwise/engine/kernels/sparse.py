"""Rows of sparse matrices: row r has the entries from offsets[r] to offsets[r + 1]."""

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles
from kinwise.engine.kernels import INDICES, SINGLES, kernel


@kernel(INDICES, SINGLES, np.int64)
def largest(offsets: Indices, values: Singles, k: int) -> Flags:
    """Flag the k largest positive values of each row. Of equal ones, the first."""
    out, heap = np.zeros(len(values), np.bool_), np.empty(k, np.float32)
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        heap[:] = 0
        for entry in range(start, stop):
            value, node = values[entry], 0
            if value <= heap[0]:
                continue
            while 2 * node + 1 < k:
                child = 2 * node + 1
                child += child + 1 < k and heap[child + 1] < heap[child]
                if heap[child] >= value:
                    break
                heap[node], node = heap[child], child
            heap[node] = value
        least, ties = heap[0], 0
        for value in heap:
            ties += value == least and least > 0
        for entry in range(start, stop):
            if values[entry] > least:
                out[entry] = True
            elif values[entry] == least and ties:
                out[entry], ties = True, ties - 1
    return out


@kernel(INDICES, INDICES, SINGLES, INDICES, INDICES, np.int64)
def values_at(
    offsets: Indices, columns: Indices, values: Singles, asked_offsets: Indices, asked: Indices, width: int
) -> Singles:
    """M[r, c] for the columns c that are `asked` of each row r."""
    out, line = np.empty(len(asked), np.float32), np.zeros(width, np.float32)
    for row in range(len(offsets) - 1):
        for entry in range(offsets[row], offsets[row + 1]):
            line[columns[entry]] = values[entry]
        for entry in range(asked_offsets[row], asked_offsets[row + 1]):
            out[entry] = line[asked[entry]]
        for entry in range(offsets[row], offsets[row + 1]):
            line[columns[entry]] = 0
    return out
