"""How much each attribute moves a network's output, from the typical example to another."""

import numpy as np

from kinwise.engine.arrays import Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, MISSING_GAP, SINGLES, kernel, reads, writes
from kinwise.engine.kernels.trees import Leaves


@kernel(reads(np.int32, 2), INDICES, INDICES, INDICES, MATRIX, MATRIX, writes(np.float64, 2))
def add_turns(
    leaves: Leaves,
    turns: Indices,
    parents: Indices,
    columns: Indices,
    gains: Singles,
    directions: Singles,
    out: np.ndarray,
) -> None:
    """Add the `gains` of each turn on the way to a row's leaves, along its direction, to the attribute that turned it.

    turns[n] is the last node on the way to node n that the typical example would not have gone on to, or −1.
    """
    for tree in range(len(leaves)):
        for i in range(leaves.shape[1]):
            turn = turns[leaves[tree, i]]
            while turn >= 0:
                gain, parent = 0.0, parents[turn]
                for k in range(gains.shape[1]):
                    gain += directions[i, k] * gains[turn, k]
                out[i, columns[parent]] += gain
                turn = turns[parent]


@kernel(MATRIX, MATRIX, SINGLES, MATRIX, MATRIX)
def weighted_changes(values: Singles, anchors: Singles, weights: Singles, usual: Singles, factors: Singles) -> Singles:
    """out[i, k] = Σ_j factors[i, j] · (weights[k] · d_k(values[i], anchors[j]) − usual[j, k])"""
    out = np.zeros(values.shape, np.float32)
    for i in range(len(values)):
        row, sums = values[i], out[i]
        for j in range(len(anchors)):
            anchor, before, factor = anchors[j], usual[j], factors[i, j]
            for k in range(len(row)):
                gap = abs(row[k] - anchor[k])
                gap = np.float32(0.5) if gap > np.float32(MISSING_GAP) else gap if gap < 1 else np.float32(1)
                sums[k] += factor * (weights[k] * gap - before[k])
    return out
