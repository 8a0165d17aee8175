"""Filling the kernels' cache ahead of their use. `python -m kinwise.services.warm_up` does it, and waits.

Other processes compile, so the compiler neither holds this one's interpreter nor stays in its memory. Work that needs
a kernel before they have reached it moves that one to the front, and waits. Only if they fail does it compile.
"""

import hashlib
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from kinwise.engine import kernels

# Each holds its own LLVM, so one for every core would ask for more memory than the service does.
_PROCESSES = 2
_SOURCES = Path(kernels.__file__).parent
# The beginnings of the names of the kernels that a first model needs, in that order; but the slowest begins at once.
_FIRST = (
    *("growing.grow", "summaries", "hashes", "linear.shrunken_means", "scales", "growing", "trees"),
    *("rows.square_distances", "rows.pair_weighted_sums", "cells", "sets.least_in_sets", "sets.reduce_sets"),
    *("sets.add_gathered", "nearest.keep_nearest", "nearest.sort_nearest"),
)
# -P keeps the working directory, which may be anyone's, off the path of imports.
_COMMAND = (sys.executable, "-P", "-m", __spec__.name, "compiler")


class Compilers:
    """Processes that are each sent a kernel's name, and send it back once the kernel is in the cache."""

    def __init__(self, names: list[str]) -> None:
        self.missing = set(names)
        self._queued, self._begun = list(names), set[str]()
        self._changed = threading.Condition()
        self._processes: list[subprocess.Popen[bytes]] = []
        with suppress(OSError):
            while len(self._processes) < min(len(names), _PROCESSES):
                self._processes.append(subprocess.Popen(_COMMAND, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self._working = len(self._processes)
        self._feeders = [threading.Thread(target=self._feed, args=[each], name="compiler") for each in self._processes]
        for feeder in self._feeders:
            feeder.start()

    def wait_for(self, kernel: kernels.Pending) -> None:
        with self._changed:
            self._queued.sort(key=lambda name: name != kernel.name)
            self._changed.wait_for(lambda: not self._working or kernel.name not in {*self._queued, *self._begun})

    def join(self) -> None:
        for feeder in self._feeders:
            feeder.join()

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
        self.join()

    def _feed(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        name = None
        try:
            with suppress(OSError), process:
                while name := self._next(name):
                    line = f"{name}\n".encode()
                    process.stdin.write(line)
                    # Numba can be told to print as it works.
                    if line not in (each.replace(b"\r", b"") for each in process.stdout):
                        return
        finally:
            with self._changed:
                self._begun.discard(name or "")
                self._working -= 1
                self._changed.notify_all()

    def _next(self, done: str | None) -> str | None:
        with self._changed:
            if done:
                self._begun.remove(done)
                self.missing.remove(done)
                self._changed.notify_all()
                if not self.missing:
                    with suppress(OSError):
                        _receipt().touch()
            if not self._queued:
                return None
            self._begun.add(name := self._queued.pop(0))
            return name


@contextmanager
def compiling() -> Iterator[Compilers]:
    """Compile in the background what has not been compiled since the install, until the block is left."""
    names = [] if _receipt().exists() else [each.name for each in kernels.every_kernel()]
    compilers = Compilers(sorted(names, key=_urgency))
    try:
        with kernels.compiled_elsewhere(compilers.wait_for):
            yield compilers
    finally:
        compilers.stop()


def compile_all() -> bool:
    """Wait until the cache is full. False if a compiler failed."""
    with compiling() as compilers:
        compilers.join()
    return not compilers.missing or not kernels.cache_is_kept()


def _urgency(name: str) -> int:
    return next((place for place, start in enumerate(_FIRST) if name.startswith(start)), len(_FIRST))


def _receipt() -> Path:
    """Where the cache is noted as full. Asking Numba itself would load the compiler. No result depends on this note."""
    digest = hashlib.sha256(f"{sys.version} {version('numba')} {_SOURCES}".encode())
    for source in sorted(_SOURCES.glob("*.py")):
        digest.update(source.read_bytes())
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or _SOURCES / "__pycache__")
    return folder / f"compiled-{digest.hexdigest()[:16]}"


def _compile_what_is_named() -> None:
    if kernels.cache_is_kept():
        known = {each.name: each for each in kernels.every_kernel()}
        for line in sys.stdin:
            known[line.strip()].compiled()
            sys.stdout.write(line)
            sys.stdout.flush()


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(0 if compile_all() else 1)
    # Ctrl-C reaches the server's whole process group, and a server that is killed leaves a broken pipe.
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _compile_what_is_named()
