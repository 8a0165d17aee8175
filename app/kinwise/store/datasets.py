"""Datasets' files: reading one version of them, and writing the next."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kinwise.errors import Conflict
from kinwise.store.database import Database, alias
from kinwise.store.layout import Layout, Table
from kinwise.store.sql import Cursor, first_row
from kinwise.store.state import FORMAT_VERSION, State

Stamp = tuple[str, int]


@dataclass(frozen=True)
class Snapshot:
    """One version of a dataset, whatever is written meanwhile. Its cursor is for one thread at a time."""

    name: str
    uid: str
    version: int
    state: State
    cursor: Cursor

    @property
    def layout(self) -> Layout:
        return self.state.layout

    def source(self, table: Table) -> str:
        """The table's name in SQL."""
        return f"{alias(self.uid)}.{table.physical}"


class Draft(Snapshot):
    """The latest version, open for writing. Nothing changes unless it is committed."""

    def begin(self) -> None:
        """Call before the first write. Stage files first: inside a transaction, `rowid` does not count from 0."""
        self.cursor.begin()

    def commit(self, state: State) -> int:
        """Make this the next version, and return its number."""
        self.cursor.execute(f"UPDATE {alias(self.uid)}.meta SET version = version + 1, state = ?", [state.to_json()])
        self.cursor.commit()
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
        self._latest = (0, State())
        self._writes = 0

    @property
    def stamp(self) -> Stamp | None:
        """Equal stamps mean that nothing was written between them. None while a write is under way."""
        return None if self._write_lock.locked() else (self.uid, self._writes)

    def create(self) -> None:
        """Make the file, at version 0."""
        self._database.attach(self.uid)
        with self._database.cursor() as cursor:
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
        with self._cursor() as cursor:
            cursor.begin()
            yield Snapshot(self.name, self.uid, *self._state(cursor), cursor)

    @contextmanager
    def write(self) -> Iterator[Draft]:
        """One writer at a time; readers never wait."""
        with self._write_lock, self._cursor() as cursor:
            try:
                yield Draft(self.name, self.uid, *self._state(cursor), cursor)
            finally:
                self._writes += 1

    def _cursor(self) -> Cursor:
        with self._lock:
            if not self._attached:
                self._attach()
                self._attached = True
        return self._database.cursor()

    def _attach(self) -> None:
        if not self._database.path(self.uid).exists():
            raise Conflict(
                f"The file of dataset {self.name!r} is missing. Restore it, or delete the dataset.",
                code="missing_file",
                dataset=self.name,
            )
        self._database.attach(self.uid)
        with self._database.cursor() as cursor:
            (found,) = first_row(cursor, f"SELECT format FROM {alias(self.uid)}.meta")
        if found > FORMAT_VERSION:
            raise Conflict(
                f"Dataset {self.name!r} was written by a newer Kinwise (format {found}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade Kinwise to open it.",
                code="newer_format",
                dataset=self.name,
            )

    def _state(self, cursor: Cursor) -> tuple[int, State]:
        known = self._latest
        version, text = first_row(
            cursor, f"SELECT version, CASE WHEN version != {known[0]} THEN state END FROM {alias(self.uid)}.meta"
        )
        if text is not None:
            known = self._latest = (version, State.model_validate_json(text))
        return known
