"""How much memory DuckDB may hold: a share while it works, and little at rest.

DuckDB fills whatever it is allowed with cached blocks, and spills only past that. Its own limit is 80 % of the
machine's or the container's memory, which would leave nothing for learning.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import duckdb

from kinwise.storage.memory import out_of_memory
from kinwise.storage.sql import Cursor, first_row

T = TypeVar("T")

_MIB = 1 << 20
_RESTING_BYTES = 32 * _MIB
# Requests that follow each other more closely find the blocks cached.
_REST_SECONDS = 2.0
# A query leaves a few kilobytes in DuckDB's queue of blocks to evict, up to 40 MB in all. They go only once every block
# ahead of them has gone, so the rest after this many cursors drops all blocks.
_MOST_CURSORS = 200


def usual_limit(most: int, threads: int) -> int:
    """A quarter of the memory, of which `most` is 80 %, within what so many threads need and can use.

    >>> [usual_limit(gigabytes * 2**30 * 4 // 5, threads=2) / 2**30 for gigabytes in (1, 5, 80)]
    [0.5, 1.25, 2.0]
    """
    least, useful = max(threads, 8) * 64 * _MIB, max(threads, 2) * 1024 * _MIB
    return min(max(most * 5 // 16, least), useful, most)


class BufferPool:
    """Gives out a connection's cursors, and sets its `memory_limit`. A `limit` that is given is never passed."""

    def __init__(self, connection: Cursor, threads: int, limit: int | None = None) -> None:
        self._connection = connection
        (own,) = first_row(connection, "SELECT parse_formatted_bytes(current_setting('memory_limit'))")
        self._most = limit or own
        self._usual = limit or usual_limit(own, threads)
        self._set(self._usual)
        self._lock, self._cursors = threading.Lock(), 0
        self._used, self._closed = threading.Event(), threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="buffer-pool", daemon=True)
        self._keeper.start()

    def cursor(self) -> Cursor:
        with self._lock:
            self._used.set()
            self._cursors += 1
            return self._connection.cursor()

    def with_room(self, work: Callable[[], T]) -> T:
        """Do work that changes nothing if it fails. If it needs more memory, allow that until the next rest.

        What cannot spill is a block for each column of a table that is written, and the cells of 2,048 rows.
        """
        try:
            return work()
        except Exception as error:
            if self._most == self._usual or not out_of_memory(error):
                raise
        # An open cursor keeps the pool from resting.
        with self.cursor():
            with self._lock:
                self._set(self._most)
            return work()

    def rest(self) -> bool:
        """Drop the cached blocks and return to the usual limit, unless a cursor is open."""
        with self._lock:
            if first_row(self._connection, "FROM duckdb_connection_count()") != (1,):
                return False
            kept, self._cursors = (_RESTING_BYTES, self._cursors) if self._cursors < _MOST_CURSORS else (0, 0)
            # Rows that are only in the log are spilt, which may find no room on the disk. Nor can every block go.
            with suppress(duckdb.Error):
                self._set(kept)
            self._set(self._usual)
            return True

    def close(self) -> None:
        self._closed.set()
        self._used.set()
        self._keeper.join()

    def _keep(self) -> None:
        while self._used.wait() and not self._closed.is_set():
            self._used.clear()
            if self._closed.wait(_REST_SECONDS):
                return
            with suppress(duckdb.Error):
                if self._used.is_set() or self.rest():
                    continue
            self._used.set()

    def _set(self, limit: int) -> None:
        self._connection.execute(f"SET GLOBAL memory_limit = '{limit}B'")
