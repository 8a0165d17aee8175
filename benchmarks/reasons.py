"""What explanations are worth and what they cost: the evidence as a predictor, and a file with reasons."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.business.comparison import SETS
from benchmarks.business.sides import fresh_server, timed_training
from benchmarks.business.splits import blanked, scored
from benchmarks.errors import BenchmarkError
from benchmarks.report import progress, table
from benchmarks.server import Server
from benchmarks.sets import DataSet
from benchmarks.training import scratch
from kinwise.engine.arrays import blocks
from kinwise_schemas.explanations import MOST_EXPLAINED

HEADINGS = ("set", "measure × 100", "model", "evidence alone", "gap", "rows", "file", "with reasons", "ratio")


def run(folder: Path, only: Sequence[str]) -> str:
    if unknown := [name for name in only if name not in SETS]:
        raise BenchmarkError(f"There is no set {unknown[0]!r}. Choose from {', '.join(SETS)}.")
    rows, gaps = [], []
    for name in only or SETS:
        with scratch() as directory, fresh_server() as server:
            hidden, truth = blanked(DataSet.read(folder / name), directory)
            server.upload(hidden)
            classes = timed_training(server, hidden)[0]["classes"]
            count, plain, explained = _file_seconds(server, name)
            measure, model, evidence = figures(_answers(server, name, list(truth)), list(truth.values()), classes)
        gaps += [evidence - model] if classes else []
        rows.append([name, measure, f"{model:.1f}", f"{evidence:.1f}", f"{evidence - model:+.1f}", f"{count:,}"])
        rows[-1] += [f"{plain:.2f} s", f"{explained:.2f} s", f"{explained / plain:.1f}×"]
        progress(" | ".join(rows[-1]))
    mean = [[f"**Mean of the {len(gaps)} with classes**", "", "", "", f"{fmean(gaps):+.1f}", *[""] * 4]] if gaps else []
    return table(HEADINGS, rows + mean, threads=1)


def _file_seconds(server: Server, name: str) -> tuple[int, float, float]:
    """The rows, and the CPU seconds of their file without and with reasons.

    Each is asked of a new copy of the model, so that neither finds rows or scores in a cache.
    """
    exported, seconds = server.http.get(f"/v1/models/{name}/export").raise_for_status().content, []
    for explain in (False, True):
        server.call("POST", "model-imports", data={"name": "copy", "dataset": name}, files={"file": exported})
        server.call("GET", "models/copy/importances")
        started = server.cpu_seconds()
        server.http.get("/v1/models/copy/predictions", params={"format": "csv", "explain": explain}).raise_for_status()
        seconds.append(server.cpu_seconds() - started)
        count = server.call("GET", "models/copy/predictions", params={"limit": 1})["total"]
        server.call("DELETE", "models/copy")
    return count, seconds[0], seconds[1]


def _answers(server: Server, name: str, keys: list[str]) -> list[dict[str, Any]]:
    requests = ({"keys": keys[block], "explain": True} for block in blocks(len(keys), MOST_EXPLAINED // 5))
    return [
        each for body in requests for each in server.call("POST", f"models/{name}/predict", json=body)["predictions"]
    ]


def figures(answers: list[dict[str, Any]], truth: list[str], classes: list[str] | None) -> tuple[str, float, float]:
    """The measure, with the model's figure and that of its evidence alone."""
    evidence = [each["explanation"]["evidence"] for each in answers]
    if not classes:
        actual, said = np.array(truth, float), [each["prediction"] for each in answers]
        return *scored(actual, np.array(said)), scored(actual, np.array([each["mean"] for each in evidence]))[1]
    places = {label.lower(): place for place, label in enumerate(classes)}
    actual = np.array([places.get(label.lower(), -1) for label in truth])
    said = [[each["probabilities"][label] for label in classes] for each in answers]
    shares = [[each["classes"].get(label, 0) / each["rows"] for label in classes] for each in evidence]
    return *scored(actual, np.array(said)), scored(actual, np.array(shares))[1]
