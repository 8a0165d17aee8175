"""LFW: each prototype weighs most the attributes on which its region stays close to it."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.measures.groups import Groups, group_sums

_FLOOR = 1e-3  # The least mean distance in a divisor, so that a weight stays finite.
# A few members often agree on a discrete attribute by chance. So a region gains this many members at the usual
# distance, times the share of pairs that tie.
_TIE_MEMBERS = 10
# The log of a region's tightness is pulled towards 0 as if by this many more members. Pulling the distance itself
# would swamp a narrow range, which is what the weights are there to find.
_PRIOR_MEMBERS = 2
_TIGHTEST = 0.01  # The least tightness, so that one attribute on which a region agrees does not take all weight.
_PAIRS = 1024  # The random pairs that give the usual distances, each to within a few per cent.


@dataclass(frozen=True)
class Usual:
    """Over pairs of training examples, each attribute's mean distance g_k, and the share τ_k of pairs at 0."""

    distances: Floats
    ties: Floats


@dataclass(frozen=True)
class Weigher:
    """Moves prototypes' weights, which multiply the `given` ones. Without `usual`, it is the paper's form."""

    encoder: Encoder
    given: Singles
    usual: Usual | None

    def weigh(self, weights: Singles, rows: Rows, sites: Indices, regions: Groups, z: float) -> Singles:
        """w_k += z · (t_k − w_k) for each prototype. Where no member gives a d_k, the weight stays.

        Paper: t_k = 1 / m_k, with m_k the region's mean d_k.
        """
        sums, members = group_sums(self.encoder, rows, sites, regions, weights)
        if self.usual is None:
            targets = 1 / np.maximum(sums / np.maximum(members, 1), _FLOOR)
        else:
            targets = self._steadied(sums, members, self.usual)
        return np.where(members > 0, weights + z * (targets * self.given - weights), weights).astype(np.float32)

    def _steadied(self, sums: Floats, members: Floats, usual: Usual) -> Floats:
        """t_k ∝ 1 / (g_k · r_k^(n / (n + 2))), where r_k = (Σ d_k / g_k + 10 τ_k) / (n + 10 τ_k) over n members.

        Each node's Σ t_k · g_k is held at Σ g_k, so all prototypes are equally far from a usual example. The paper's
        weights explode on a small region, and make a tight region's prototype look far from everything.
        """
        scale, extra = np.maximum(usual.distances, _FLOOR), _TIE_MEMBERS * usual.ties
        tightness = np.maximum((sums / scale + extra) / np.maximum(members + extra, 1), _TIGHTEST)
        targets = 1 / (scale * tightness ** (members / (members + _PRIOR_MEMBERS)))
        for span in (node.span for node in self.encoder.walk()):
            if total := usual.distances[span].sum():
                targets[:, span] *= total / (targets[:, span] @ usual.distances[span])[:, None]
        # An attribute that was never seen to vary has no scale to learn.
        return np.where(usual.distances > 0, targets, 1)


def learn_weigher(encoder: Encoder, rows: Rows, given: Singles, rng: np.random.Generator) -> Weigher:
    if encoder.recipe.paper:
        return Weigher(encoder, given, None)
    firsts = rng.integers(len(rows), size=min(_PAIRS, len(rows) ** 2))
    seconds = (firsts + rng.integers(1, max(len(rows), 2), size=len(firsts))) % len(rows)
    pairs = Groups(seconds, np.arange(len(firsts) + 1))
    gaps, covered = group_sums(encoder, rows, firsts, pairs, np.tile(given, (len(firsts), 1)))
    counts = np.maximum(covered.sum(axis=0), 1)
    ties = ((gaps == 0) & (covered > 0)).sum(axis=0)
    return Weigher(encoder, given, Usual(gaps.sum(axis=0) / counts, ties / counts))
