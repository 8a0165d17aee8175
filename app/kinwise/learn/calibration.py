"""From scores to probabilities or intervals, learnt on scores that are out of sample."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from kinwise.engine.arrays import Floats, Indices

COVERAGE = 0.9
# The precision of the prior that holds the standardised slope near 1 and the biases near 0. It decides only where
# there are a handful of examples or the classes separate fully.
_PRIOR = 0.1
# The precision for a slope that is known to within about a sixth. A few surprises then cannot swing it.
_EXPECTED_SLOPE = 40.0
_FLATTEST = 1e-3


@dataclass(frozen=True)
class Estimates:
    """`values` is (examples, classes) probabilities, or (examples, 1) numbers with an (examples, 2) `interval`."""

    values: Floats
    interval: Floats | None = None

    def take(self, positions: Indices) -> "Estimates":
        return Estimates(self.values[positions], None if self.interval is None else self.interval[positions])


@dataclass(frozen=True)
class Softmax:
    """p_c ∝ exp(slope · score_c + bias_c). For two classes, this is Platt's scaling."""

    slope: float
    biases: Floats

    def apply(self, scores: Floats) -> Estimates:
        return Estimates(np.exp(log_softmax(self.slope * scores + self.biases, axis=1)))

    def loss(self, scores: Floats, targets: Floats) -> float:
        logs = log_softmax(self.slope * scores + self.biases, axis=1)
        return float(-logs[np.arange(len(targets)), targets.astype(np.int64)].mean())


@dataclass(frozen=True)
class Conformal:
    """An estimate ± the error that 90 % of the out-of-sample estimates stayed within."""

    radius: float

    def apply(self, scores: Floats) -> Estimates:
        return Estimates(scores, scores + np.array([-self.radius, self.radius]))

    def loss(self, scores: Floats, targets: Floats) -> float:
        return float(np.mean((scores[:, 0] - targets) ** 2))


@dataclass(frozen=True)
class Uncalibrated:
    """The scores as they are. With no target, there is nothing to calibrate them on."""

    def apply(self, scores: Floats) -> Estimates:
        return Estimates(scores)


Head = Softmax | Conformal


def calibrate(scores: Floats, targets: Floats, classes: int, slope: float | None = None) -> Head:
    """`slope` is the one to expect, if the scores have a known scale."""
    if classes:
        return _fit_softmax(scores, targets.astype(np.int64), slope)
    errors = np.sort(np.abs(scores[:, 0] - targets))
    return Conformal(float(errors[min(int(np.ceil(COVERAGE * (len(errors) + 1))), len(errors)) - 1]))


def _fit_softmax(scores: Floats, labels: Indices, expected: float | None) -> Softmax:
    """Newton's method on the penalised log loss, which is convex in (slope, biases)."""
    count, classes = scores.shape
    centred = scores - scores.mean(axis=1, keepdims=True)
    unit = 1 / expected if expected else 2 * float(np.sqrt(np.mean(centred**2))) or 1.0
    x, y = centred / unit, (labels[:, None] == np.arange(classes)).astype(np.float64)
    prior = np.append(1.0, np.zeros(classes))
    precision = np.append(_EXPECTED_SLOPE if expected else _PRIOR, np.full(classes, _PRIOR))

    def evaluate(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(point[0] * x + point[1:], axis=1)
        return float(precision @ (point - prior) ** 2 / 2 - np.sum(logs * y)), np.exp(logs)

    def descend(point: Floats, free: slice) -> Floats:
        loss, p = evaluate(point)
        for _ in range(50):
            spread = x - (p * x).sum(axis=1, keepdims=True)
            gradient = np.append(np.sum((p - y) * x), (p - y).sum(axis=0)) + precision * (point - prior)
            hessian = np.diag(precision)
            hessian[0, 0] += np.sum(p * spread**2)
            hessian[0, 1:] = hessian[1:, 0] = (p * spread).sum(axis=0)
            hessian[1:, 1:] += np.diag(p.sum(axis=0)) - p.T @ p
            step = np.zeros(classes + 1)
            step[free] = np.linalg.solve(hessian[free, free], gradient[free])
            while (trial := evaluate(point - step))[0] > loss and np.abs(step).max() > 1e-9:
                step /= 2
            point, gain, (loss, p) = point - step, loss - trial[0], trial
            if gain < 1e-8 * count:
                break
        return point

    point = descend(prior, slice(None))
    if point[0] < _FLATTEST:
        # Without a signal, leave-one-out scores lean the wrong way. Turning them round would learn from that.
        point = descend(np.append(_FLATTEST, point[1:]), slice(1, None))
    return Softmax(float(point[0]) / unit, point[1:])
