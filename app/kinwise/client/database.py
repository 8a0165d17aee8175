"""Copying a database's tables to Parquet files, and its keys to a schema."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, SAWarning, SQLAlchemyError

from kinwise.client.connection import Report
from kinwise.client.table_copy import copied_columns, write_table
from kinwise.errors import InvalidInput, suggest

_SNAPSHOT: dict[str, dict[str, Any]] = {
    "postgresql": {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    "mysql": {"isolation_level": "REPEATABLE READ"},
    "mariadb": {"isolation_level": "REPEATABLE READ"},
}
_PARTITIONS = sa.text(
    "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relispartition AND nspname = :name"
)


@dataclass
class Copy:
    files: list[tuple[str, Path]] = field(default_factory=list)
    schema: dict[str, Any] = field(default_factory=lambda: {"tables": {}})
    warnings: list[dict[str, str]] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append({"code": code, "detail": detail})


def copy_database(url: str, folder: Path, chosen: Sequence[str], db_schema: str | None, report: Report) -> Copy:
    """All the tables, or the `chosen` tables and views, as they were at one moment."""
    copy = Copy()
    with _snapshot(url) as connection:
        tables = _reflect(connection, chosen, db_schema)
        copied = {table: copied_columns(connection, table) for table in tables}
        kept = {column.source for columns in copied.values() for column in columns}
        links = _foreign_keys(tables, kept, copy)
        for number, (table, columns) in enumerate(copied.items()):
            if binary := [column.name for column in table.columns if column not in kept]:
                copy.warn("binary_columns", f"Table {table.name!r}: the binary columns {binary} are left out.")
            if not columns:
                continue
            path = folder / f"{number}.parquet"
            for rows in write_table(connection, columns, path):
                report(f"Copying {table.name}: {rows:,} rows", number, len(tables))
            copy.files.append((f"{_name(table)}.parquet", path))
            kinds = {column.source.name: {"kind": column.kind} for column in columns if column.kind}
            said: dict[str, Any] = {"columns": kinds}
            if len(table.primary_key) and kept.issuperset(table.primary_key):
                said["primary_key"] = [column.name for column in table.primary_key]
            copy.schema["tables"][_name(table)] = said
        if any(table.foreign_keys for table in tables):
            copy.schema["foreign_keys"] = links
    return copy


@contextmanager
def _snapshot(spelt: str) -> Iterator[sa.Connection]:
    url = _url(spelt)
    backend = url.get_backend_name()
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
        with engine.connect().execution_options(**_SNAPSHOT.get(backend, {})) as connection:
            if backend == "sqlite":
                connection.exec_driver_sql("BEGIN")
            yield connection
    except (ImportError, NoSuchModuleError):
        remedy = f"Install its SQLAlchemy driver, and name it in the URL: {backend}+DRIVER://"
        if backend == "postgresql":
            remedy = "Run `pip install 'kinwise[postgres]'`, and begin the URL with postgresql://"
        elif backend in ("mysql", "mariadb"):
            remedy = f"Run `pip install pymysql`, and begin the URL with {backend}+pymysql://"
        raise InvalidInput(f"There is no driver for {url.drivername}. {remedy}", code="no_driver") from None
    except SQLAlchemyError as error:
        said = " ".join(str(error.orig if isinstance(error, DBAPIError) else error).split())
        for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
            said = said.replace(secret, "***")
        raise InvalidInput(f"Cannot read the database: {said}", code="database_error") from None


def _url(spelt: str) -> sa.URL:
    fault = "The database URL is not valid. Write it like postgresql://user:password@host:5432/name, with @ as %40."
    try:
        url = sa.make_url(spelt)
    except (ArgumentError, ValueError):
        raise InvalidInput(fault, code="bad_database_url") from None
    # The rest of a password with a bare @ is taken for the host, which a driver's error would print.
    if "@" in f"{url.host}{url.database}" and url.password:
        raise InvalidInput(fault, code="bad_database_url")
    if url.get_backend_name() == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise InvalidInput(f"There is no SQLite file {url.database!r}. Check its path.", code="bad_database_url")
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def _reflect(connection: sa.Connection, chosen: Sequence[str], db_schema: str | None) -> list[sa.Table]:
    inspector = sa.inspect(connection)
    where = db_schema or inspector.default_schema_name
    names = sorted(inspector.get_table_names(db_schema))
    if chosen:
        known = names + inspector.get_view_names(db_schema)
        if connection.dialect.name == "postgresql":
            known += inspector.get_materialized_view_names(db_schema)
        for name in chosen:
            if name not in known:
                raise InvalidInput(f"The database has no table {name!r}. {suggest(name, known)}", code="unknown_table")
        names = list(dict.fromkeys(chosen))
    elif connection.dialect.name == "postgresql":
        partitions = set(connection.scalars(_PARTITIONS, {"name": where}))
        names = [name for name in names if name not in partitions]
    if not names:
        schemas = ", ".join(inspector.get_schema_names())
        raise InvalidInput(f"The database has no table in {where!r}. Its schemas are: {schemas}.", code="no_tables")
    metadata = sa.MetaData()
    # A type that SQLAlchemy does not know is copied as text.
    with warnings.catch_warnings(action="ignore", category=SAWarning):
        # With the default schema named, its tables would not be found by the keys that point at them.
        schema = None if where == inspector.default_schema_name else where
        return [sa.Table(name, metadata, schema=schema, autoload_with=connection, resolve_fks=False) for name in names]


def _foreign_keys(tables: Sequence[sa.Table], kept: set[sa.Column[Any]], copy: Copy) -> list[dict[str, Any]]:
    links = {}
    for table in tables:
        for key in sorted(table.foreign_key_constraints, key=lambda key: key.column_keys):
            own = [part.parent for part in key.elements]
            referenced = [_referenced(part, kept) for part in key.elements]
            names = [column.name for column in own]
            if kept.issuperset(own) and (parents := [c for c in referenced if c is not None]) == referenced:
                link = {"table": _name(table), "columns": names, "references": _name(parents[0].table)}
                link["referenced_columns"] = [column.name for column in parents]
                links[repr(link)] = link
            else:
                target = key.elements[0].target_fullname
                copy.warn("key_left_out", f"Table {table.name!r}: the key {names} is left out, as {target} is.")
    return list(links.values())


def _referenced(part: sa.ForeignKey, kept: set[sa.Column[Any]]) -> sa.Column[Any] | None:
    """SQLite lets a key spell its parent in any letter case."""
    found = [c for c in kept if f"{c.table.fullname}.{c.name}".casefold() == part.target_fullname.casefold()]
    return min(found, key=lambda c: f"{c.table.fullname}.{c.name}" != part.target_fullname, default=None)


def _name(table: sa.Table) -> str:
    """Less what a file's name cannot carry."""
    return re.sub(r'[/\\"]', "_", table.name)
