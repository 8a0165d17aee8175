"""The weights that prototypes learn by descent: w_ik = base_ik · exp(level + shared_k + own_i + local_ik).

Each of the four logs has a Gaussian prior at 0. So what all prototypes agree on is learnt from all the examples, and
a prototype departs from it only as far as its own members bear out.
"""

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Singles

_PACE = 0.2  # About how far a log moves in one step, at z = 1. The level moves half as far, at any z.
_LOCAL, _SHARED = 3.0, 30.0  # The precision of the priors of one prototype's logs, and of those that all share.
_MOMENTUM, _MEMORY = 0.8, 0.95  # What Adam keeps of its mean gradient, and of its mean square.
_NOISE = 0.1  # A gradient well under this hardly moves a weight.
_LOGS = (-12, 6)  # The bounds of the sum of the logs.
_TIGHTNESS = 0.75  # The power by which a region's tightness raises a weight. The paper's is 1.
_TIGHTEST = 0.05  # So that one attribute on which a region agrees does not take all weight.


class PrototypeWeights:
    """`values` has a row for each prototype. `usual` is always each one's mean d_k to all the examples."""

    def __init__(self, start: Singles, z: float) -> None:
        self._start, self._base, self._z, self._steps = start, start.astype(np.float64), z, 0
        # Row 0 is shared by all prototypes, and column 0 by all attributes.
        self._logs, self._mean, self._square = np.zeros((3, len(start) + 1, start.shape[1] + 1))
        self._update()

    def tighten(self, sums: Singles, members: Floats, usual: Singles) -> None:
        """The paper's idea, as a start: an attribute counts more where a prototype's members stay close to it.

        `sums` has Σ d_k over each one's other `members`. One more member, at the usual distance, steadies them.
        """
        usual = usual + np.float32(1e-3)
        tightness = (sums / usual + 1) / (members[:, None] + 1)
        self._base = _matching(self._start * np.maximum(tightness, _TIGHTEST) ** -_TIGHTNESS, self._start, usual)
        self._update()

    def narrow(self, allowed: Flags, usual: Singles, count: int) -> None:
        """Each keeps for good the `count` allowed attributes that make most of its usual distance, which stays."""
        stakes = self.values * usual * allowed
        kept = (stakes > 0) & (np.argsort(np.argsort(-stakes, axis=1, kind="stable"), axis=1) < count)
        # With no weight left, a prototype would be at 0 from everything.
        kept[~kept.any(axis=1)] = True
        self._base = _matching(self._base * kept, self._base, usual * self._factors())
        self._update()

    def step(self, slopes: Singles, pace: float) -> None:
        """One of Adam's steps, from the loss's slope by each weight."""
        gradient = np.empty_like(self._logs)
        gradient[1:, 1:] = slopes * self.values
        gradient[0, 1:] = gradient[1:, 1:].sum(axis=0)
        gradient[:, 0] = gradient[:, 1:].sum(axis=1)
        gradient[0] += _SHARED * self._logs[0]
        gradient[1:] += _LOCAL * self._logs[1:]
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._square += (1 - _MEMORY) * (gradient**2 - self._square)
        mean, square = self._mean / (1 - _MOMENTUM**self._steps), self._square / (1 - _MEMORY**self._steps)
        paces = np.full(mean.shape, self._z)
        paces[0, 0] = 0.5
        self._logs -= _PACE * pace * paces * mean / (np.sqrt(square) + _NOISE)
        self._update()

    def keep(self, alive: Flags) -> None:
        rows = np.append(True, alive)
        self._logs, self._mean, self._square = self._logs[rows], self._mean[rows], self._square[rows]
        self._start, self._base = self._start[alive], self._base[alive]
        self._update()

    def _factors(self) -> Floats:
        logs = self._logs
        return np.exp(np.clip(logs[0, 0] + logs[:1, 1:] + logs[1:, :1] + logs[1:, 1:], *_LOGS))

    def _update(self) -> None:
        self.values: Singles = (self._base * self._factors()).astype(np.float32)


def _matching(weights: np.ndarray, others: np.ndarray, gaps: np.ndarray) -> Floats:
    """The weights, with each row scaled so that its Σ w_k · gap_k is that of the others."""
    have, wanted = ((each * gaps).sum(axis=1, keepdims=True, dtype=np.float64) for each in (weights, others))
    return weights * np.divide(wanted, have, out=np.ones_like(have), where=have > 0)
