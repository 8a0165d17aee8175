"""How a model treats one group of held-out examples, with 95 % confidence intervals.

A row that is an example at several cut-offs tends to repeat its outcome and its error. So each example has an
`owner`, and only different owners count as independent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from kinwise.engine.arrays import Flags, Floats, Indices
from kinwise.learn.calibration import Estimates
from kinwise.learn.validation.metrics import calibration_error

_Z = 1.959964
_AUCS = np.linspace(0, 1, 2001)


@dataclass(frozen=True)
class Figure:
    value: float
    interval: tuple[float, float] | None = None


GroupFigures = dict[str, Figure | None]


def class_figures(
    labels: Indices, probabilities: Floats, decided: Indices, c: int, folds: Indices, owners: Indices
) -> GroupFigures:
    """The figures of class c against the rest, and the errors over all classes. Rows are ranked within `folds`."""
    actual, said, scores = labels == c, decided == c, probabilities[:, c]
    claimed = np.full(len(labels), c) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    outcome, mean = rate(actual, owners), float(scores.mean())
    assert outcome is not None
    assert outcome.interval is not None
    return {
        "outcome_rate": outcome,
        "mean_score": Figure(mean),
        # The residuals of a group in which the class never occurred would give an interval of almost no width.
        "bias": Figure(mean - outcome.value, (mean - outcome.interval[1], mean - outcome.interval[0])),
        "error": rate(decided != labels, owners),
        "calibration_error": Figure(
            calibration_error(probabilities[np.arange(len(labels)), claimed], (labels == claimed) * 1.0)
        ),
        "predicted_rate": rate(said, owners),
        "true_positive_rate": rate(said[actual], owners[actual]),
        "false_positive_rate": rate(said[~actual], owners[~actual]),
        "precision": rate(actual[said], owners[said]),
        "auc": auc(actual, scores, folds, owners),
    }


def number_figures(targets: Floats, estimates: Estimates, owners: Indices) -> GroupFigures:
    assert estimates.interval is not None
    said, (low, high) = estimates.values[:, 0], estimates.interval.T
    misses, variance = said - targets, float(targets.var())
    mse = float(np.mean(misses**2))
    return {
        "mean_outcome": mean_of(targets, owners),
        "mean_score": Figure(float(said.mean())),
        "bias": mean_of(misses, owners),
        "error": mean_of(np.abs(misses), owners, least=0),
        "calibration_error": Figure(calibration_error(said, targets)),
        "rmse": Figure(mse**0.5),
        "r2": Figure(1 - mse / variance) if np.ptp(targets) and variance else None,
        "coverage": rate((low <= targets) & (targets <= high), owners),
    }


def rate(hits: Flags, owners: Indices) -> Figure | None:
    """A share with Wilson's interval, for as many independent examples as would give its variance.

    >>> [round(end, 3) for end in rate(np.zeros(10, bool), np.arange(10)).interval]
    [0.0, 0.278]
    """
    if not len(hits):
        return None
    p, (variance, count) = float(hits.mean()), _variance_of_mean(hits.astype(np.float64), owners)
    n = min(p * (1 - p) / variance, len(hits)) if variance > 0 else count
    middle, half = p + _Z**2 / (2 * n), _Z * (p * (1 - p) / n + _Z**2 / (4 * n**2)) ** 0.5
    low, high = ((middle + side * half) / (1 + _Z**2 / n) for side in (-1, 1))
    return Figure(p, (min(max(low, 0.0), p), max(min(high, 1.0), p)))


def mean_of(values: Floats, owners: Indices, least: float = -np.inf) -> Figure:
    """A mean with Student's interval, which one owner does not give."""
    mean, (variance, count) = float(values.mean()), _variance_of_mean(values, owners)
    if count < 2:
        return Figure(mean)
    half = float(stdtrit(count - 1, 0.975)) * (variance * count / (count - 1)) ** 0.5
    return Figure(mean, (max(mean - half, least), mean + half))


def _variance_of_mean(values: Floats, owners: Indices) -> tuple[float, int]:
    """Σ_owners (Σ_own (x − mean))² / n², and the number of owners."""
    sums = np.bincount(np.unique(owners, return_inverse=True)[1], values - values.mean())
    return float(sums @ sums) / len(values) ** 2 if len(sums) > 1 else 0.0, len(sums)


def auc(actual: Flags, scores: Floats, folds: Indices, owners: Indices) -> Figure | None:
    """The share of the pairs of one fold that are in the right order. A call of scikit-learn's would take 3 ms a group.

    The interval holds each θ within z deviations of it, by Hanley and McNeil's variance for m and n owners, with
    their mean in place of both in the bracket:

        θ (1 − θ) (1 + ((m + n) / 2 − 1) ((1 − θ) / (2 − θ) + θ / (1 + θ))) / (m n)
    """
    right, pairs, paired = 0.0, 0, np.zeros(len(actual), bool)
    for fold in np.unique(folds):
        hits, others = scores[actual & (folds == fold)], np.sort(scores[~actual & (folds == fold)])
        right += (others.searchsorted(hits, "left") + others.searchsorted(hits, "right")).sum() / 2
        pairs += len(hits) * len(others)
        paired[folds == fold] = len(hits) and len(others)
    if not pairs:
        return None
    m, n = (len(np.unique(owners[side & paired])) for side in (actual, ~actual))
    value, t = float(right / pairs), _AUCS
    variance = t * (1 - t) * (1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t))) / (m * n)
    inside = np.append(t[(t - value) ** 2 <= _Z**2 * variance], value)
    return Figure(value, (float(inside.min()), float(inside.max())))
