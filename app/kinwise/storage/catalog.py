"""The catalog: which datasets, models, runs, evaluations and jobs exist."""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, URL, Connection, Double, create_engine, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from sqlalchemy.pool import StaticPool

from kinwise.errors import DiskFull
from kinwise.storage.disk import Reserve, needing_room, sync_directory
from kinwise.storage.sql import confine, copy_statements, literal

log = logging.getLogger(__name__)

# DuckDB would checkpoint inside a commit, which could then fail after it had taken effect.
_CONFIG = {"threads": 1, "checkpoint_threshold": "1TB"}
# The log may grow to the larger of these: a number of bytes, and a share of the file.
_LOG_BYTES, _LOG_SHARE = 1 << 20, 0.25
_SPARE_BYTES = 64 << 20
# The last revision in `kinwise_migrations`, which the records below describe.
REVISION = "0006"


def now() -> datetime:
    """The time in UTC, with no zone attached, as the catalog stores it."""
    return datetime.now(UTC).replace(tzinfo=None)


class Record(DeclarativeBase):
    pass


class DatasetRecord(Record):
    """Names a dataset's file. Its schema and version are in that file, so that they change with its rows."""

    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(primary_key=True)
    uid: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ResultRecord(Record):
    """What a `job` makes. Its `description` is the reply, which has a status only once it is ready."""

    __abstract__ = True

    job: Mapped[str]
    description: Mapped[dict[str, Any]] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def is_ready(self) -> bool:
        return self.description.get("status") == "ready"


class ModelRecord(ResultRecord):
    """One version of a model. Its description may also have the `digest` of what it learnt from."""

    __tablename__ = "models"

    uid: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    version: Mapped[int]
    dataset: Mapped[str]


class ModelNameRecord(Record):
    """A model that has a ready version: the number of the `live` one, and the `last` number that any has had."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    live: Mapped[int]
    last: Mapped[int]


class RunRecord(ResultRecord):
    """A run of a model. It has a `basis` for as long as it has a file of scores.

    Once it is ready, it has the `outcomes` that it was `judged_on` a version of its dataset, and their `standing`.
    """

    __tablename__ = "runs"

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    dataset: Mapped[str]
    at: Mapped[datetime]
    basis: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    outcomes: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    judged_on: Mapped[int | None]
    standing: Mapped[int | None]


class EvaluationRecord(ResultRecord):
    """An evaluation or a comparison."""

    __tablename__ = "evaluations"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]


class JobRecord(Record):
    """The handler of its `kind` does the job, from the `arguments` alone."""

    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    resource: Mapped[str]
    arguments: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    status: Mapped[str]
    progress: Mapped[float] = mapped_column(Double, default=0.0)
    message: Mapped[str] = mapped_column(default="")
    error: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


def on_commit(session: Session, action: Callable[[], object]) -> None:
    """Change what is held in memory only once the transaction has committed, and before any other starts."""
    session.info.setdefault("on_commit", []).append(action)


def _make_current(connection: Connection, path: Path) -> None:
    """Only a catalog of another release needs Alembic, which is slow to import."""
    connection.exec_driver_sql("CREATE TABLE IF NOT EXISTS alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
    revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision is None:
        Record.metadata.create_all(connection, checkfirst=False)
        connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ({literal(REVISION)})")
    elif revision != REVISION:
        from kinwise.storage.migration import migrate

        migrate(connection, path)


class Catalog:
    """Its format version is its Alembic revision."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._engine = create_engine(
            URL.create("duckdb", database=str(path)), poolclass=StaticPool, connect_args={"config": dict(_CONFIG)}
        )
        event.listen(self._engine, "connect", lambda connection, _: confine(connection, [path.resolve().parent]))
        with self._engine.begin() as connection:
            _make_current(connection, path)
        self._wal, self._wal_bytes = path.with_name(f"{path.name}.wal"), -1
        self._path, self._draft = path, path.with_name(f"{path.name}.draft")
        self._remove_draft()
        self._reserve = Reserve(path.with_name("reserve"))

    @contextmanager
    def transaction(self, *, urgent: bool = False) -> Iterator[Session]:
        """Commits on leaving, or changes nothing. One runs at a time, so keep it short and never nest it.

        An `urgent` one, which deletes something or ends a job, goes through on a full disk.
        """
        with self._lock:
            if urgent:
                self._reserve.lend()
            try:
                with needing_room(), Session(self._engine, expire_on_commit=False) as session, session.begin():
                    yield session
                for action in session.info.get("on_commit", ()):
                    action()
                try:
                    self._sync_log()
                except (OSError, DBAPIError):
                    # The commit stands, so the caller must not undo its part.
                    log.exception("The catalog's log could not be settled.")
            finally:
                self._reserve.refill()

    @contextmanager
    def copied(self, target: Path) -> Iterator[Session]:
        """Copy the catalog to a new file. It stays as it was copied until the block is left."""
        with self._lock:
            with self._engine.connect() as connection:
                source = connection.exec_driver_sql("SELECT current_database()").scalar_one()
                connection.exec_driver_sql(f"ATTACH {literal(str(target))} AS backup")
                connection.commit()
                try:
                    for statement in copy_statements(f'"{source}"', "backup"):
                        connection.exec_driver_sql(statement)
                    connection.commit()
                finally:
                    connection.rollback()
                    connection.exec_driver_sql("DETACH backup")
                    connection.commit()
            with self.transaction() as session:
                yield session

    def rewrite(self) -> None:
        """Leave no byte of what was deleted or overwritten, which DuckDB keeps in its log and its free blocks."""
        with self._lock, needing_room():
            try:
                with self.copied(self._draft):
                    pass
                # With the log folded in, none is left to be replayed onto the new file.
                with self._engine.begin() as connection:
                    connection.exec_driver_sql("CHECKPOINT")
                self._engine.dispose()
                self._draft.replace(self._path)
                sync_directory(self._path.parent)
            finally:
                self._remove_draft()
                # Take the directory's lock again at once.
                self._engine.connect().close()

    def _remove_draft(self) -> None:
        for path in self._path.parent.glob(f"{self._draft.name}*"):
            path.unlink()

    def _sync_log(self) -> None:
        """After a write, sync the name of DuckDB's log, and fold a long log into a new file if there is room to.

        A checkpoint would not do: it keeps the deleted rows of a table with a key, on disk and in memory.
        """
        size = self._wal.stat().st_size if self._wal.exists() else 0
        if size == self._wal_bytes:
            return
        self._wal_bytes = size
        sync_directory(self._wal.parent)
        stored = self._path.stat().st_size
        is_long = size > max(_LOG_BYTES, _LOG_SHARE * stored)
        if is_long and shutil.disk_usage(self._wal.parent).free > _SPARE_BYTES + 2 * (stored + size):
            try:
                self.rewrite()
            except (DBAPIError, DiskFull):
                log.exception("The catalog could not be rewritten. It is opened again, from its log.")
                self._engine.dispose()
                # Take the directory's lock again at once.
                self._engine.connect().close()

    def close(self) -> None:
        with self._lock:
            self._engine.dispose()
