"""Running a batch of tasks on Dask. Whatever the cluster cannot finish is left to the server's own threads."""

import logging
import time
from collections import Counter, deque
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from uuid import uuid4

import dask
from distributed import Client, Future, KilledWorker

from kinwise.engine.executors import Batch
from kinwise.engine.threads import checkpoint
from kinwise.errors import KinwiseError
from kinwise.services.jobs.live_job import Cancelled
from kinwise.services.worker import VERSIONS, Parcel, run_task, security_for

log = logging.getLogger(__name__)

# How long the scheduler may take to answer.
TIMEOUT_SECONDS = 5.0
# How long a failed cluster is left alone, so that not every batch waits for the timeout.
REST_SECONDS = 30.0
# How soon a cancelled job is noticed while tasks run.
_POLL_SECONDS = 0.2
# Attempts in a row that may finish no task.
_ATTEMPTS = 3


class _Lost(Exception):
    """Data or tasks went down with a worker, or with the scheduler."""


class DaskCluster:
    """Runs batches on Dask. Each attempt has its own connection, whose closing frees its tasks and data."""

    def __init__(self, address: str) -> None:
        self._address, self._rests_until = address, 0.0
        self._security = security_for(address, "client")
        # Blocks of rows are meant to travel inside their tasks.
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})

    def __call__(self, batch: Batch) -> None:
        if time.monotonic() < self._rests_until:
            return
        try:
            self._run(batch)
        except (KinwiseError, Cancelled):
            raise
        except Exception as error:
            # A bug in the work itself is raised again when the task runs here.
            self._rests_until = time.monotonic() + REST_SECONDS
            log.warning(
                "The Dask cluster at %s cannot be used (%s: %s). Work runs on this server for the next %.0f seconds.",
                *(self._address, type(error).__name__, error, REST_SECONDS),
            )

    def _connect(self) -> Client:
        return Client(
            self._address, timeout=TIMEOUT_SECONDS, set_as_default=False, name="kinwise", security=self._security
        )

    def _run(self, batch: Batch) -> None:
        fruitless = 0
        while left := len(batch.unfinished()):
            checkpoint()
            try:
                with self._connect() as client:
                    _attempt(client, batch)
            except _Lost as lost:
                fruitless = fruitless + 1 if len(batch.unfinished()) == left else 0
                if fruitless == _ATTEMPTS:
                    raise RuntimeError(f"The work was lost {_ATTEMPTS} times in a row") from lost
                log.warning("The Dask cluster at %s lost some work, which is sent again.", self._address)


def _attempt(client: Client, batch: Batch) -> None:
    """Keep each worker one task ahead of its threads, so that only those tasks' pieces are in memory.

    Left to itself, Dask would crowd the tasks onto the worker that first got the shared data.
    """
    _threads(client)
    common = client.scatter(Parcel.of((batch.work, batch.shared)), hash=False, direct=False, timeout=TIMEOUT_SECONDS)
    waiting, name = deque(batch.unfinished()), batch.work.__name__.strip("_")
    running: dict[Future, tuple[int, str]] = {}
    ended: SimpleQueue[Future] = SimpleQueue()
    while waiting or running:
        checkpoint()
        if common.status != "finished":
            raise _Lost
        threads, load = _threads(client), Counter(worker for _, worker in running.values())
        slots = sorted((slot, worker) for worker in threads for slot in range(load[worker], threads[worker] + 1))
        for slot, worker in slots:
            # The last tasks wait for a free thread, or one might queue at a busy worker while another has nothing.
            if len(waiting) <= (sum(threads.values()) if slot == threads[worker] else 0):
                continue
            checkpoint()
            task = waiting.popleft()
            arguments = VERSIONS, common, Parcel.of(batch.piece(task))
            key = f"{name}-{uuid4().hex}"
            future = client.submit(run_task, *arguments, key=key, workers=[worker], allow_other_workers=True)
            running[future] = task, worker
            future.add_done_callback(ended.put)
        try:
            future = ended.get(timeout=_POLL_SECONDS)
        except Empty:
            continue
        batch.finish(running.pop(future)[0], _result(future))


def _threads(client: Client) -> dict[str, int]:
    """Each worker's threads, by its address."""
    if client.status != "running":
        raise _Lost
    if not (threads := client.nthreads(callback_timeout=TIMEOUT_SECONDS)):
        raise RuntimeError("It has no workers")
    return threads


def _result(future: Future) -> object:
    try:
        return future.result(timeout=TIMEOUT_SECONDS)
    except (CancelledError, KilledWorker, TimeoutError) as error:
        raise _Lost from error
    finally:
        future.release()
