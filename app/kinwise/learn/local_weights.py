"""LFW: each prototype weighs most the attributes on which its region stays close to it."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, sample
from kinwise.engine.distance import Side
from kinwise.engine.encoder import Encoder
from kinwise.engine.pairs import mean_distances
from kinwise.engine.rows import Rows

_FLOOR = 1e-3
# A region's mean distances are pulled towards those of all training pairs as if by this many more members.
_PRIOR_MEMBERS = 5
# The mean over training pairs is taken from this many examples to each of this many others.
_ANCHORS, _OTHERS = 32, 64


@dataclass(frozen=True)
class Weigher:
    """`usual` is g_k, each attribute's mean distance over training pairs; None gives the paper's form.

    Learnt weights multiply the `given` ones.
    """

    encoder: Encoder
    given: Singles
    usual: Floats | None

    def update(self, weights: Singles, sums: Floats, members: Floats, z: float) -> Singles:
        """w_k += z · (t_k − w_k), from the sums of d_k over `members[k]` members. With none, the weight stays.

        Paper: t_k = 1 / m_k, with m_k the mean of d_k. Otherwise m_k = (Σ d_k + 5 g_k) / (members + 5), and each
        node's t is scaled to a mean of 1: the paper's weights explode on a small region, and make a tight
        region's prototype look far from everything.
        """
        if self.usual is None:
            targets = 1 / np.maximum(sums / np.maximum(members, 1), _FLOOR)
        else:
            targets = 1 / np.maximum((sums + _PRIOR_MEMBERS * self.usual) / (members + _PRIOR_MEMBERS), _FLOOR)
            for node in self.encoder.walk():
                targets[node.span] *= node.width / (targets[node.span].sum() or 1)
        return np.where(members > 0, weights + z * (targets * self.given - weights), weights).astype(np.float32)

    def weigh(self, weights: Singles, rows: Rows, site: int, region: Indices, z: float) -> Singles:
        """One update of the weights of the prototype at `site`."""
        prototype = Side(rows, np.full(len(region), site))
        return self.update(weights, *mean_distances(self.encoder, prototype, Side(rows, region), weights), z)


def learn_weigher(encoder: Encoder, rows: Rows, given: Singles, rng: np.random.Generator) -> Weigher:
    if encoder.recipe.paper:
        return Weigher(encoder, given, None)
    everyone = np.arange(len(rows))
    sums, covered = np.zeros(len(given)), np.zeros(len(given))
    for anchor in sample(everyone, _ANCHORS, rng):
        others = sample(everyone, _OTHERS, rng)
        others = others[others != anchor]
        found = mean_distances(encoder, Side(rows, np.full(len(others), anchor)), Side(rows, others), given)
        sums, covered = sums + found[0], covered + found[1]
    return Weigher(encoder, given, sums / np.maximum(covered, 1))
