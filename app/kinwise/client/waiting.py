"""Waits that Ctrl-C can end. On Windows, it is noticed only once a wait for a lock or a socket has returned."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.1


def result_of(future: Future[T]) -> T:
    while not future.done():
        wait([future], _POLL_SECONDS)
    return future.result()


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start `work` on a thread that, unlike an executor's, Python does not wait for when it exits."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], name="kinwise-request", daemon=True).start()
    return future


def interruptibly(work: Callable[[], T]) -> T:
    """The result of work that blocks. An interrupt abandons the work, which goes on until it ends or fails."""
    main = threading.main_thread()
    # Signals reach only the main thread. Once that has ended, as in `atexit`, no other can be started.
    if threading.current_thread() is not main or not main.is_alive():
        return work()
    return result_of(in_background(work))
