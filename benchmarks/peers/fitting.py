"""LightGBM on a set's features: timed, or for its held-out predictions. Imports are not timed."""

import time
from pathlib import Path
from typing import Any

from sklearn.metrics import roc_auc_score

from benchmarks.peers.boosting import fit, out_of_fold
from benchmarks.peers.features import features_of
from benchmarks.peers.tables import read_tables
from benchmarks.sets import DataSet


def time_one_fit(folder: Path, threads: int) -> dict[str, Any]:
    """From files to a model of all rows."""
    data = DataSet.read(folder)
    start = time.perf_counter()
    tables = read_tables(data)
    loaded = time.perf_counter()
    fit(data, features_of(data, tables), tables.target, threads)
    return {"seconds": time.perf_counter() - start, "loading_seconds": loaded - start}


def time_test_split(folder: Path, threads: int) -> dict[str, Any]:
    """The fit alone, on the training rows, which are already joined; and then its AUC on the others."""
    data = DataSet.read(folder)
    tables = read_tables(data)
    features, held = features_of(data, tables), tables.target.index % data.test_divisor == 0
    rows, target = features[~held], tables.target[~held]
    start = time.perf_counter()
    model = fit(data, rows, target, threads)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "auc": roc_auc_score(tables.target[held], model.predict_proba(features[held])[:, 1])}


def predict_folds(folder: Path, threads: int) -> dict[str, Any]:
    data = DataSet.read(folder)
    tables = read_tables(data)
    features = features_of(data, tables)
    return {"features": features.shape[1], "predictions": list(out_of_fold(data, features, tables.target, threads))}
