"""Honest figures: predictions of rows that took no part in fitting or choosing what predicted them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.learn.calibration import Estimates, joined
from kinwise.learn.fitting import Predictor
from kinwise.learn.protocol import Training
from kinwise.learn.validation.metrics import Figures, classification_metrics, regression_metrics
from kinwise.learn.validation.splits import Split


@dataclass(frozen=True)
class Decision:
    """The class of interest, and the probability from which it is predicted."""

    positive: int | None = None
    threshold: float | None = None

    def of(self, probabilities: Floats) -> Indices:
        """The most probable class; or `positive` from the threshold on, and the best other one below it."""
        if self.positive is None or self.threshold is None:
            return probabilities.argmax(axis=1)
        shifted = probabilities.copy()
        shifted[:, self.positive] = np.where(probabilities[:, self.positive] >= self.threshold, np.inf, -np.inf)
        return shifted.argmax(axis=1)


@dataclass(frozen=True)
class HeldOut:
    """Estimates for the examples at `positions`, and what their training parts' class shares or mean would say."""

    positions: Indices
    estimates: Estimates
    baseline: Floats

    @property
    def folds(self) -> Indices:
        """Each example's fold, in a model's `pool`, which begins with the fold that learnt from most examples.

        That one gets the last number, so folds by time count up with time. Within a fold, positions rise and the
        baseline is constant; so a model's file need not store them.

        >>> HeldOut(indices([4, 5, 2, 3]), Estimates(np.zeros((4, 1))), np.ones((4, 1))).folds.tolist()
        [1, 1, 0, 0]
        """
        ends = (np.diff(self.positions) < 0) | np.diff(self.baseline, axis=0).any(axis=1)
        return np.append(np.cumsum(ends[::-1])[::-1], 0)


def hold_out(predictor: Predictor, training: Training, split: Split) -> HeldOut:
    """Score the test part of a split with a predictor that was fitted on its training part."""
    usual = training.take(split.train).outputs().mean(axis=0)
    estimates = predictor.predict(training.take(split.test).examples())
    return HeldOut(split.test, estimates, np.tile(usual, (len(split.test), 1)))


def pool(parts: Sequence[HeldOut]) -> HeldOut:
    """The parts end to end: in their order, unless `folds` could then not tell where one ends."""
    if any(a.positions[-1] < b.positions[0] and (a.baseline[-1] == b.baseline[0]).all() for a, b in pairwise(parts)):
        parts = sorted(parts, key=lambda part: -part.positions[0])
    positions, estimates = np.concatenate([part.positions for part in parts]), joined([p.estimates for p in parts])
    return HeldOut(positions, estimates, np.concatenate([part.baseline for part in parts]))


def figures(
    training: Training,
    positions: Indices,
    estimates: Estimates,
    decision: Decision,
    ranked: Sequence[tuple[Indices, Floats]] = (),
) -> Figures:
    """The metrics of these estimates. `ranked` are the labels and scores to rank by, if not all of these together."""
    targets, values = training.targets[positions], estimates.values
    if not training.classes:
        return regression_metrics(targets, values[:, 0], estimates.interval)
    return classification_metrics(indices(targets), values, decision.of(values), decision.positive, ranked)


def held_out_figures(training: Training, parts: Sequence[HeldOut], decision: Decision, *, alike: bool) -> Figures:
    """The figures of several folds together.

    Unless the folds are `alike` in their classes' shares, rows are ranked only within their own fold. Across folds,
    they would be ranked by the shares that each model had learnt.
    """
    held = pool(parts)
    ranked = [
        (training.labels[part.positions], part.estimates.values) for part in parts if training.classes and not alike
    ]
    return figures(training, held.positions, held.estimates, decision, ranked)


def baseline_figures(training: Training, parts: Sequence[HeldOut], decision: Decision, *, alike: bool) -> Figures:
    """The figures of always saying the training part's majority class or mean."""
    held = pool(parts)
    # A constant ranks nothing; pooling would rank rows by the small differences between training parts.
    ranked = [
        (training.labels[part.positions], 0 * part.baseline)
        for part in ([held] if alike else parts)
        if training.classes
    ]
    return figures(training, held.positions, Estimates(held.baseline), Decision(decision.positive), ranked)
