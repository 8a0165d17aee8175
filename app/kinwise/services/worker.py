"""What runs on a Dask worker. Start one with `kinwise worker ADDRESS`.

The scheduler imports this module too, so the kernels are imported only on a worker, and data travels as bytes.
"""

import pickle
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
from distributed import Worker, get_worker
from distributed.cli import dask_worker
from threadpoolctl import threadpool_limits

from kinwise.engine.threads import use_threads, watched_by
from kinwise.services.cluster_security import check_address, security_for

# Read at import: they describe the code that is running, whatever is installed later.
VERSIONS = ", ".join(f"{name} {version(name)}" for name in ("kinwise", "numba", "numpy", "scikit-learn", "scipy"))


class Parcel:
    """A pickled value, which each process unpickles once.

    So the tasks on one worker share what the value caches, and those caches never travel between workers.
    """

    def __init__(self, data: np.ndarray) -> None:
        self._data, self._opened, self._lock = data, list[Any](), threading.Lock()

    @classmethod
    def of(cls, value: object) -> "Parcel":
        # As an array, Dask sends the bytes without copying them.
        return cls(np.frombuffer(pickle.dumps(value, protocol=5), np.uint8))

    def open(self) -> Any:
        with self._lock:
            if not self._opened:
                self._opened.append(pickle.loads(self._data.data))
        return self._opened[0]

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        return Parcel, (self._data,)

    def __sizeof__(self) -> int:
        return self._data.nbytes


def run_worker(address: str, options: Sequence[str]) -> None:
    """Until it is stopped. `options` are those of `dask worker`, which passes over a preload's refusal."""
    security_for(address, "worker")
    quiet = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    dask_worker.main([address, "--preload", __name__, *quiet, *options], "kinwise worker")


def dask_setup(worker: Worker) -> None:
    """Dask calls this before the worker joins, so that no task waits for the compiler."""
    _prepare(worker.state.nthreads)


@cache
def _prepare(threads: int) -> None:
    import_module("kinwise.services.evaluations.cross_validation")
    use_threads(threads)
    # As on the server: threads inside BLAS would change the last digits.
    threadpool_limits(1, user_api="blas")


def run_task(versions: str, common: Parcel, piece: Parcel) -> Any:
    """`common` holds the work and what its tasks share."""
    worker = get_worker()
    check_address(worker.scheduler.address)
    if versions != VERSIONS:
        raise RuntimeError(f"The worker at {worker.address} has {VERSIONS}, but the server has {versions}")
    dask_setup(worker)
    task = worker.state.tasks[worker.get_current_task()]

    def stop_if_unwanted() -> None:
        # Dask cannot interrupt a thread. It only marks the task, once the server has let go of it or has died.
        if task.state == "cancelled":
            raise CancelledError

    work, shared = common.open()
    with watched_by(stop_if_unwanted):
        return work(shared, piece.open())
