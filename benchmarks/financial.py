"""Financial, from files to a ready model: each algorithm over HTTP, beside featuretools + LightGBM."""

import time
from pathlib import Path

from benchmarks import peer
from benchmarks.peer import Cost
from benchmarks.report import table
from benchmarks.server import serving
from benchmarks.sets import DataSet

ALGORITHMS = ("lfw-rnpc", "snn", "auto")


def run(folder: Path, threads: int) -> str:
    data = DataSet.read(folder / "financial")
    theirs = peer.time_one_fit(data, threads)
    # The first server after an install compiles the kernels, which would count in its peak memory.
    with serving(threads) as server:
        server.warm_up(ALGORITHMS[0])
    costs = {f"`{algorithm}`": upload_and_train(data, algorithm, threads) for algorithm in ALGORITHMS}
    rows = [
        [name, f"{cost.seconds:.1f} s", f"{cost.seconds / theirs.seconds:.1%}", f"{cost.peak_bytes / 1e6:,.0f} MB"]
        for name, cost in (costs | {peer.NAME: theirs}).items()
    ]
    return table(["model", "time", "share of the peer's time", "peak memory"], rows, threads=threads)


def upload_and_train(data: DataSet, algorithm: str, threads: int) -> Cost:
    """On a server of its own, so that no algorithm gains from what another has read."""
    with serving(threads) as server:
        server.warm_up(algorithm)
        start = time.perf_counter()
        server.upload(data)
        server.train(data.model | {"name": algorithm, "dataset": data.name, "algorithm": algorithm})
        return Cost(time.perf_counter() - start, server.peak_rss())
