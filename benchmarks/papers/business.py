"""Both papers' models, with default parameters, beside `auto` on business data."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from pyarrow import csv
from sklearn.metrics import roc_auc_score

from benchmarks.business.sides import fresh_server, timed_training
from benchmarks.business.splits import blanked
from benchmarks.errors import BenchmarkError
from benchmarks.papers.scores import evaluation, given_folds
from benchmarks.report import progress, table
from benchmarks.server import Server
from benchmarks.sets import DataSet
from benchmarks.training import scratch

SETS = ("financial", "f1_top3", "retail_churn", "flights")
ALGORITHMS = ("auto", "lfw-rnpc", "snn")
HEADINGS = ("set", "algorithm", "AUC × 100", "gap to `auto`", "prototypes", "purity", "training")


def run(folder: Path, only: Sequence[str]) -> str:
    if unknown := [name for name in only if name not in SETS]:
        raise BenchmarkError(f"There is no set {unknown[0]!r}. Choose from {', '.join(SETS)}.")
    rows, aucs = [], {}
    with fresh_server() as server:
        for name in only or SETS:
            with scratch() as directory:
                data, fields, truth = _divided(DataSet.read(folder / name), directory)
                server.upload(data)
            for algorithm in ALGORITHMS:
                model, seconds = timed_training(server, data, algorithm=algorithm, **fields)
                aucs[algorithm] = auc = _tested(server, model, truth) if truth else _folded(server, data, algorithm)
                # `auto`'s own scores are those of the accuracy page.
                figures = [""] * 4
                if algorithm != "auto":
                    figures = [f"{auc:.1f}", f"{auc - aucs['auto']:+.1f}", *_regions(server, name)]
                rows.append([name, f"`{algorithm}`", *figures, f"{seconds:.1f} s"])
                progress(" | ".join(rows[-1]))
            server.call("DELETE", f"datasets/{name}?cascade=true")
    return table(HEADINGS, rows, threads=1)


def _divided(data: DataSet, directory: Path) -> tuple[DataSet, dict[str, Any], dict[Any, str]]:
    """The set to upload, the fields that keep a model from its test rows, and their targets. None if it has folds."""
    if data.folds():
        return data, {}, {}
    if not data.test_divisor:
        hidden, truth = blanked(data, directory)
        return hidden, {}, truth
    rows = csv.read_csv(data.files[data.model["root"]])
    (key,) = data.schema["tables"][data.model["root"]]["primary_key"]
    targets = dict(zip(rows[key].to_pylist(), rows[data.model["target"]].to_pylist(), strict=True))
    held = {key: label for key, label in targets.items() if key % data.test_divisor == 0}
    return data, {"train_keys": [key for key in targets if key not in held]}, held


def _tested(server: Server, model: dict[str, Any], truth: dict[Any, str]) -> float:
    found = server.call("POST", f"models/{model['name']}/predict", json={"keys": list(truth)})["predictions"]
    actual = [label.lower() == model["positive"].lower() for label in truth.values()]
    return 100 * float(roc_auc_score(actual, [each["probabilities"][model["positive"]] for each in found]))


def _folded(server: Server, data: DataSet, algorithm: str) -> float:
    return 100 * float(evaluation(server, data, given_folds(data, quick=False), algorithm=algorithm)["metrics"]["auc"])


def _regions(server: Server, name: str) -> list[str]:
    """The number of prototypes, and the mean purity of those of the class for which that is lowest."""
    page = server.call("GET", f"models/{name}/prototypes", params={"limit": 1000})
    held = [each for each in page["items"] if each["size"]]
    by_label = ([each for each in held if each["label"] == label] for label in {each["label"] for each in held})
    purity = min(fmean([each["purity"] for each in some], [each["size"] for each in some]) for some in by_label)
    return [str(page["total"]), f"{100 * purity:.0f} %"]
