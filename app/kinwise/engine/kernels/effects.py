"""How much each attribute moves a network's output, from the typical example to another."""

import numpy as np

from kinwise.engine.arrays import Indices, Singles
from kinwise.engine.kernels import INDICES, MATRIX, MISSING_GAP, SINGLES, callee, kernel, reads, writes
from kinwise.engine.kernels.trees import Leaves

_TOGETHER = 8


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


@callee(fastmath={"reassoc", "contract"})
def _weighted_change(
    value: np.float32, anchors: Singles, weight: np.float32, usual: Singles, factors: Singles
) -> np.float32:
    total = np.float32(0)
    for j in range(len(anchors)):
        gap = abs(value - anchors[j])
        most = np.float32(0.5) if gap > np.float32(MISSING_GAP) else np.float32(1)
        total += factors[j] * (weight * (gap if gap < most else most) - usual[j])
    return total


@kernel(MATRIX, MATRIX, SINGLES, MATRIX, MATRIX)
def weighted_changes(values: Singles, anchors: Singles, weights: Singles, usual: Singles, factors: Singles) -> Singles:
    """out[i, k] = Σ_j factors[i, j] · (weights[k] · d_k(values[i, k], anchors[k, j]) − usual[k, j])"""
    out = np.empty(values.shape, np.float32)
    # A few rows share each column of the anchors while it is in the first-level cache.
    for start in range(0, len(values), _TOGETHER):
        for k in range(values.shape[1]):
            for i in range(start, min(start + _TOGETHER, len(values))):
                out[i, k] = _weighted_change(values[i, k], anchors[k], weights[k], usual[k], factors[i])
    return out
