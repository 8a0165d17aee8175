"""How long `kinwise serve` takes to answer: the first time, when it compiles its kernels, and later."""

import time
from pathlib import Path

from benchmarks.report import megabytes, table
from benchmarks.server import serving
from benchmarks.training import ALGORITHMS, scratch


def run(threads: int) -> str:
    with scratch() as compiled:
        rows = [[name, *_start(compiled, threads)] for name in ("First", "Later")]
    headings = ["start", "until `/healthz` answers", "peak memory", "then three small models", "kernels compiled late"]
    return table(headings, rows, threads=threads)


def _start(compiled: Path, threads: int) -> list[str]:
    start = time.perf_counter()
    with serving(threads, compiled=compiled) as server:
        seconds, peak, kernels = time.perf_counter() - start, server.peak_rss(), set(compiled.rglob("*.nbc"))
        start = time.perf_counter()
        for algorithm in ALGORITHMS:
            server.warm_up(algorithm)
        working, late = time.perf_counter() - start, set(compiled.rglob("*.nbc")) - kernels
    return [f"{seconds:.1f} s", megabytes(peak), f"{working:.1f} s", str(len(late))]
