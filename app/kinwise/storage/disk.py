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
# DuckDB gives the reason as text only. Its other errors may quote users' rows.
_FAILED_WRITES = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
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


def disk_full(error: BaseException | None) -> DiskFull | None:
    """What to tell the client, if a lack of room is behind this error, whatever it was since taken for."""
    while error is not None:
        if (isinstance(error, OSError) and error.errno in _NO_ROOM) or (
            isinstance(error, _FAILED_WRITES) and any(os.strerror(code) in str(error) for code in _NO_ROOM)
        ):
            return DiskFull(
                "The disk of the data directory is full, so this request was not carried out. "
                "Free some space, or delete a dataset or a model, and send it again.",
                code="disk_full",
            )
        error = error.__cause__ or error.__context__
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
