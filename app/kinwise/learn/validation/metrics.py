"""Scores of predictions against the truth.

Every training needs these, and importing scikit-learn for them would take longer than a small training does.
"""

from collections.abc import Sequence

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, ranks

Figures = dict[str, float | None]
_BINS = 10  # The usual number for a calibration error, so that figures can be compared.


def classification_metrics(
    labels: Indices,
    probabilities: Floats,
    decided: Indices,
    positive: int | None,
    ranked: Sequence[tuple[Indices, Floats]] = (),
) -> Figures:
    """The figures of class probabilities. Of two classes, `brier` and the ranking figures are for `positive`.

    Of more, `brier` is summed over the classes, the ranking figures are the macro mean of one against the rest,
    and the calibration error is that of the most probable class. `ranked` are the folds for `ranking_metrics`, if the
    rows are not to be ranked all together.
    """
    truth = labels[:, None] == np.arange(probabilities.shape[1])
    binary = probabilities.shape[1] == 2
    scored = [positive or 0] if binary else range(probabilities.shape[1])
    everyone = np.arange(len(labels))
    claimed = np.full(len(labels), positive or 0) if binary else probabilities.argmax(axis=1)
    return {
        "accuracy": float(np.mean(labels == decided)),
        "balanced_accuracy": float(np.mean([np.mean(decided[labels == c] == c) for c in np.unique(labels)])),
        **ranking_metrics(ranked or [(labels, probabilities)], positive),
        "log_loss": float(-np.log(np.maximum(probabilities[everyone, labels], 1e-15)).mean()),
        "brier": float(((probabilities - truth)[:, scored] ** 2).sum(axis=1).mean()),
        "calibration_error": calibration_error(probabilities[everyone, claimed], truth[everyone, claimed] * 1.0),
    }


def ranking_metrics(folds: Sequence[tuple[Indices, Floats]], positive: int | None) -> Figures:
    """AUC and average precision from each fold's labels and probabilities, with rows ranked within their fold.

    A fold counts by its pairs of a row of the class and another, and for the precision by its rows of the class.
    """
    classes = folds[0][1].shape[1]
    aucs, precisions = [], []
    for c in [positive or 0] if classes == 2 else range(classes):
        mixed = [(labels == c, said[:, c]) for labels, said in folds if 0 < np.sum(labels == c) < len(labels)]
        if mixed:
            hits, misses = np.array([(truth.sum(), (~truth).sum()) for truth, _ in mixed]).T
            auc, precision = zip(*(_ranking(*fold) for fold in mixed), strict=True)
            aucs.append(np.average(auc, weights=hits * misses))
            precisions.append(np.average(precision, weights=hits))
    return {"auc": _mean(aucs), "average_precision": _mean(precisions)}


def _ranking(truth: Flags, scores: Floats) -> tuple[float, float]:
    """AUC, the share of pairs that are ranked rightly, and the mean precision down to each row of the class."""
    if not np.ptp(scores):
        return 0.5, float(truth.mean())
    hits = np.sort(scores[truth])
    auc = (ranks(scores)[truth].sum() - len(hits) * (len(hits) + 1) / 2) / (len(hits) * (len(scores) - len(hits)))
    precisions = (len(hits) - np.searchsorted(hits, hits)) / (len(scores) - np.searchsorted(np.sort(scores), hits))
    return auc, precisions.mean()


def calibration_bins(probabilities: Floats, happened: Floats) -> list[tuple[float, float, int]]:
    """The mean probability, the share that happened, and the count, in 10 bins of equal count."""
    # Equal probabilities share their outcomes, so that the order of tied rows cannot decide a bin. scikit-learn's
    # `calibration_curve` merges such bins instead, and gives no counts.
    values, tie, counts = np.unique(probabilities, return_inverse=True, return_counts=True)
    said, seen = np.repeat(values, counts), np.repeat(np.bincount(tie, happened) / counts, counts)
    bins = np.array_split(np.arange(len(said)), min(_BINS, len(said)))
    return [(float(said[rows].mean()), float(seen[rows].mean()), len(rows)) for rows in bins]


def calibration_error(probabilities: Floats, happened: Floats) -> float:
    return float(np.mean([abs(said - seen) for said, seen, _ in calibration_bins(probabilities, happened)]))


def regression_metrics(targets: Floats, estimates: Floats, interval: Floats | None) -> Figures:
    """The figures of numeric estimates. `coverage` is the share of targets that lie within their interval."""
    mse, variance = float(np.mean((targets - estimates) ** 2)), float(np.var(targets))
    inside = None if interval is None else (interval[:, 0] <= targets) & (targets <= interval[:, 1])
    return {
        "mse": mse,
        "mae": float(np.mean(np.abs(targets - estimates))),
        "r2": 1 - mse / variance if variance else None,
        "coverage": None if inside is None else float(inside.mean()),
    }


def _mean(values: list) -> float | None:
    return float(np.mean(values)) if values else None
