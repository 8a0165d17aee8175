"""Keeping the nearest few of many."""

from numba import types

from kinwise.engine.arrays import Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, kernel, writes


@kernel(MATRIX, types.int64, INDICES, writes(types.float32, 2), writes(types.int64, 2))
def keep_nearest(block: Singles, first: int, skipped: Indices, distances: Singles, anchors: Indices) -> None:
    """Merge a block of (anchors from `first` on, others) distances into each other's sorted (others, k) nearest.

    Other j passes over anchor skipped[j]. Of two at the same distance, the earlier anchor stays ahead.
    """
    last = distances.shape[1] - 1
    farthest = distances[:, last].copy()
    for i in range(len(block)):
        row = block[i]
        for j in range(len(row)):
            if row[j] < farthest[j] and skipped[j] != first + i:
                place = last
                while place > 0 and distances[j, place - 1] > row[j]:
                    distances[j, place], anchors[j, place] = distances[j, place - 1], anchors[j, place - 1]
                    place -= 1
                distances[j, place], anchors[j, place] = row[j], first + i
                farthest[j] = distances[j, last]
