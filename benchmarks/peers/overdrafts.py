"""LightGBM on the hand-written aggregates of `benchmarks.future`."""

import time
from pathlib import Path
from typing import Any

import lightgbm
import pandas as pd

SETTINGS = {
    "n_estimators": 600,
    "learning_rate": 0.015,
    "num_leaves": 15,
    "min_child_samples": 40,
    "subsample": 0.8,
    "subsample_freq": 1,
    "colsample_bytree": 0.4,
    "reg_lambda": 10,
}


def run(folder: Path, threads: int) -> dict[str, Any]:
    """The probability of each row of test.csv, learnt from train.csv. Their last column is the `label`."""
    start = time.perf_counter()
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    model = lightgbm.LGBMClassifier(**SETTINGS, n_jobs=threads, random_state=0, verbose=-1)
    model.fit(train.drop(columns="label"), train["label"])
    probabilities = model.predict_proba(test.drop(columns="label"))[:, 1]
    return {"probabilities": probabilities.tolist(), "seconds": time.perf_counter() - start}
