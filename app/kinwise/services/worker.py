"""What runs on a Dask worker, and how both ends secure their connection. Start one with `kinwise worker ADDRESS`.

The scheduler imports this module too, so the learners are imported only on a worker, and data travels as bytes.
"""

import pickle
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any, Literal

import dask
import numpy as np
from distributed import Security, Worker, get_worker
from distributed.cli import dask_worker
from distributed.comm.addressing import parse_address, parse_host_port
from threadpoolctl import threadpool_limits

from kinwise.engine.deferred import Deferred
from kinwise.engine.features.sentence_files import use_encoder_folder
from kinwise.engine.kernels import every_kernel
from kinwise.engine.threads import use_threads, watched_by
from kinwise.errors import InvalidInput
from kinwise.settings import Settings, is_loopback

memory = Deferred("kinwise.services.jobs.memory")

# Read at import: they describe the code that is running, whatever is installed later.
VERSIONS = ", ".join(f"{name} {version(name)}" for name in ("kinwise", "numba", "numpy", "scikit-learn", "scipy"))
Role = Literal["client", "worker"]
# Dask would have each array of 128 kB mapped anew, which costs a fold a fifth of its time; here memory goes back after
# each task instead. And its profiler takes the interpreter every 10 ms, for a dashboard that is off.
_DASK_DEFAULTS = {
    "nanny": {"pre-spawn-environ": {"MALLOC_TRIM_THRESHOLD_": None}},
    "worker": {"profile": {"enabled": False}},
}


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
    """Run a worker until it is stopped. `options` are those of `dask worker`, and outrank the settings."""
    # Checked here, because Dask passes over a preload's refusal.
    security_for(address, "worker")
    dask.config.update_defaults({"distributed": _DASK_DEFAULTS})
    quiet = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    # Dask itself shares the cores among several processes.
    cores = (
        () if any(option.startswith("--nworkers") for option in options) else ("--nthreads", str(Settings().threads))
    )
    dask_worker.main([address, "--preload", __name__, *quiet, *cores, *options], "kinwise worker")


def dask_setup(worker: Worker) -> None:
    """Load the kernels. Dask calls this before the worker joins, so that no task waits for the compiler."""
    _prepare(worker.state.nthreads)


@cache
def _prepare(threads: int) -> None:
    import_module("kinwise.services.evaluations.cross_validation")
    for kernel in every_kernel():
        kernel.compiled()
    use_threads(threads)
    use_encoder_folder(Settings().encoder_dir)
    # As on the server: threads inside BLAS would change the last digits.
    threadpool_limits(1, user_api="blas")


def run_task(versions: str, common: Parcel, piece: Parcel) -> Any:
    """Do one piece of a batch on a worker. `common` holds the function and what its tasks share."""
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
    try:
        with watched_by(stop_if_unwanted):
            return work(shared, piece.open())
    finally:
        memory.give_back_memory()


def check_address(address: str) -> bool:
    """Whether the address is one of TLS. Any other must be on loopback, as Dask runs whatever code it is sent."""
    try:
        scheme, place = parse_address(address)
        host, _ = parse_host_port(place, default_port=0)
    except ValueError as error:
        detail = f"{address!r} is not the address of a Dask scheduler. Write it as tls://HOST:PORT."
        raise InvalidInput(detail, code="bad_setting") from error
    if scheme != "tls" and not is_loopback(host):
        raise InvalidInput(
            f"The Dask scheduler at {address} is not on loopback, so it needs TLS: without it, whoever reaches the "
            f"cluster can read the rows and run code. Give the cluster certificates, and use tls://{place}.",
            code="tls_needed",
        )
    return scheme == "tls"


def security_for(address: str, role: Role) -> Security:
    """How to connect to this scheduler, with the certificates in Dask's own settings."""
    if not check_address(address):
        return Security()
    security = Security(require_encryption=True)
    try:
        if security.get_connection_args(role)["ssl_context"] is not None:
            return security
        fault = "none are set"
    except OSError as error:
        fault = f"they cannot be read ({error.strerror})"
    prefix = "DASK_DISTRIBUTED__COMM__TLS__"
    raise InvalidInput(
        f"The Dask scheduler at {address} needs certificates, and {fault}. Name their files in {prefix}CA_FILE, "
        f"{prefix}{role.upper()}__CERT and {prefix}{role.upper()}__KEY.",
        code="tls_needed",
    )
