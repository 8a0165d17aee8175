"""Which file each dataset's name stands for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from uuid import uuid4

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from kinwise.errors import Conflict, NotFound, suggest
from kinwise.storage.catalog import Catalog, DatasetRecord
from kinwise.storage.database import Database
from kinwise.tables.snapshots import DatasetFile, Stamp


class DatasetFiles:
    """The catalog's dataset records, kept in memory too so that opening one costs no query."""

    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog
        self._lock = threading.RLock()
        with catalog.transaction() as session:
            records = session.scalars(select(DatasetRecord)).all()
        self._files = {record.name: DatasetFile(database, record.name, record.uid) for record in records}
        database.sweep(keep={record.uid for record in records})

    def names(self) -> list[str]:
        with self._lock:
            return sorted(self._files)

    def stamp(self, name: str) -> Stamp | None:
        """A dataset's stamp, or None if it is absent or being written. It never waits."""
        file = self._files.get(name)
        return None if file is None else file.stamp

    @contextmanager
    def open(self, name: str) -> Iterator[DatasetFile]:
        """Hold a dataset's file, which stays usable until the block ends even if the dataset is deleted."""
        with self._lock:
            file = self._find(name)
            file.hold()
        try:
            yield file
        finally:
            file.release()

    @contextmanager
    def new(self, name: str, *, keep: bool = True) -> Iterator[DatasetFile]:
        """Create an empty file. It takes the name only if the block ends well, and only with `keep`."""
        file, kept = DatasetFile(self._database, name, uuid4().hex), False
        file.hold()
        try:
            file.create()
            yield file
            if keep:
                self._add(file)
                kept = True
        finally:
            file.release(discard=not kept)

    def check_free(self, name: str) -> None:
        if name in self._files:
            raise Conflict(
                f"There is already a dataset {name!r}. Choose another name, delete it, or replace its tables.",
                code="dataset_exists",
                dataset=name,
            )

    @contextmanager
    def all_held(self, until: ExitStack) -> Iterator[list[DatasetFile]]:
        """Every file, usable `until` that closes. No dataset is added or removed within the block."""
        with self._lock:
            yield [until.enter_context(self.open(name)) for name in self._files]

    def remove(self, name: str, first: Callable[[Session], None]) -> None:
        """Delete a dataset. `first` is called in the same transaction, and may refuse."""
        with self._lock:
            file = self._find(name)
            with self._catalog.transaction(urgent=True) as session:
                first(session)
                session.execute(delete(DatasetRecord).where(DatasetRecord.name == name))
            del self._files[name]
            file.hold()
        file.release(discard=True)

    def _add(self, file: DatasetFile) -> None:
        with self._lock:
            self.check_free(file.name)
            with self._catalog.transaction() as session:
                session.add(DatasetRecord(name=file.name, uid=file.uid))
            self._files[file.name] = file

    def _find(self, name: str) -> DatasetFile:
        if name not in self._files:
            raise NotFound(
                f"There is no dataset {name!r}. {suggest(name, self._files)}", code="unknown_dataset", dataset=name
            )
        return self._files[name]
