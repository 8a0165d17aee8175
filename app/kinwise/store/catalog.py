"""The catalog: which datasets, models, evaluations and jobs exist."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any

# Alembic comes first: the DuckDB dialect registers itself with it only if it is already imported.
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import JSON, URL, Double, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column
from sqlalchemy.pool import StaticPool

from kinwise.errors import Conflict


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


class ModelRecord(Record):
    """One version of a model. A name has two while a replacement trains."""

    __tablename__ = "models"

    uid: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    version: Mapped[int]
    dataset: Mapped[str]
    job: Mapped[str]
    description: Mapped[dict[str, Any]] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=now)


class RunRecord(Record):
    """An evaluation or a comparison."""

    __tablename__ = "runs"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    job: Mapped[str]
    description: Mapped[dict[str, Any]] = mapped_column(JSON)
    created_at: Mapped[datetime] = mapped_column(default=now)


class JobRecord(Record):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    resource: Mapped[str]
    status: Mapped[str]
    progress: Mapped[float] = mapped_column(Double, default=0.0)
    message: Mapped[str] = mapped_column(default="")
    error: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Catalog:
    """Its format version is its Alembic revision."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._engine = create_engine(
            URL.create("duckdb", database=str(path)), poolclass=StaticPool, connect_args={"config": {"threads": 1}}
        )
        self._migrate(path)

    def _migrate(self, path: Path) -> None:
        config = Config()
        config.set_main_option("script_location", str(files("kinwise_migrations")).replace("%", "%%"))
        with self._engine.begin() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise Conflict(
                    f"The catalog {path} was written by a newer Kinwise ({error}). Upgrade Kinwise to open it.",
                    code="newer_format",
                ) from error

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits on leaving, or changes nothing. One runs at a time, so keep it short and never nest it."""
        with self._lock, Session(self._engine, expire_on_commit=False) as session, session.begin():
            yield session

    def close(self) -> None:
        with self._lock:
            self._engine.dispose()
