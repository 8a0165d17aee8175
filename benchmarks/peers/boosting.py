"""LightGBM's settings, and its predictions for rows that it was not fitted on."""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.sets import DataSet

SMALL_DATA = {
    "n_estimators": 300,
    "learning_rate": 0.03,
    "num_leaves": 15,
    "min_child_samples": 5,
    # At its default of 100 rows, a small table's nominal columns would never be split.
    "min_data_per_group": 5,
    "subsample": 0.8,
    "subsample_freq": 1,
}
LARGE_DATA = {"n_estimators": 500}


def fit(data: DataSet, features: pd.DataFrame, target: pd.Series, threads: int) -> lightgbm.LGBMModel:
    columns = {"colsample_bytree": 0.5 if features.shape[1] >= 10 else 1.0}
    settings = LARGE_DATA if data.test_divisor else SMALL_DATA | columns
    learner = lightgbm.LGBMRegressor if data.model["task"] == "regression" else lightgbm.LGBMClassifier
    return learner(**settings, n_jobs=threads, random_state=0, verbose=-1).fit(features, target)


def out_of_fold(data: DataSet, features: pd.DataFrame, target: pd.Series, threads: int) -> Iterator[dict[str, Any]]:
    """One record for each held-out row in each repeat."""
    for repeat, fold, held in _splits(data, target.index):
        model = fit(data, features[~held], target[~held], threads)
        answers = _answers(model, features[held])
        for (key, actual), answer in zip(target[held].items(), answers, strict=True):
            yield {"key": str(key), "repeat": repeat, "fold": fold, "actual": actual} | answer


def _splits(data: DataSet, keys: pd.Index) -> Iterator[tuple[int, int, np.ndarray]]:
    if data.test_divisor:
        yield 0, 0, keys % data.test_divisor == 0
    for repeat, fold_of in enumerate(data.folds()):
        folds = np.array([fold_of[str(key)] for key in keys])
        for fold in np.unique(folds).tolist():
            yield repeat, fold, folds == fold


def _answers(model: lightgbm.LGBMModel, features: pd.DataFrame) -> list[dict[str, Any]]:
    if isinstance(model, lightgbm.LGBMRegressor):
        return [{"prediction": value, "probabilities": None} for value in model.predict(features).tolist()]
    rows = [dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(features).tolist()]
    return [{"prediction": max(row, key=row.__getitem__), "probabilities": row} for row in rows]
