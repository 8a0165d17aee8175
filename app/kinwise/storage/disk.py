"""What storing needs of the disk: names that outlast a power cut, and a way through when it is full."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from kinwise.errors import DiskFull

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# DuckDB gives the reason as text only, in the system's words. The last are those of Windows.
_NO_ROOM_TEXTS = (*map(os.strerror, _NO_ROOM), "not enough space on the disk")
# Its other errors may quote users' rows.
FAILED_WRITES = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
# Room for the catalog to record a few deletions.
_RESERVE_BYTES = 2 << 20


def sync_directory(directory: Path) -> None:
    """Make a directory's names durable, which syncing their files does not. Windows cannot, and need not."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that led to it."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def disk_full(error: BaseException) -> DiskFull | None:
    """What to tell the client, if a lack of room is behind this error, whatever it was since taken for."""
    for cause in causes(error):
        if (isinstance(cause, OSError) and cause.errno in _NO_ROOM) or (
            isinstance(cause, FAILED_WRITES) and any(text in str(cause) for text in _NO_ROOM_TEXTS)
        ):
            return DiskFull(
                "The disk of the data directory is full, so this request was not carried out. "
                "Free some space, or delete a dataset or a model, and send it again.",
                code="disk_full",
            )
    return None


@contextmanager
def needing_room() -> Iterator[None]:
    """Raise `DiskFull` in place of any error that a lack of room caused."""
    try:
        yield
    except Exception as error:
        if full := disk_full(error):
            raise full from error
        raise


class Reserve:
    """A file that keeps some room back, since even a deletion must be written down."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._whole = False

    def lend(self) -> None:
        if shutil.disk_usage(self._path.parent).free < _RESERVE_BYTES:
            self._path.unlink(missing_ok=True)
            self._whole = False

    def refill(self) -> None:
        """Take back as much as there is room for. Random bytes, which no file system can compress."""
        if not self._whole:
            with suppress(OSError), self._path.open("ab", buffering=0) as file:
                file.write(os.urandom(max(_RESERVE_BYTES - file.tell(), 0)))
                self._whole = file.tell() >= _RESERVE_BYTES
