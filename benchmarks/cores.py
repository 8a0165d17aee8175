"""Holding a program to a number of cores, whatever threads or processes it starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def confined(cores: int | None) -> Iterator[None]:
    """What this thread starts within the block keeps to that many cores for life. `None` sets no limit."""
    if cores is None:
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
