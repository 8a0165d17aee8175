"""Joining a database to its write-ahead log, the file beside it that holds its latest rows."""

import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

from kinwise.errors import InvalidInput
from kinwise.folders import LOG_ENDINGS
from kinwise.ingest.read.signatures import format_of
from kinwise.ingest.read.sqlite.connection import refusal
from kinwise.ingest.read.staging import Workspace
from kinwise.ingest.read.uploads import InputFile
from kinwise.storage.sql import fresh_name

_SIDECAR = re.compile(r"(.+)(-wal|\.wal|-shm|-journal)")


def with_logs(workspace: Workspace, files: list[InputFile]) -> list[InputFile]:
    """The files, with each database's log joined to it, and less SQLite's index of that log."""
    named = {file.filename: file for file in files}
    joined, taken = [], set()
    for file in files:
        if (form := format_of(file)) not in ("sqlite", "duckdb"):
            joined.append(file)
            continue
        own = {file.filename + ending for ending in (*LOG_ENDINGS, "-shm")} & named.keys()
        journal = named.get(f"{file.filename}-journal")
        # A journal that starts with zeros is spent.
        taken |= own | ({journal.filename} if journal and not any(journal.head[:8]) else set())
        log = next((named[name] for name in own if name.endswith(LOG_ENDINGS)), None)
        joined.append(_checkpointed(workspace, file, log) if log and form == "sqlite" else replace(file, log=log))
    for file in files:
        if file.filename not in taken and not file.is_packed and (found := _SIDECAR.fullmatch(file.filename)):
            detail = (
                f"The file {file.filename!r} is only a part of a database. Give {found[1]!r} to `kinwise load`, "
                "or send that with its log."
            )
            raise InvalidInput(detail, code="unsupported_format", file=file.filename)
    return [file for file in joined if file.filename not in taken]


def _checkpointed(workspace: Workspace, file: InputFile, log: InputFile) -> InputFile:
    path = workspace.scratch / fresh_name("database")
    shutil.move(file.on_disk(workspace.scratch), path)
    shutil.move(log.on_disk(workspace.scratch), f"{path}-wal")
    try:
        with closing(sqlite3.connect(path)) as database:
            # No table is read, so the parts of a schema that this SQLite cannot parse do not matter.
            database.execute("PRAGMA writable_schema = ON")
            # Leaving WAL mode writes the log into the file, whose header then shows that it is whole.
            database.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise refusal(file.filename, error) from error
    return replace(file, content=path)
