"""What runs on a Dask worker. Start one with `dask worker ADDRESS --preload kinwise.services.worker`.

The scheduler imports this module too, so the kernels are imported only on a worker, and data travels as bytes.
"""

import pickle
import threading
from concurrent.futures import CancelledError
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

import numpy as np
from distributed import Worker, get_worker
from threadpoolctl import threadpool_limits

from kinwise.engine.threads import use_threads, watched_by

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


def dask_setup(worker: Worker) -> None:
    """Dask calls this before the worker joins, so that no task waits for the compiler."""
    _prepare(worker.state.nthreads)


@cache
def _prepare(threads: int) -> None:
    import_module("kinwise.services.crossing")
    use_threads(threads)
    # As on the server: threads inside BLAS would change the last digits.
    threadpool_limits(1, user_api="blas")


def run_task(versions: str, common: Parcel, piece: Parcel) -> Any:
    """`common` holds the work and what its tasks share."""
    worker = get_worker()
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
