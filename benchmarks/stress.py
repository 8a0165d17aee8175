"""Many clients query a real server while others change it. Every answer must be one that was known beforehand."""

import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx2
import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.memory import family_rss
from benchmarks.server import Server, serving
from benchmarks.stress_scene import Scene

# Work in flight moves memory by a tenth either way. So it has levelled off if its median over the last third of the
# run is at most this much above the middle third's peak, which steady growth passes.
MOST_GROWTH = 0.02
# A shorter run is all warm-up, so its memory is not judged.
JUDGED_SECONDS = 30
_PATIENCE_SECONDS = 120


@dataclass
class Outcome:
    latencies: list[float] = field(default_factory=list)
    changes: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    memory: list[int] = field(default_factory=list)


def thirds(memory: list[int]) -> list[float]:
    return [statistics.median(part.tolist()) for part in np.array_split(memory, 3)]


def levels_off(memory: list[int]) -> bool:
    _, middle, last = np.array_split(memory, 3)
    return bool(np.median(last) <= (1 + MOST_GROWTH) * middle.max())


def measure(seconds: float, clients: int, threads: int = 2, items: int = 200) -> Outcome:
    outcome = Outcome()
    with TemporaryDirectory(prefix="kinwise-stress-") as folder, serving(threads) as server:
        scene = Scene(server, Path(folder), items)
        end = time.monotonic() + seconds

        def repeat(step: Callable[[Server], None]) -> None:
            address = server.http.base_url
            with httpx2.Client(base_url=address, timeout=_PATIENCE_SECONDS, trust_env=False) as http:
                while True:
                    try:
                        step(Server(http, server.pid))
                    except (BenchmarkError, httpx2.TransportError) as error:
                        outcome.faults.append(f"{type(error).__name__}: {error}")
                    if time.monotonic() > end:
                        return

        def query(rng: Random, own: Server) -> None:
            outcome.latencies.append(scene.check(own, rng.choice(scene.questions)))

        def change(name: str, own: Server) -> None:
            scene.changes[name](own)
            outcome.changes[name] += 1

        steps = [partial(query, Random(n)) for n in range(clients)] + [partial(change, name) for name in scene.changes]
        with ThreadPoolExecutor(len(steps)) as pool:
            running = [pool.submit(repeat, step) for step in steps]
            for _ in range(60):
                time.sleep(seconds / 60)
                outcome.memory.append(family_rss(server.pid))
        for each in running:
            each.result()
        jobs = server.call("GET", "jobs?limit=100000")["items"]
        outcome.faults += [f"A job failed: {job}" for job in jobs if job["error"] and job["error"]["status"] >= 500]
    if seconds >= JUDGED_SECONDS and not levels_off(outcome.memory):
        outcome.faults.append("Memory in the last third of the run was mostly above the middle third's peak.")
    return outcome


def run(seconds: float, clients: int, threads: int) -> str:
    outcome = measure(seconds, clients, threads)
    median, slow = np.percentile(outcome.latencies or [np.nan], [50, 99]) * 1000
    lines = [
        f"{clients} clients, {seconds:g} s: {len(outcome.latencies):,} right answers "
        f"(median {median:.0f} ms, 99th percentile {slow:.0f} ms), {len(outcome.faults)} faults.",
        "Meanwhile: " + ", ".join(f"{count} × {name}" for name, count in outcome.changes.items()) + ".",
        "Memory in each third of the run: " + ", ".join(f"{size / 2**20:.0f} MiB" for size in thirds(outcome.memory)),
    ]
    if outcome.faults:
        raise BenchmarkError("\n".join([*lines, *list(dict.fromkeys(outcome.faults))[:20]]))
    return "\n".join(lines)
