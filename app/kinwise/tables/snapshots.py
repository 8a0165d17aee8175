"""Datasets' files: reading one version of them, and writing the next."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from kinwise.errors import Conflict
from kinwise.storage.database import Database, alias
from kinwise.storage.disk import needing_room, sync_directory
from kinwise.storage.sql import Cursor, fetch_arrow, first_row
from kinwise.tables.journal import MOST_CHANGED, Former, Journal, linking_columns
from kinwise.tables.layout import Layout, Table
from kinwise.tables.state import FORMAT_VERSION, State
from kinwise.tables.upgrades import upgrade

Stamp = tuple[str, int]

_DAMAGE = re.compile(r"Corrupt|not a valid DuckDB|Could not read (enough|all) bytes|replaying WAL|database file with")

# The `dataset` of a model that was imported without one. No dataset can have this name.
NO_DATASET = ""


@dataclass(frozen=True)
class Snapshot:
    """One version of a dataset, whatever is written meanwhile. Its cursor is for one thread at a time.

    Whoever reads it may keep passing files in `scratch`.
    """

    name: str
    uid: str
    version: int
    state: State
    cursor: Cursor
    scratch: Path | None = None
    journal: Journal = field(default_factory=Journal)

    @property
    def layout(self) -> Layout:
        return self.state.layout

    def source(self, table: Table) -> str:
        """The table's name in SQL."""
        return f"{alias(self.uid)}.{table.physical}"


@dataclass(frozen=True)
class Draft(Snapshot):
    """The latest version, open for writing. Nothing changes unless it is committed."""

    _former: list[Former] = field(default_factory=list, init=False)

    def will_change(self, table: Table, rows: str) -> None:
        """Call before a stored table's rows `t` are updated or deleted. `rows` is SQL for them, from FROM on."""
        columns = ", ".join(f"{each.value_sql('t')} AS v{each.slot}" for each in linking_columns(self.layout, table))
        found = fetch_arrow(self.cursor, f"SELECT {columns} FROM {rows} LIMIT {MOST_CHANGED + 1}")
        self._former.append((table.name, found))

    def begin(self) -> None:
        """Call before the first write. Stage files first: inside a transaction, `rowid` does not count from 0."""
        self.cursor.begin()

    def commit(self, state: State) -> int:
        """Make this the next version, and return its number."""
        self.journal.record(self.version + 1, self._former)
        changes = f"format = {FORMAT_VERSION}, version = version + 1, state = ?"
        self.cursor.execute(f"UPDATE {alias(self.uid)}.meta SET {changes}", [state.to_json()])
        try:
            self.cursor.commit()
        except duckdb.Error as error:
            # The checkpoint that follows a commit can fail by itself.
            if "COMMIT succeeded and is durable" not in str(error):
                raise
        return self.version + 1


class DatasetFile:
    """Whoever uses it holds it. Once discarded, it is deleted when the last holder lets go."""

    def __init__(self, database: Database, name: str, uid: str) -> None:
        self.name = name
        self.uid = uid
        self._database = database
        self._lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._holders = 0
        self._discarded = False
        self._attached = False
        self._attachments = 0
        self._latest = (0, State())
        self._writes = 0
        self._journal = Journal()

    @property
    def stamp(self) -> Stamp | None:
        """Equal stamps mean that nothing was written between them. None while a write is under way."""
        return None if self._write_lock.locked() else (self.uid, self._writes)

    def create(self) -> None:
        """Make the file, at version 0."""
        with needing_room(), self._database.cursor() as cursor:
            self._database.attach(self.uid)
            cursor.execute(
                f"CREATE TABLE {alias(self.uid)}.meta AS "
                f"SELECT {FORMAT_VERSION} AS format, 0::BIGINT AS version, '{{}}' AS state"
            )

    def hold(self) -> None:
        with self._lock:
            self._holders += 1

    def release(self, *, discard: bool = False) -> None:
        with self._lock:
            self._holders -= 1
            self._discarded |= discard
            if self._discarded and not self._holders:
                self._database.remove(self.uid)

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        with self._opened(in_transaction=True) as opened:
            yield Snapshot(self.name, self.uid, *opened, self._database.scratch, self._journal)

    @contextmanager
    def write(self) -> Iterator[Draft]:
        """One writer at a time; readers never wait."""
        with self._write_lock, self._opened(in_transaction=False) as opened:
            try:
                yield Draft(self.name, self.uid, *opened, self._database.scratch, self._journal)
                # DuckDB makes its log anew after each checkpoint.
                sync_directory(self._database.directory)
            finally:
                self._writes += 1

    def copy(self, target: Path) -> None:
        with self.read():
            self._database.copy(self.uid, target)

    @contextmanager
    def _opened(self, *, in_transaction: bool) -> Iterator[tuple[int, State, Cursor]]:
        try:
            with needing_room():
                version, state, cursor = self._open(in_transaction)
                with cursor:
                    yield version, state, cursor
        except (duckdb.IOException, duckdb.SerializationException) as error:
            if isinstance(error, duckdb.IOException) and not _DAMAGE.search(str(error)):
                raise
            raise self._damaged() from error

    def _open(self, in_transaction: bool, *, may_retry: bool = True) -> tuple[int, State, Cursor]:
        """After a failed checkpoint, DuckDB refuses a file until it is attached again."""
        with self._lock:
            if not self._attached:
                self._attach()
                self._attached = True
                self._attachments += 1
            attachment = self._attachments
        cursor = self._database.cursor()
        try:
            if in_transaction:
                cursor.begin()
            return *self._state(cursor), cursor
        except duckdb.Error as error:
            cursor.close()
            with self._lock:
                is_current = self._attached and attachment == self._attachments
                if not may_retry or (is_current and "invalidated" not in str(error)):
                    raise
                if is_current:
                    self._attached = False
                    self._database.detach(alias(self.uid))
        return self._open(in_transaction, may_retry=False)

    def _damaged(self) -> Conflict:
        return Conflict(
            f"The file of dataset {self.name!r} is damaged. Restore it from a backup, or delete the dataset.",
            code="damaged_dataset",
            dataset=self.name,
        )

    def _attach(self) -> None:
        if not self._database.path(self.uid).exists():
            raise Conflict(
                f"The file of dataset {self.name!r} is missing. Restore it, or delete the dataset.",
                code="missing_file",
                dataset=self.name,
            )
        try:
            self._database.attach(self.uid)
            with self._database.cursor() as cursor:
                (found,) = first_row(cursor, f"SELECT format FROM {alias(self.uid)}.meta")
        except duckdb.CatalogException as error:
            raise self._damaged() from error
        if found > FORMAT_VERSION:
            raise Conflict(
                f"Dataset {self.name!r} was written by a newer Kinwise (format {found}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade Kinwise to open it.",
                code="newer_format",
                dataset=self.name,
            )

    def _state(self, cursor: Cursor) -> tuple[int, State]:
        known = self._latest
        version, stored_format, text = first_row(
            cursor,
            f"SELECT version, format, CASE WHEN version != {known[0]} THEN state END FROM {alias(self.uid)}.meta",
        )
        if text is not None:
            known = self._latest = (version, State.model_validate(upgrade(json.loads(text), stored_format)))
        return known
