"""An evaluation on two Dask workers against one: a real scheduler and `kinwise worker`s of one thread, on loopback."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.generated import own_sets
from benchmarks.report import table
from benchmarks.server import WAIT_SECONDS, Server, environment_for, program, serving
from benchmarks.training import scratch
from kinwise.engine.deferred import Deferred

# It is an extra, which the other benchmarks do without.
distributed = Deferred("distributed")

FOLDS = 10
_ITEMS, _EVENTS = 3000, 10
_START_SECONDS = 120


@dataclass(frozen=True)
class Timing:
    """From the request to the ready evaluation. `busy_seconds` is the time of all its folds together."""

    workers: int
    seconds: float
    busy_seconds: float

    @property
    def busy_share(self) -> float:
        return self.busy_seconds / (self.workers * self.seconds)


@dataclass(frozen=True)
class Scaling:
    one: Timing
    two: Timing

    @property
    def speed_up(self) -> float:
        return self.one.seconds / self.two.seconds


def measure(quick: bool = False) -> Scaling:
    """Fails unless the workers do every fold, and both ways give the same results."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    with (
        scratch() as folder,
        serving(1, settings={"KINWISE_DASK_SCHEDULER": address}) as server,
        _cluster(folder, port) as admin,
    ):
        requests = {}
        for name, items in (("small", 200), ("large", 300 if quick else _ITEMS)):
            data = own_sets(folder / name, np.full(items, _EVENTS)).data
            server.upload(data)
            requests[name] = data.model | {"dataset": name}
        # A fold for each worker, which loads what learning needs.
        _evaluate(server, admin, requests["small"], folds=2)
        two, expected = _evaluate(server, admin, requests["large"], FOLDS)
        admin.retire_workers([min(admin.nthreads())])
        one, found = _evaluate(server, admin, requests["large"], FOLDS)
    if (one.workers, two.workers) != (1, 2) or found != expected:
        raise BenchmarkError(f"{one.workers} and {two.workers} workers were to be 1 and 2, with the same results.")
    return Scaling(one, two)


def table_of(scaling: Scaling) -> str:
    rows = [
        [
            each.workers,
            f"{each.seconds:.1f} s",
            f"{scaling.one.seconds / each.seconds:.2f}×",
            f"{each.busy_seconds / FOLDS:.2f} s",
            f"{each.busy_share:.0%}",
        ]
        for each in (scaling.one, scaling.two)
    ]
    return table(["workers", "time", "speed-up", "one fold", "share of the time that they work"], rows, threads=1)


def _evaluate(server: Server, admin: Any, request: dict[str, Any], folds: int) -> tuple[Timing, object]:
    with distributed.get_task_stream(admin) as stream:
        start = time.perf_counter()
        evaluation = server.call("POST", f"evaluations?wait={WAIT_SECONDS}", json=request | {"cv": {"folds": folds}})
        seconds = time.perf_counter() - start
    spans = [span for task in stream.data for span in task["startstops"] if span["action"] == "compute"]
    if len(spans) != folds:
        raise BenchmarkError(f"The workers did {len(spans)} of {folds} folds.")
    busy = sum(span["stop"] - span["start"] for span in spans)
    predictions = server.call("GET", f"evaluations/{evaluation['id']}/predictions?limit=100000")["items"]
    return Timing(len({task["worker"] for task in stream.data}), seconds, busy), (evaluation["folds"], predictions)


@contextmanager
def _cluster(folder: Path, port: int) -> Iterator[Any]:
    """A scheduler with two workers, and a connection to it."""
    address, log = f"tcp://127.0.0.1:{port}", folder / "cluster.log"
    quiet = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    scheduler = [program("dask"), "scheduler", "--host=127.0.0.1", f"--port={port}", *quiet]
    worker = [program("kinwise"), "worker", address, "--", "--host=127.0.0.1", f"--local-directory={folder}"]
    with ExitStack() as running, log.open("w") as output:
        for command in (scheduler, worker, worker):
            process = subprocess.Popen(command, cwd=folder, env=environment_for(1), stdout=output, stderr=output)
            running.enter_context(process)
            running.callback(process.terminate)
        try:
            admin = running.enter_context(distributed.Client(address, timeout=_START_SECONDS, set_as_default=False))
            admin.wait_for_workers(2, timeout=_START_SECONDS)
        except OSError as error:
            raise BenchmarkError(f"The cluster did not start:\n{log.read_text()}") from error
        yield admin
