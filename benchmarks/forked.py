"""A real `kinwise serve` that costs little to start: it is forked from a process that has loaded its code."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks.server import Server, connected
from kinwise.cli.main import app


@dataclass(frozen=True)
class Life:
    """A process that has not touched its data directory until it is told to `begin`."""

    process: BaseProcess
    pid: int
    pipe: Connection
    log: Path

    def begin(self) -> None:
        self.pipe.send(None)

    def has_begun(self) -> bool:
        """Whether it serves by now, or has ended."""
        return self.pipe.poll()

    def server(self) -> AbstractContextManager[Server]:
        with open(self.pipe.fileno(), closefd=False) as output:
            return connected(self.pid, output.readline(), self.log)


@contextmanager
def life(data_dir: Path, log: Path) -> Iterator[Life]:
    """On leaving, the process is killed if it still runs."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.preloaded", __name__])
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(data_dir, log, theirs))
    with ours:
        with theirs:
            process.start()
        try:
            assert process.pid is not None
            yield Life(process, process.pid, ours, log)
        finally:
            process.kill()
            process.join()


def _serve(data_dir: Path, log: Path, parent: Connection) -> None:
    parent.recv()
    with log.open("w") as errors:
        os.dup2(parent.fileno(), 1)
        os.dup2(errors.fileno(), 2)
    app(["serve", "--host=127.0.0.1", "--port=0", f"--data-dir={data_dir}"])
