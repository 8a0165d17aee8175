"""How long `kinwise serve` takes to answer and to train, and the memory that it holds: after an install, and later."""

import statistics
import time
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from benchmarks.report import megabytes, table
from benchmarks.server import serving
from benchmarks.sets import DataSet
from benchmarks.training import ALGORITHMS, request_for, scratch

HEADINGS = [
    "start",
    "until `/healthz` answers",
    "memory then",
    "until the first model",
    "at rest after three models",
    "at rest after Financial",
    "of that, libraries' files",
]
# DuckDB is relieved of its cached blocks within four seconds, and its allocator then takes a moment.
_REST_SECONDS = 6
_LATER_STARTS = 3


@dataclass(frozen=True)
class Start:
    """Seconds count from the start of the process. `mapped_bytes` are the part of `after_job_bytes` that is files'."""

    answering_seconds: float
    started_bytes: int
    first_model_seconds: float
    after_models_bytes: int
    after_job_bytes: int
    mapped_bytes: int


@dataclass(frozen=True)
class Starts:
    first: Start
    later: Start


def measure(data: Path, threads: int) -> Starts:
    """A later start's time to answer is the median of three."""
    financial = DataSet.read(data / "financial")
    with scratch() as compiled:
        first, later = (_start(compiled, threads, financial) for _ in range(2))
        seconds = [later.answering_seconds]
        while len(seconds) < _LATER_STARTS:
            start = time.perf_counter()
            with serving(threads, compiled=compiled):
                seconds.append(time.perf_counter() - start)
    return Starts(first, replace(later, answering_seconds=statistics.median(seconds)))


def table_of(starts: Starts, threads: int) -> str:
    rows = [
        [
            name,
            f"{start.answering_seconds:.1f} s",
            megabytes(start.started_bytes),
            f"{start.first_model_seconds:.1f} s",
            *map(megabytes, (start.after_models_bytes, start.after_job_bytes, start.mapped_bytes)),
        ]
        for name, start in (("First", starts.first), ("Later", starts.later))
    ]
    return table(HEADINGS, rows, threads=threads)


def _start(compiled: Path, threads: int, financial: DataSet) -> Start:
    start = time.perf_counter()
    with serving(threads, compiled=compiled) as server:
        process = psutil.Process(server.pid)
        answering, started = time.perf_counter() - start, process.memory_info().rss
        trained = []
        for algorithm in ALGORITHMS:
            server.warm_up(algorithm)
            trained.append(time.perf_counter() - start)
        time.sleep(_REST_SECONDS)
        after_models = process.memory_info().rss
        server.upload(financial)
        server.train(request_for(financial, "auto"))
        time.sleep(_REST_SECONDS)
        after_job = process.memory_info()
        # The later start is to find every kernel compiled.
        while process.children():
            time.sleep(0.1)
    return Start(answering, started, trained[0], after_models, after_job.rss, after_job.shared)
