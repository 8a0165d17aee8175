"""One way to score held-out predictions, whoever made them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.errors import BenchmarkError
from benchmarks.held_out import Record
from kinwise.learn.validation.metrics import calibration_error


@dataclass(frozen=True)
class Score:
    """`value` is the AUC × 100 of two classes, or the mean squared error of numbers."""

    value: float
    calibration_error: float | None = None
    coverage: float | None = None


def score(records: Sequence[Record]) -> Score:
    """Pool each repeat's predictions, then average the repeats."""
    measure = _of_classes if records[0].get("probabilities") else _of_numbers
    repeats = sorted({record["repeat"] for record in records})
    return mean([measure([record for record in records if record["repeat"] == repeat]) for repeat in repeats])


def mean(scores: Sequence[Score]) -> Score:
    """A figure that any of them lacks has no mean."""
    errors, coverages = [each.calibration_error for each in scores], [each.coverage for each in scores]
    return Score(fmean(each.value for each in scores), _mean_of_all(errors), _mean_of_all(coverages))


def require_same_rows(name: str, ours: Sequence[Record], theirs: Sequence[Record]) -> None:
    """Two scores compare only if each row was held out in the same fold."""
    a, b = (Counter((record["key"], record["repeat"], record["fold"]) for record in side) for side in (ours, theirs))
    if a != b:
        key, repeat, fold = min((a - b) + (b - a))
        raise BenchmarkError(f"On {name}, the two sides differ in holding out {key} in fold {fold} of repeat {repeat}.")


def _of_classes(records: Sequence[Record]) -> Score:
    counts = Counter(str(record["actual"]) for record in records)
    if len(counts) != 2:
        raise BenchmarkError(f"An AUC needs two classes, and the held-out rows have {len(counts)}.")
    rarer = min(sorted(counts), key=counts.__getitem__)
    happened = np.array([str(record["actual"]) == rarer for record in records], dtype=float)
    said = np.array([record["probabilities"][rarer] for record in records])
    return Score(100 * float(roc_auc_score(happened, said)), calibration_error(said, happened))


def _of_numbers(records: Sequence[Record]) -> Score:
    inside = [
        float(interval[0] <= record["actual"] <= interval[1]) if (interval := record.get("interval")) else None
        for record in records
    ]
    mse = fmean((record["prediction"] - record["actual"]) ** 2 for record in records)
    return Score(mse, coverage=_mean_of_all(inside))


def _mean_of_all(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None
