"""Accuracy against z, and what can be concluded from it."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from kinwise.engine.arrays import Floats


@dataclass(frozen=True)
class Curve:
    """Accuracies in per cent, as (splits, values of z). The first z is 0."""

    zs: tuple[float, ...]
    training: Floats
    test: Floats

    @property
    def best(self) -> int:
        """The position of the z > 0 with the best mean test accuracy."""
        return 1 + int(self.test[:, 1:].mean(axis=0).argmax())


def corrected_interval(differences: Floats, folds: int) -> tuple[float, float]:
    """The 95 % interval of the mean paired difference over repeated cross-validation.

    Training parts overlap, so Nadeau and Bengio add the ratio of test to training rows to the variance's 1 / n.
    """
    count, mean = len(differences), float(differences.mean())
    error = np.sqrt((1 / count + 1 / (folds - 1)) * differences.var(ddof=1))
    margin = float(stats.t.ppf(0.975, count - 1) * error)
    return mean - margin, mean + margin
