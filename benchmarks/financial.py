"""Financial, from files to a ready model: each algorithm over HTTP, beside Khiops."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import peer
from benchmarks.report import megabytes, progress, table
from benchmarks.server import serving
from benchmarks.sets import DataSet
from benchmarks.training import ALGORITHMS, request_for

KHIOPS = "Khiops"
RUNS = 3


class Cost(NamedTuple):
    loading: float
    training: float
    seconds: float
    peak_bytes: float


def measure(folder: Path, threads: int, quick: bool = False, featuretools: bool = False) -> dict[str, Cost]:
    """The median costs of `KHIOPS`, and of each of the `ALGORITHMS` by its name."""
    data = DataSet.read(folder / "financial")
    runs = defaultdict(list)
    for _ in range(1 if quick else RUNS):
        runs[KHIOPS].append(_of_peer("khiops", data, threads))
        for algorithm in ALGORITHMS:
            runs[algorithm].append(upload_and_train(data, algorithm, threads))
        progress(", ".join(f"{name} {costs[-1].seconds:.2f} s" for name, costs in runs.items()))
    if featuretools:
        runs[peer.NAME].append(_of_peer("fit", data, threads))
    return medians(runs)


def medians(runs: dict[str, list[Cost]]) -> dict[str, Cost]:
    return {name: Cost(*map(median, zip(*each, strict=True))) for name, each in runs.items()}


def table_of(costs: dict[str, Cost], threads: int) -> str:
    headings = ["model", "loading", "training", "in all", "ratio to Khiops", "peak memory"]
    return table(headings, summary(costs), threads=threads)


def summary(costs: dict[str, Cost]) -> list[list[str]]:
    return [
        [
            f"`{name}`" if name in ALGORITHMS else name,
            *(f"{seconds:.2f} s" for seconds in (cost.loading, cost.training, cost.seconds)),
            f"{cost.seconds / costs[KHIOPS].seconds:.2f}×",
            megabytes(cost.peak_bytes),
        ]
        for name, cost in costs.items()
    ]


def upload_and_train(data: DataSet, algorithm: str, threads: int) -> Cost:
    """On a server of its own, so that no algorithm gains from what another has read."""
    with serving(threads, cores=threads) as server:
        server.warm_up(algorithm)
        start = time.perf_counter()
        server.upload(data)
        loaded = time.perf_counter()
        server.train(request_for(data, algorithm))
        end = time.perf_counter()
        return Cost(loaded - start, end - loaded, end - start, server.peak_rss())


def _of_peer(mode: str, data: DataSet, threads: int) -> Cost:
    found = peer.run(mode, data.folder, threads, cores=threads)
    seconds, loading = found["seconds"], found["loading_seconds"]
    return Cost(loading, seconds - loading, seconds, found["peak_bytes"])
