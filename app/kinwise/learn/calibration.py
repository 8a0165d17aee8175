"""From scores to probabilities, learnt on scores that are out of sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.deferred import Deferred

optimize = Deferred("scipy.optimize")

# The precision of the prior that holds the standardised slope near 1 and the biases near 0. It decides only where
# there are a handful of examples or the classes separate fully.
_PRIOR = 0.1
# The precision for a slope that is known to within about a sixth. A few confident errors then cannot swing it.
_EXPECTED_SLOPE = 40.0
# The precision for the biases of many classes whose scores are log odds already. Each has few doubtful examples.
_EXPECTED_BIASES = 10.0
# Without a signal, leave-one-out scores lean the wrong way. A negative slope would learn from that.
_FLATTEST = 1e-3
# Steps of iterative proportional fitting. It is slow only where the classes separate, and biases then hardly matter.
_PROPORTIONAL_STEPS = 10


@dataclass(frozen=True)
class Estimates:
    """`values` is (examples, classes) probabilities, or (examples, 1) numbers with an (examples, 2) `interval`."""

    values: Floats
    interval: Floats | None = None

    def take(self, positions: Indices) -> "Estimates":
        return Estimates(self.values[positions], None if self.interval is None else self.interval[positions])


def joined(parts: Sequence[Estimates]) -> Estimates:
    """The parts' examples, end to end."""
    intervals = [part.interval for part in parts if part.interval is not None]
    return Estimates(np.concatenate([part.values for part in parts]), np.concatenate(intervals) if intervals else None)


@dataclass(frozen=True)
class Softmax:
    """p_c ∝ exp(slope · score_c + bias_c). For two classes, this is Platt's scaling."""

    slope: float
    biases: Floats

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(self.slope * scores + self.biases, axis=1)

    def with_shares(self, scores: Floats, shares: Floats) -> "Softmax":
        """The same slope, with the biases at which the mean probabilities of these scores are the classes' `shares`."""
        biases = self.biases
        for _ in range(_PROPORTIONAL_STEPS):
            said = softmax(self.slope * scores + biases, axis=1).mean(axis=0)
            biases = biases + np.log((shares + 1e-9) / (said + 1e-9))
        return Softmax(self.slope, biases)

    def losses(self, scores: Floats, labels: Indices) -> Floats:
        """Each example's log loss."""
        return -log_softmax(self.slope * scores + self.biases, axis=1)[np.arange(len(labels)), labels]


def calibrate(scores: Floats, labels: Indices, expected_slope: float | None = None) -> Softmax:
    """The slope and biases with the least penalised log loss. Scores of a known scale have an `expected_slope`.

    >>> scores = np.eye(2)[[0] * 100]
    >>> calibrate(scores, labels=np.array([0] * 80 + [1] * 20)).probabilities(scores[:1]).round(2).tolist()
    [[0.8, 0.2]]
    """
    classes = scores.shape[1]
    centred = scores - scores.mean(axis=1, keepdims=True)
    unit = 1 / expected_slope if expected_slope else 2 * float(np.sqrt(np.mean(centred**2))) or 1.0
    x, counts = centred / unit, np.bincount(labels, minlength=classes)
    own = x[np.arange(len(labels)), labels].sum()
    firmness = _EXPECTED_BIASES if expected_slope and classes > 2 else _PRIOR
    prior = np.append(1.0, np.zeros(classes))
    precision = np.append(_EXPECTED_SLOPE if expected_slope else _PRIOR, np.full(classes, firmness))

    def objective(point: Floats) -> tuple[float, Floats]:
        # SciPy's `log_softmax` gives the same bits, but on a small table its checks take longer than all the rest.
        logs = point[0] * x + point[1:]
        logs -= logs.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        p, pull = np.exp(logs), precision * (point - prior)
        loss = pull @ (point - prior) / 2 - logs[np.arange(len(labels)), labels].sum()
        return loss, pull + np.append(np.vdot(p, x) - own, p.sum(axis=0) - counts)

    bounds = [(_FLATTEST, None), *[(None, None)] * classes]
    point = optimize.minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}).x
    return Softmax(float(point[0]) / unit, point[1:])
