"""A real Dask scheduler with its workers, as processes on loopback, and some work for them to import."""

import multiprocessing
import os
import socket
import time

import dask
from distributed import Client, get_worker
from distributed.cli import dask_scheduler, dask_worker

from kinwise.engine.threads import checkpoint
from kinwise.errors import TooLarge

_QUIET = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
_COMMANDS = {"scheduler": dask_scheduler.main, "worker": dask_worker.main}
# Importing takes most of a worker's start, so all are forked from one fresh process that has done it.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["kinwise.services.evaluations.cross_validation", "distributed"])


def _dask(directory, command, *arguments):
    with (directory / f"{command}-{os.getpid()}.log").open("w") as log:
        os.dup2(log.fileno(), 2)
    dask.config.set({"temporary-directory": str(directory)})
    _COMMANDS[command]([*arguments, *_QUIET])


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)


class Processes:
    """`admin` is the tests' own connection to the scheduler."""

    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address, self._directory = f"tcp://127.0.0.1:{self._port}", directory
        self.admin, self._started, self._workers = None, [], {}

    def _start(self, *arguments):
        process = _FORKS.Process(target=_dask, args=(self._directory, *arguments), daemon=True)
        process.start()
        self._started.append(process)
        return process

    def start_scheduler(self):
        if self.admin is None:
            self._start("scheduler", "--port", str(self._port))
            self.admin = Client(self.address, timeout=90, set_as_default=False)

    def start_workers(self):
        """Make them two again, without waiting for them."""
        while len(self._workers) < 2:
            options = "--nthreads", "1", "--no-nanny", "--preload", "kinwise.services.worker"
            process = self._start("worker", self.address, *options)
            self._workers[process.pid] = process

    def wait_for_workers(self):
        self.start_workers()
        until(lambda: len(self.admin.nthreads()) == 2)

    def kill_worker(self, address):
        process = self._workers.pop(self.admin.run(os.getpid, workers=[address])[address])
        process.kill()
        process.join()
        self.start_workers()

    def counts(self, name):
        """A counter of each worker's state, such as `executed_count`."""
        return self.admin.run(lambda dask_worker: getattr(dask_worker.state, name))

    def close(self):
        if self.admin:
            self.admin.close()
        for process in self._started:
            process.kill()
            process.join()
        self.admin, self._workers = None, {}


def process_id(shared, item):
    return os.getpid()


def refuse(shared, item):
    raise TooLarge("Too much.", code="too_much", worker=get_worker().address)


def endless(shared, item):
    while True:
        checkpoint()
        time.sleep(0.01)
