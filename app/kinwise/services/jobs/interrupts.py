"""Stopping a job's SQL, which passes no checkpoint while it runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from kinwise.engine.threads import checkpoint, is_watched
from kinwise.storage.sql import Cursor

_POLL_SECONDS = 0.1


@contextmanager
def interruptible(cursor: Cursor) -> Iterator[None]:
    """Once this work's watcher raises, interrupt the cursor's queries, and raise the watcher's error for theirs."""
    if not is_watched():
        yield
        return
    left = threading.Event()

    def watch() -> None:
        # An interrupt between two queries is lost, so it is repeated.
        while not left.wait(_POLL_SECONDS):
            try:
                checkpoint()
            except Exception:
                cursor.interrupt()

    watcher = threading.Thread(target=copy_context().run, args=[watch], name="kinwise-interrupt")
    watcher.start()
    try:
        yield
    except Exception:
        checkpoint()
        raise
    finally:
        left.set()
        watcher.join()
