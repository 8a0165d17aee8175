"""Loading Financial with no schema, beside DuckDB's own `read_csv` into tables."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb

from benchmarks.errors import BenchmarkError
from benchmarks.report import table
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet

_RUNS = 5


class Loading(NamedTuple):
    """The median seconds of the upload, and of DuckDB's own reading."""

    ours: float
    theirs: float


def measure(folder: Path, threads: int) -> Loading:
    data = DataSet.read(folder / "financial")
    with serving(threads) as server:
        _upload(server, data)
        runs = [(_upload(server, data), _read_csv(data, threads)) for _ in range(_RUNS)]
    return Loading(*map(median, zip(*runs, strict=True)))


def run(folder: Path, threads: int) -> str:
    ours, theirs = measure(folder, threads)
    row = [f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.1f}×"]
    return table(["Kinwise", "DuckDB `read_csv`", "ratio"], [row], threads=threads)


def _upload(server: Server, data: DataSet) -> float:
    start = time.perf_counter()
    found = server.upload(data, declared=False)["foreign_keys"]
    seconds = time.perf_counter() - start
    server.call("DELETE", f"datasets/{data.name}")
    if len(found) != len(data.schema["foreign_keys"]):
        raise BenchmarkError(f"The upload found {len(found)} foreign keys, which is not what the set has.")
    return seconds


def _read_csv(data: DataSet, threads: int) -> float:
    with (
        TemporaryDirectory(prefix="kinwise-benchmark-") as directory,
        duckdb.connect(Path(directory) / "peer.duckdb", config={"threads": threads}) as database,
    ):
        start = time.perf_counter()
        for number, path in enumerate(data.files.values()):
            database.execute(f"CREATE TABLE t{number} AS FROM read_csv(?)", [str(path)])
        return time.perf_counter() - start
