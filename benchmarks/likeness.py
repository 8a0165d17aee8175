"""Models with no target: the default segments of real customers, and what their nearest neighbours share."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from benchmarks.business.sides import fresh_server
from benchmarks.report import progress, table
from benchmarks.server import Server
from benchmarks.sets import DataSet
from kinwise.engine.arrays import blocks

# A set, its root, the table of what a root row holds with its two keys, and the tables to leave out.
BASKETS = (
    ("retail_next", "customer", ("line", "customer_id", "product_id"), ()),
    ("movielens_like", "user", ("rating", "userId", "movieId"), ("question",)),
)
NEIGHBOURS = 10
_ASKED = 500  # Rows whose distances to all others come in one reply.


def run(folder: Path) -> str:
    overlaps = []
    with fresh_server() as server:
        for name, root, holdings, ignore in BASKETS:
            server.upload(data := DataSet.read(folder / name))
            request = {"name": name, "dataset": name, "root": root, "ignore": list(ignore)}
            overlaps.append([name, *_overlap_figures(server, request, _baskets(data, *holdings))])
            progress(" | ".join(overlaps[-1]))
        segments = list(_segments(server, DataSet.read(folder / "retail_next")))
    return "\n\n".join(
        [
            table(("segment", "customers", "invoices", "days since the last", "spend"), segments, threads=1),
            table(("set", "at random", "`knn`", "default", "at best", "training"), overlaps, threads=1),
        ]
    )


def _rows(data: DataSet, name: str) -> Iterator[dict[str, str]]:
    with gzip.open(data.files[name], "rt", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def _baskets(data: DataSet, name: str, holder: str, held: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    for row in _rows(data, name):
        found[row[holder]].add(row[held])
    return found


def jaccard(baskets: list[set[str]]) -> np.ndarray:
    """The Jaccard index of each two baskets, and 0 for a basket with itself."""
    numbers: dict[str, int] = {}
    pairs = [(n, numbers.setdefault(item, len(numbers))) for n, basket in enumerate(baskets) for item in basket]
    holds = csr_array((np.ones(len(pairs), np.float32), tuple(np.array(pairs).T)))
    shared = (holds @ holds.T).toarray()
    sizes = shared.diagonal().copy()
    np.fill_diagonal(shared, 0)
    return shared / (sizes[:, None] + sizes - shared)


def _overlap_figures(server: Server, request: dict[str, Any], baskets: dict[str, set[str]]) -> list[str]:
    keys, indexes, figures = list(baskets), jaccard(list(baskets.values())), []
    for algorithm in ("knn", "auto"):
        started = server.cpu_seconds()
        server.train(request | {"algorithm": algorithm})
        seconds = server.cpu_seconds() - started
        asked = ({"a": keys[block], "b": keys} for block in blocks(len(keys), _ASKED))
        distances = np.vstack(
            [server.call("POST", f"models/{request['name']}/distances", json=body)["distances"] for body in asked]
        )
        np.fill_diagonal(distances, np.inf)
        figures.append(np.take_along_axis(indexes, distances.argsort(axis=1)[:, :NEIGHBOURS], axis=1).mean())
    random, best = indexes.sum() / (indexes.size - len(keys)), np.sort(indexes)[:, -NEIGHBOURS:].mean()
    return [*(f"{figure:.3f}" for figure in (random, *figures, best)), f"{seconds:.1f} s"]


def _segments(server: Server, data: DataSet) -> Iterator[list[str]]:
    """Each segment's medians, worked out from the files."""
    invoices, spend, last = Counter[str](), defaultdict[str, float](float), dict[str, datetime]()
    for row in _rows(data, "invoice"):
        key, time = row["customer_id"], datetime.fromisoformat(row["time"])
        invoices[key] += 1
        last[key] = max(time, last.get(key, time))
    for row in _rows(data, "line"):
        spend[row["customer_id"]] += float(row["amount"])
    server.train({"name": "segments", "dataset": data.name, "root": "customer", "task": "clustering"})
    keys, end, members = list(last), max(last.values()), defaultdict(list)
    for block in blocks(len(keys), _ASKED):
        answers = server.call("POST", "models/segments/predict", json={"keys": keys[block]})["predictions"]
        for key, answer in zip(keys[block], answers, strict=True):
            members[answer["prediction"]].append((invoices[key], (end - last[key]).days, spend[key]))
    for label, rows in sorted(members.items()):
        yield [label, f"{100 * len(rows) / len(keys):.0f} %", *(f"{each:,.0f}" for each in np.median(rows, axis=0))]
