"""Honest figures: predictions of rows that took no part in fitting or choosing what predicted them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.learn.calibration import Estimates
from kinwise.learn.fitting import Predictor
from kinwise.learn.folds import Split
from kinwise.learn.metrics import Figures, classification_metrics, decide, regression_metrics
from kinwise.learn.protocol import Training


@dataclass(frozen=True)
class Decision:
    """The class of interest, and the probability from which it is predicted."""

    positive: int | None = None
    threshold: float | None = None

    def of(self, probabilities: Floats) -> Indices:
        return decide(probabilities, self.positive, self.threshold)


@dataclass(frozen=True)
class HeldOut:
    """Estimates for the examples at `positions`, and what their training parts' class shares or mean would say."""

    positions: Indices
    estimates: Estimates
    baseline: Floats


def hold_out(predictor: Predictor, training: Training, split: Split) -> HeldOut:
    """Score the test part of a split with a predictor that was fitted on its training part."""
    usual = training.take(split.train).outputs().mean(axis=0)
    estimates = predictor.predict(training.take(split.test).examples())
    return HeldOut(split.test, estimates, np.tile(usual, (len(split.test), 1)))


def pool(parts: Sequence[HeldOut]) -> HeldOut:
    intervals = [part.estimates.interval for part in parts if part.estimates.interval is not None]
    estimates = Estimates(
        np.concatenate([part.estimates.values for part in parts]), np.concatenate(intervals) if intervals else None
    )
    positions = np.concatenate([part.positions for part in parts])
    return HeldOut(positions, estimates, np.concatenate([part.baseline for part in parts]))


def figures(training: Training, positions: Indices, estimates: Estimates, decision: Decision) -> Figures:
    targets = training.targets[positions]
    if not training.classes:
        return regression_metrics(targets, estimates.values[:, 0], estimates.interval)
    return classification_metrics(indices(targets), estimates.values, decision.of(estimates.values), decision.positive)


def baseline_figures(training: Training, held: HeldOut, decision: Decision) -> Figures:
    """The figures of always saying the training part's majority class or mean."""
    always = Decision(decision.positive)
    found = figures(training, held.positions, Estimates(held.baseline), always)
    if training.classes:
        # A constant ranks nothing; pooling would rank rows by the small differences between training parts.
        flat = figures(training, held.positions, Estimates(np.full_like(held.baseline, 1 / training.classes)), always)
        found |= {name: flat[name] for name in ("auc", "average_precision")}
    return found
