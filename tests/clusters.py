"""A real Dask scheduler with its workers, as processes on loopback, and some work for them to import."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client, get_worker

from kinwise.engine.threads import checkpoint
from kinwise.errors import TooLarge

_QUIET = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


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
        paths = {"PYTHONPATH": str(Path(__file__).parents[1]), "DASK_TEMPORARY_DIRECTORY": str(self._directory)}
        with (self._directory / f"{len(self._started)}.log").open("w") as log:
            command = [Path(sys.executable).with_name("dask"), *arguments, *_QUIET]
            self._started.append(subprocess.Popen(command, env=os.environ | paths, stdout=log, stderr=log))
        return self._started[-1]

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
        process.wait()
        self.start_workers()

    def counts(self, name):
        """A counter of each worker's state, such as `executed_count`."""
        return self.admin.run(lambda dask_worker: getattr(dask_worker.state, name))

    def close(self):
        if self.admin:
            self.admin.close()
        for process in self._started:
            process.kill()
            process.wait()
        self.admin, self._workers = None, {}


def process_id(shared, item):
    return os.getpid()


def refuse(shared, item):
    raise TooLarge("Too much.", code="too_much", worker=get_worker().address)


def endless(shared, item):
    while True:
        checkpoint()
        time.sleep(0.01)
