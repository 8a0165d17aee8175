"""A set's `split.txt`: its test rows, its files without their targets, and the score of predictions for them."""

import csv
import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.errors import BenchmarkError
from benchmarks.sets import DataSet
from kinwise.engine.arrays import Floats


def held_keys(data: DataSet) -> set[str]:
    """The root keys of the test rows, spelt as in the file."""
    path = data.folder / "split.txt"
    if not path.exists():
        raise BenchmarkError(f"{path} is missing.")
    _, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    return {key for key, part in rows if part == "test"}


def blanked(data: DataSet, directory: Path) -> tuple[DataSet, dict[str, str]]:
    """The set in `directory`, with no target in its test rows; and those targets by key. No other cell changes."""
    root, held, folder, truth = data.model["root"], held_keys(data), directory / data.name, {}
    folder.mkdir()
    for table, path in data.files.items():
        if table != root:
            (folder / path.name).symlink_to(path)
    opened = gzip.open if data.files[root].suffix == ".gz" else open
    with opened(data.files[root], "rt", encoding="utf-8", newline="") as source:
        header, *rows = csv.reader(source)
    (key,) = map(header.index, data.schema["tables"][root]["primary_key"])
    target = header.index(data.model["target"])
    for row in rows:
        if row[key] in held:
            truth[row[key]], row[target] = row[target], ""
    if unusable := held - {key for key, value in truth.items() if value}:
        raise BenchmarkError(f"The test row {min(unusable)} of {data.name} is not in {root!r}, or has no target.")
    with (folder / f"{root}.csv").open("w", encoding="utf-8", newline="") as copy:
        csv.writer(copy, lineterminator="\n").writerows([header, *rows])
    return replace(data, folder=folder), truth


def scored(truth: np.ndarray, said: Floats) -> tuple[str, float]:
    """The measure, and its figure × 100. `said` is numbers, or a column of probabilities for each class in `truth`."""
    if said.ndim == 1:
        return "R²", 100 * float(r2_score(truth, said))
    if said.shape[1] == 2:
        return "AUC", 100 * float(roc_auc_score(truth, said[:, 1]))
    return "accuracy", 100 * float(np.mean(said.argmax(axis=1) == truth))
