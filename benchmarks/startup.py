"""How long `kinwise serve` takes to answer and to train, and the memory that it holds: after an install, and later."""

import time
from pathlib import Path

import psutil

from benchmarks.report import megabytes, table
from benchmarks.server import serving
from benchmarks.training import ALGORITHMS, scratch

HEADINGS = ["start", "until `/healthz` answers", "memory then", "until the first model", "memory after three models"]


def run(threads: int) -> str:
    with scratch() as compiled:
        rows = [[name, *_start(compiled, threads)] for name in ("First", "Later")]
    return table(HEADINGS, rows, threads=threads)


def _start(compiled: Path, threads: int) -> list[str]:
    start = time.perf_counter()
    with serving(threads, compiled=compiled) as server:
        process = psutil.Process(server.pid)
        answering, at_rest = time.perf_counter() - start, process.memory_info().rss
        trained = []
        for algorithm in ALGORITHMS:
            server.warm_up(algorithm)
            trained.append(time.perf_counter() - start)
        after = process.memory_info().rss
        # The later start is to find every kernel compiled.
        while any(child.status() != psutil.STATUS_ZOMBIE for child in process.children()):
            time.sleep(0.1)
    return [f"{answering:.1f} s", megabytes(at_rest), f"{trained[0]:.1f} s", megabytes(after)]
