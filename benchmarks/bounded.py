"""Shapes that would exhaust memory if every example held its own copy of what it reaches."""

import time
from typing import Any

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.generated import own_sets, shared_set
from benchmarks.memory import reset_peak
from benchmarks.report import megabytes, progress, table
from benchmarks.server import Server
from benchmarks.training import ALGORITHMS, request_for, scratch, stored, warm

EXAMPLES, CHILDREN = 5000, 1_000_000
PATIENCE_SECONDS = 60


def run(threads: int, quick: bool = False) -> str:
    count, size = (EXAMPLES // 10, CHILDREN // 10) if quick else (EXAMPLES, CHILDREN)
    rows = []
    with scratch() as folder:
        shapes = {
            f"One parent of {size:,} rows": own_sets(folder / "skewed", np.array([size] + [10] * (count - 1))).data,
            f"A shared look-up over {size:,} rows": shared_set(folder / "shared", count, size),
        }
        for name, data in shapes.items():
            with stored(data, threads) as data_dir:
                for algorithm in ALGORITHMS:
                    with warm(data_dir, algorithm, threads) as server:
                        for as_of in (False, "day"):
                            cells = _attempt(server, request_for(data, algorithm) | {"as_of": as_of})
                            rows.append([name, f"`{algorithm}`", "yes" if as_of else "no", *cells])
                            progress(", ".join(rows[-1]))
    return table(["shape", "model", "`as_of`", "outcome", "time", "peak memory"], rows, threads=threads)


def _attempt(server: Server, request: dict[str, Any]) -> list[str]:
    reset_peak(server.pid)
    start = time.perf_counter()
    reply = server.http.post("/v1/models", params={"wait": PATIENCE_SECONDS}, json=request)
    figures = [f"{time.perf_counter() - start:.1f} s", megabytes(server.peak_rss())]
    if reply.is_server_error:
        raise BenchmarkError(f"Training answered {reply.status_code}: {reply.text}")
    server.http.delete(f"/v1/models/{request['name']}")
    answer = reply.json()
    if problem := answer if reply.is_error else answer["error"]:
        progress(problem["detail"])
        return [f"refused: `{problem['code']}`", *figures]
    return [answer["status"], *figures]
