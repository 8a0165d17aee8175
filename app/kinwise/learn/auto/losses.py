"""What boosted trees minimise. Each loss reads scores with a column for each of its outputs."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from kinwise.engine.arrays import Floats, Singles
from kinwise.learn.protocol import Training

_HEAVY_TAIL = 2.0  # A target with this skewness has a heavy tail.
_LARGEST_EXPONENT = 30  # Beyond it, a probability is 0 or 1 for all purposes.


class Loss(Protocol):
    def start(self, targets: Singles) -> Singles:
        """The best constant."""

    def slopes(self, scores: Singles, targets: Singles) -> tuple[Singles, Singles]:
        """The first and second derivatives by each score."""

    def total(self, scores: Singles, targets: Singles) -> float:
        """The loss that decides when to stop."""


class Squared:
    def start(self, targets: Singles) -> Singles:
        return targets.mean(axis=0)

    def slopes(self, scores: Singles, targets: Singles) -> tuple[Singles, Singles]:
        return scores - targets, np.ones_like(scores)

    def total(self, scores: Singles, targets: Singles) -> float:
        return float((scores - targets).var()) * len(scores)


class Poisson:
    """Scores are logarithms of an amount, so effects multiply and a few large amounts do not decide every split."""

    def start(self, targets: Singles) -> Singles:
        return np.log(targets.mean(axis=0) + np.float32(1e-6))

    def slopes(self, scores: Singles, targets: Singles) -> tuple[Singles, Singles]:
        means = _exp(scores)
        # Far below a target, Newton's step would overshoot it.
        return means - targets, np.maximum(means, targets / 4)

    def total(self, scores: Singles, targets: Singles) -> float:
        return float(targets.sum() * np.log(_exp(scores).sum()) - np.vdot(targets, scores))


class Logistic:
    """The log odds of the second of two classes."""

    def start(self, targets: Singles) -> Singles:
        return np.log((targets.sum(axis=0) + 0.5) / ((1 - targets).sum(axis=0) + 0.5))

    def slopes(self, scores: Singles, targets: Singles) -> tuple[Singles, Singles]:
        # In place, since with many examples each new array costs as much as its arithmetic.
        p = _exp(-scores)
        p += 1
        curvatures = 1 - np.reciprocal(p, out=p)
        curvatures *= p
        p -= targets
        return p, curvatures

    def total(self, scores: Singles, targets: Singles) -> float:
        loss = np.log1p(_exp(scores * (1 - 2 * targets))).sum()
        return float(loss) - _shifted(*self.slopes(scores, targets))


class Multinomial:
    def start(self, targets: Singles) -> Singles:
        return np.log(targets.sum(axis=0) + 0.5)

    def slopes(self, scores: Singles, targets: Singles) -> tuple[Singles, Singles]:
        p = self._probabilities(scores)
        return p - targets, p * (1 - p)

    def total(self, scores: Singles, targets: Singles) -> float:
        return -float(np.log(np.einsum("ij,ij->i", self._probabilities(scores), targets)).sum())

    def _probabilities(self, scores: Singles) -> Singles:
        odds = _exp(scores)
        odds /= (odds @ np.ones(odds.shape[1], np.float32))[:, None]
        return odds


def _exp(scores: Singles) -> Singles:
    bounded = scores.clip(np.float32(-_LARGEST_EXPONENT), np.float32(_LARGEST_EXPONENT))
    return np.exp(bounded, out=bounded)


def _shifted(gradients: Singles, curvatures: Singles) -> float:
    """What shifting all scores would gain. Calibration does that, so a change in the base rate must not stop trees."""
    return float(gradients.sum() ** 2 / (2 * curvatures.sum() + 1))


@dataclass(frozen=True)
class Goal:
    """`targets` as a `loss` reads them. A number is offset + scale · its target.

    With `random_cuts`, a split tries one cut of each attribute. Such trees are smoother, and age better.
    Trees add to each example's `base` scores, if there are any, and else to a constant.
    """

    name: str
    loss: Loss
    targets: Singles
    offset: float = 0.0
    scale: float = 1.0
    random_cuts: bool = False
    base: Singles | None = None

    def on(self, training: Training, base: Singles | None) -> "Goal":
        """The same goal, in the same units, for other examples."""
        outputs = (training.outputs()[:, int(training.classes == 2) :] - self.offset) / self.scale
        targets = np.maximum(outputs, 0) if isinstance(self.loss, Poisson) else outputs
        return replace(self, targets=np.ascontiguousarray(targets, np.float32), base=base)


def standardised(training: Training) -> tuple[Floats, Floats, float]:
    """What a network should output, around 0 and with a deviation of at most 1; and that centre and unit."""
    outputs = training.outputs()
    centre, unit = outputs.mean(axis=0), float(outputs.std(axis=0).max()) or 1.0
    return (outputs - centre) / unit, centre, unit


def goals_of(training: Training) -> list[Goal]:
    """The ways to boost that suit the targets. Validation shares out among them."""
    goals = losses_of(training)
    return [*goals, replace(goals[0], name="random trees", random_cuts=True)]


def losses_of(training: Training) -> list[Goal]:
    """A goal for each loss that suits the targets, with the best cuts."""
    if training.classes:
        outputs = training.outputs().astype(np.float32)
        if training.classes > 2:
            return [Goal("trees", Multinomial(), outputs)]
        return [Goal("trees", Logistic(), np.ascontiguousarray(outputs[:, 1:]))]
    targets, (centre,), unit = standardised(training)
    goals = [Goal("trees", Squared(), targets.astype(np.float32), centre, unit)]
    amounts = training.targets[:, None] / (centre or 1)
    if centre and amounts.min() >= 0 and abs(np.mean(targets**3)) > _HEAVY_TAIL:
        goals.append(Goal("log trees", Poisson(), amounts.astype(np.float32), 0.0, centre))
    return goals
