"""Flights: training `auto` beside LightGBM, and one `similar` query beside scikit-learn's brute-force search."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from pyarrow import csv
from sklearn.metrics import roc_auc_score

from benchmarks import peer
from benchmarks.errors import BenchmarkError
from benchmarks.kernel import TOLERANCE
from benchmarks.latency import kept_alive, round_trip
from benchmarks.report import megabytes, milliseconds, progress, table
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet
from benchmarks.training import request_for, timed_training
from kinwise_schemas.queries import MOST_QUERIES

QUERIES, CHECKED, NEIGHBOURS = 200, 5, 10


@dataclass(frozen=True)
class Side:
    """The `seconds` of training, the `auc` on the held-out flights, and the seconds of one `query` for neighbours."""

    seconds: float
    auc: float
    peak_bytes: int
    query: float
    columns: int
    attributes: int


@dataclass(frozen=True)
class Figures:
    """The `peer` trains with LightGBM and searches with scikit-learn."""

    kinwise: Side
    peer: Side
    first_query: float


def measure(folder: Path, threads: int) -> Figures:
    data = DataSet.read(folder / "flights")
    rows = csv.read_csv(data.files[data.model["root"]])
    (key,) = data.schema["tables"][data.model["root"]]["primary_key"]
    keys = rows[key].to_numpy()
    held = keys % data.test_divisor == 0
    boosted, searched = (peer.run(mode, data.folder, threads, cores=threads) for mode in ("split", "neighbours"))
    with serving(threads, cores=threads) as server:
        server.warm_up("auto")
        server.upload(data)
        uploading_bytes = server.peak_rss()
        cost = timed_training(server, request_for(data, "auto") | {"train_keys": keys[~held].tolist()})
        progress(f"Trained in {cost.seconds:.1f} s, and LightGBM in {boosted['seconds']:.1f} s.")
        model = server.call("GET", "models/auto")
        queries = np.random.default_rng(0).choice(keys, QUERIES + 1, replace=False).tolist()
        with kept_alive(server) as connection:
            first, *later = (round_trip(connection, "/v1/models/auto/similar", _query(each)) for each in queries)
        _check_exact(server, queries[:CHECKED], keys)
        auc = _auc(server, model, keys[held], rows[data.model["target"]].to_numpy()[held])
    columns, peak = {(*each["path"], each["column"]) for each in model["inputs"]}, max(uploading_bytes, cost.peak_bytes)
    width = searched["columns"]
    return Figures(
        Side(cost.seconds, auc, peak, median(later), len(columns), len(model["inputs"])),
        Side(boosted["seconds"], boosted["auc"], boosted["peak_bytes"], searched["seconds"], width, width),
        first,
    )


def table_of(found: Figures, threads: int) -> str:
    ours, theirs = found.kinwise, found.peer
    slower, faster = ours.seconds / theirs.seconds, theirs.query / ours.query
    figures: list[list[object]] = [
        ["Training", f"{ours.seconds:.1f} s", f"{theirs.seconds:.1f} s", f"{slower:.2f}× its time"],
        ["Held-out AUC × 100", f"{100 * ours.auc:.1f}", f"{100 * theirs.auc:.1f}", ""],
        ["Peak memory", megabytes(ours.peak_bytes), megabytes(theirs.peak_bytes), ""],
        ["One `similar` query", milliseconds(ours.query), milliseconds(theirs.query), f"{faster:.2f}× as fast"],
        ["The first such query", milliseconds(found.first_query), "", ""],
        ["Columns searched", ours.columns, theirs.columns, ""],
        ["Attributes made of them", ours.attributes, theirs.attributes, ""],
    ]
    return table(["measure", "Kinwise", "peer", "ratio"], figures, threads=threads)


def require_nearest(neighbors: list[dict[str, Any]], distances: dict[int, float]) -> None:
    """The neighbours are distinct, are as far as is said, and no other row is nearer. Ties may fall either way."""
    said = [each["distance"] for each in neighbors]
    measured = [distances[key] for key in dict.fromkeys(each["key"] for each in neighbors)]
    least = sorted(distances.values())[:NEIGHBOURS]
    if len(measured) != len(least) or not np.allclose([said, measured], least, rtol=0, atol=TOLERANCE):
        raise BenchmarkError(f"`similar` is not exact: its neighbours lie at {measured}, and the nearest at {least}.")


def _auc(server: Server, model: dict[str, Any], keys: np.ndarray, truth: np.ndarray) -> float:
    parts = (server.call("POST", "models/auto/predict", json={"keys": part.tolist()}) for part in _batches(keys))
    said = [each["probabilities"][model["positive"]] for part in parts for each in part["predictions"]]
    return float(roc_auc_score(truth == model["positive"], said))


def _batches(keys: np.ndarray) -> list[np.ndarray]:
    return np.array_split(keys, len(keys) // MOST_QUERIES + 1)


def _query(key: int) -> dict[str, int]:
    return {"key": key, "k": NEIGHBOURS}


def _check_exact(server: Server, queries: list[int], keys: np.ndarray) -> None:
    parts = [
        server.call("POST", "models/auto/distances", json={"a": queries, "b": part.tolist()})["distances"]
        for part in _batches(keys)
    ]
    for query, row in zip(queries, np.hstack(parts).tolist(), strict=True):
        others = {key: distance for key, distance in zip(keys.tolist(), row, strict=True) if key != query}
        require_nearest(server.call("POST", "models/auto/similar", json=_query(query))["neighbors"], others)
