"""Opening a SQLite file that nobody vouches for, and naming the cause when it cannot be read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from kinwise.errors import DiskFull, InvalidInput, KinwiseError
from kinwise.ingest.read.staging import unreadable

_FORM = "a SQLite database"
# The first with `PRAGMA table_xinfo`.
_OLDEST = (3, 26)
_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_PRAGMA, sqlite3.SQLITE_FUNCTION)
_SERVER_FAULTS = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_PERM)


@contextmanager
def connect(filename: str, path: Path) -> Iterator[sqlite3.Connection]:
    """A connection that reads stored cells and nothing else. Bytes that are not text become U+FFFD.

    `trusted_schema = OFF` would refuse a whole file for naming `json_extract`. It guards an application's own
    functions, and this connection has none.
    """
    if sqlite3.sqlite_version_info < _OLDEST:
        raise KinwiseError(
            f"Reading {filename!r} takes SQLite 3.26 or later, and the server's Python has {sqlite3.sqlite_version}. "
            "Upgrade it, or send the tables as CSV.",
            code="sqlite_failed",
        )
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            database.text_factory = partial(str, encoding="utf-8", errors="replace")
            database.set_authorizer(_authorize)
            database.execute("PRAGMA cell_size_check = ON")
            # Passes over a definition that this SQLite cannot parse, such as a newer one's trigger. Nothing is written.
            database.execute("PRAGMA writable_schema = ON")
            (pages,), (size,) = (database.execute(f"PRAGMA page_{what}").fetchone() for what in ("count", "size"))
            if pages * size > path.stat().st_size:
                raise unreadable(filename, _FORM, "its last page is not whole", "invalid_sqlite")
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise refusal(filename, error) from error


def refusal(filename: str, error: Exception) -> KinwiseError:
    code, reason = getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error)[:200]
    if code == sqlite3.SQLITE_CORRUPT:
        return unreadable(filename, _FORM, reason, "invalid_sqlite")
    if code == sqlite3.SQLITE_NOTADB:
        return InvalidInput(
            f"The file {filename!r} is encrypted, as by SQLCipher, or is not {_FORM}. Send a copy with no password.",
            code="encrypted_file",
            file=filename,
        )
    if code == sqlite3.SQLITE_FULL:
        detail = f"The server's disk is full, so {filename!r} was not read. Free some space, and send it again."
        return DiskFull(detail, code="disk_full")
    if code in _SERVER_FAULTS:
        detail = f"The server failed to read its copy of {filename!r} ({reason}). Check its disk and memory."
        return KinwiseError(detail, code="sqlite_failed")
    return InvalidInput(
        f"The server's SQLite {sqlite3.sqlite_version} cannot read the file {filename!r}: {reason}. "
        "Export its tables as CSV, and send those files.",
        code="unsupported_sqlite",
        file=filename,
    )


def pragma(database: sqlite3.Connection, name: str, subject: str) -> list[Any]:
    """A pragma's rows. As a function, such as `pragma_table_info`, it would yield to a table of that name."""
    return database.execute(f"PRAGMA {name}({quoted(subject)})").fetchall()


def stand_in_for_collations(database: sqlite3.Connection, table: str) -> None:
    """SQLite opens a WITHOUT ROWID table only if it knows the key's collations, though a scan compares nothing."""
    indexes = [index for _, index, *_ in pragma(database, "index_list", table)]
    used = {row[4] for index in indexes for row in pragma(database, "index_xinfo", index)}
    for name in used:
        if name and name.upper() not in ("BINARY", "NOCASE", "RTRIM"):
            database.create_collation(name, lambda a, b: (a > b) - (a < b))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _authorize(action: int, _: str | None, __: str | None, ___: str | None, view: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _ACTIONS and view is None else sqlite3.SQLITE_DENY
