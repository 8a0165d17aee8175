"""The cost of training alone, on a server that has done nothing else with the data."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.memory import reset_peak
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet

ALGORITHMS = ("auto", "snn", "lfw-rnpc")


@dataclass(frozen=True)
class Training:
    seconds: float
    peak_bytes: int
    idle_bytes: int

    @property
    def added_bytes(self) -> int:
        return self.peak_bytes - self.idle_bytes


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="kinwise-benchmark-") as directory:
        yield Path(directory)


@contextmanager
def stored(data: DataSet, threads: int) -> Iterator[Path]:
    """A data directory that holds the set. Its server is gone, and with it the memory that the upload took."""
    with scratch() as data_dir:
        with serving(threads, data_dir=data_dir) as server:
            server.upload(data)
        yield data_dir


@contextmanager
def warm(data_dir: Path, algorithm: str, threads: int) -> Iterator[Server]:
    with serving(threads, data_dir=data_dir) as server:
        server.warm_up(algorithm)
        yield server


def request_for(data: DataSet, algorithm: str) -> dict[str, Any]:
    """The set's task, as a model that is named after its algorithm."""
    return data.model | {"name": algorithm, "dataset": data.name, "algorithm": algorithm}


def timed_training(server: Server, request: dict[str, Any]) -> Training:
    idle = reset_peak(server.pid)
    start = time.perf_counter()
    server.train(request)
    return Training(time.perf_counter() - start, server.peak_rss(), idle)
