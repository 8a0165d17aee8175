"""One pool of threads for all computing, and a way to stop that work.

Kernels are serial and release the GIL; this pool deals them out over the cores. Work is always cut into the same
pieces, so the number of threads changes no result.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_watcher: ContextVar[Callable[[], None] | None] = ContextVar("watcher", default=None)
_helpers = 0
_pool = ThreadPoolExecutor(1, thread_name_prefix="kinwise-compute")


def use_threads(count: int) -> None:
    """Let each piece of work run on `count` threads: its caller's and the pool's."""
    global _helpers, _pool
    if count - 1 != _helpers:
        _helpers = count - 1
        _pool = ThreadPoolExecutor(max(_helpers, 1), thread_name_prefix="kinwise-compute")


@contextmanager
def watched_by(watcher: Callable[[], None]) -> Iterator[None]:
    """Call `watcher` between pieces of work, on whichever thread runs them. It stops the work by raising."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def is_watched() -> bool:
    return _watcher.get() is not None


def checkpoint() -> None:
    if watcher := _watcher.get():
        watcher()


def _run_offered(offered: list[Callable[[], None]]) -> None:
    offered[0]()


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `work` to each item, and return the results in order.

    The caller works too, and never waits for a thread that has not started. So calls can nest, and a query does
    not queue behind a training job that occupies the pool.
    """
    pending = list(enumerate(items))[::-1]
    count = len(pending)
    results: dict[int, R] = {}
    lock = threading.Lock()

    def drain() -> None:
        try:
            while True:
                with lock:
                    if not pending:
                        return
                    position, item = pending.pop()
                checkpoint()
                results[position] = work(item)
        except BaseException:
            with lock:
                pending.clear()
            raise

    # A cancelled future stays in the queue while the pool is busy, so it must not keep the work's arrays alive.
    offered = [drain]
    futures = [_pool.submit(copy_context().run, _run_offered, offered) for _ in range(min(_helpers, count - 1))]
    try:
        drain()
    finally:
        failures = [future.exception() for future in futures if not future.cancel()]
        offered.clear()
    for failure in failures:
        if failure is not None:
            raise failure
    return [results[position] for position in range(count)]
