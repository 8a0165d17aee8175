"""LFW: each prototype weighs most the attributes on which its region stays close to it."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, offsets_of, sample
from kinwise.engine.encoder import Encoder
from kinwise.engine.groups import Groups, group_sums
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

    def weigh(self, weights: Singles, rows: Rows, sites: Indices, regions: Groups, z: float) -> Singles:
        """w_k += z · (t_k − w_k) for each prototype. Where no member gives a d_k, the weight stays.

        Paper: t_k = 1 / m_k, with m_k the region's mean d_k. Otherwise m_k = (Σ d_k + 5 g_k) / (members + 5), and
        each node's t is scaled to a mean of 1: the paper's weights explode on a small region, and make a tight
        region's prototype look far from everything.
        """
        sums, members = group_sums(self.encoder, rows, sites, regions, weights)
        if self.usual is None:
            targets = 1 / np.maximum(sums / np.maximum(members, 1), _FLOOR)
        else:
            targets = 1 / np.maximum((sums + _PRIOR_MEMBERS * self.usual) / (members + _PRIOR_MEMBERS), _FLOOR)
            for node in (node for node in self.encoder.walk() if node.width):
                targets[:, node.span] /= targets[:, node.span].mean(axis=1, keepdims=True)
        return np.where(members > 0, weights + z * (targets * self.given - weights), weights).astype(np.float32)


def learn_weigher(encoder: Encoder, rows: Rows, given: Singles, rng: np.random.Generator) -> Weigher:
    if encoder.recipe.paper:
        return Weigher(encoder, given, None)
    everyone = np.arange(len(rows))
    anchors = sample(everyone, _ANCHORS, rng)
    others = [np.setdiff1d(sample(everyone, _OTHERS, rng), anchor) for anchor in anchors]
    groups = Groups(np.concatenate(others), offsets_of(list(map(len, others))))
    sums, covered = group_sums(encoder, rows, anchors, groups, np.tile(given, (len(anchors), 1)))
    return Weigher(encoder, given, sums.sum(axis=0) / np.maximum(covered.sum(axis=0), 1))
