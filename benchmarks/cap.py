"""Holding a program to an amount of memory, as a container does."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from benchmarks.errors import BenchmarkError

_CGROUPS = Path("/sys/fs/cgroup")


@contextmanager
def memory_cap(size: int) -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Yield a block: what this process starts within it is killed if it needs more than `size` bytes."""
    paths = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in paths:
        own = parent = _CGROUPS / f"memory{paths['memory']}"
        limit = "memory.limit_in_bytes"
    else:
        # In version 2 of cgroups, one that has processes cannot have limited ones below it.
        own = Path(f"{_CGROUPS}{paths['']}")
        parent, limit = own.parent, "memory.max"
    capped = parent / f"kinwise-benchmark-{os.getpid()}"

    @contextmanager
    def inside() -> Iterator[None]:
        (capped / "cgroup.procs").write_text(str(os.getpid()))
        try:
            yield
        finally:
            (own / "cgroup.procs").write_text(str(os.getpid()))

    try:
        capped.mkdir()
    except OSError as error:
        raise BenchmarkError(f"A memory cap needs leave to make a cgroup in {parent}: {error.strerror}.") from error
    try:
        (capped / limit).write_text(str(size))
        yield inside
    finally:
        capped.rmdir()
