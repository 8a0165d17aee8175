"""Telling a lack of memory from other faults."""

import re

import duckdb

from kinwise.errors import OutOfMemory
from kinwise.storage.disk import FAILED_WRITES, causes

# A commit or a checkpoint that fails keeps only the text of its cause.
_NO_MEMORY = re.compile(r"(could not|failed to) (allocate|pin) (block|data) of", re.IGNORECASE)


def out_of_memory(error: BaseException) -> OutOfMemory | None:
    """What to tell the client, if a lack of memory is behind this error, whatever it was since taken for."""
    for cause in causes(error):
        if isinstance(cause, MemoryError | duckdb.OutOfMemoryException) or (
            isinstance(cause, FAILED_WRITES) and _NO_MEMORY.search(str(cause))
        ):
            return OutOfMemory(
                "The server ran out of memory, so this request was not carried out. Send it again when less is "
                "running, or with fewer rows or columns. Or give the server more memory, raise "
                "KINWISE_SQL_MEMORY_BYTES, or lower KINWISE_THREADS.",
                code="out_of_memory",
            )
    return None
