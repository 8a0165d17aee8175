"""Many clients query a real server while others change it. Every answer must be one that was known beforehand.

Work in flight moves memory by a tenth either way, which would hide a slow leak. So the load comes in rounds, and memory
is read at rest between them. Libraries' files are left out of it, since Linux maps and drops their pages as it likes.
"""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from random import Random

import httpx2
import numpy as np
import psutil

from benchmarks.errors import BenchmarkError
from benchmarks.report import megabytes, progress
from benchmarks.server import Server, serving
from benchmarks.stress_scene import Scene
from benchmarks.stress_trend import FEWEST_READINGS, MOST_GROWTH, fit_trend
from benchmarks.training import scratch

# Each client then finishes what it has begun.
_ROUND_SECONDS = 10
_PATIENCE_SECONDS = 120
# DuckDB is relieved of what it caches within four seconds of its last query.
_REST_SECONDS = 5


@dataclass
class Outcome:
    """`memory` has the seconds of load so far and the server's own bytes, after each round."""

    latencies: list[float] = field(default_factory=list)
    changes: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    memory: list[tuple[float, int]] = field(default_factory=list)


def measure(seconds: float, clients: int, threads: int = 2, items: int = 200) -> Outcome:
    outcome = Outcome()
    with scratch() as folder, serving(threads) as server, ExitStack() as stack:
        scene = Scene(server, folder, items)

        def query(rng: Random, own: Server) -> None:
            outcome.latencies.append(scene.check(own, rng.choice(scene.questions)))

        def change(name: str, own: Server) -> None:
            scene.changes[name](own)
            outcome.changes[name] += 1

        def repeat(end: float, step: Callable[[Server], None], own: Server) -> None:
            while True:
                try:
                    step(own)
                except (BenchmarkError, httpx2.TransportError) as error:
                    outcome.faults.append(f"{type(error).__name__}: {error}")
                if time.monotonic() > end:
                    return

        steps = [partial(query, Random(n)) for n in range(clients)] + [partial(change, name) for name in scene.changes]
        connect = partial(httpx2.Client, base_url=server.http.base_url, timeout=_PATIENCE_SECONDS, trust_env=False)
        own = [Server(stack.enter_context(connect()), server.pid) for _ in steps]
        pool, loaded = stack.enter_context(ThreadPoolExecutor(len(steps))), 0.0
        while loaded < seconds:
            start = time.monotonic()
            list(pool.map(partial(repeat, start + min(_ROUND_SECONDS, seconds - loaded)), steps, own))
            loaded += time.monotonic() - start
            scene.settle(server)
            time.sleep(_REST_SECONDS)
            memory = psutil.Process(server.pid).memory_info()
            outcome.memory.append((loaded, memory.rss - memory.shared))
            progress(f"After {loaded:.0f} s: {outcome.memory[-1][1] / 1e6:.1f} MB.")
        jobs = server.call("GET", "jobs?limit=100000")["items"]
        outcome.faults += [f"A job failed: {job}" for job in jobs if job["error"] and job["error"]["status"] >= 500]
    return outcome


def run(seconds: float, clients: int, threads: int) -> str:
    outcome = measure(seconds, clients, threads)
    median, slow = np.percentile(outcome.latencies or [np.nan], [50, 99]) * 1000
    memory = f"Memory is not judged: that takes {FEWEST_READINGS} rounds, and there were {len(outcome.memory)}."
    if trend := fit_trend(outcome.memory):
        memory = (
            f"After warm-up, the server's own memory was {megabytes(trend.level)}, and moved by "
            f"{trend.slope / 1e6:+.2f} MB a minute (95 %: {trend.low / 1e6:+.2f} to {trend.high / 1e6:+.2f})."
        )
        if trend.is_leak:
            outcome.faults.append(f"Memory keeps growing by more than {MOST_GROWTH / 1e6:g} MB a minute.")
    lines = [
        f"{clients} clients, {seconds:g} s: {len(outcome.latencies):,} right answers "
        f"(median {median:.0f} ms, 99th percentile {slow:.0f} ms), {len(outcome.faults)} faults.",
        "Meanwhile: " + ", ".join(f"{count} × {name}" for name, count in outcome.changes.items()) + ".",
        memory,
    ]
    if outcome.faults:
        raise BenchmarkError("\n".join([*lines, *list(dict.fromkeys(outcome.faults))[:20]]))
    return "\n".join(lines)
