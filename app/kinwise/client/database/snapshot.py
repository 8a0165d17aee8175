"""Copying a database's tables to Parquet files, and its keys to a schema."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from kinwise.client.connection import Report
from kinwise.client.database.parquet import copied_columns, write_table
from kinwise.client.database.reflection import Reflection
from kinwise.errors import InvalidInput

_SNAPSHOT: dict[str, dict[str, Any]] = {
    "postgresql": {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True},
    "mysql": {"isolation_level": "REPEATABLE READ"},
    "mariadb": {"isolation_level": "REPEATABLE READ"},
}


@dataclass
class Copy:
    files: list[tuple[str, Path]] = field(default_factory=list)
    schema: dict[str, Any] = field(default_factory=lambda: {"tables": {}})
    warnings: list[dict[str, str]] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append({"code": code, "detail": detail})


def copy_database(url: str, folder: Path, chosen: Sequence[str], db_schema: str | None, report: Report) -> Copy:
    """Copy all the tables, or the `chosen` tables and views, to `folder` as they were at one moment."""
    copy = Copy()
    with _snapshot(url) as connection:
        found = Reflection(connection, chosen, db_schema)
        copied = {name: copied_columns(connection, table) for name, table in found.tables.items()}
        kept = {column.source for columns in copied.values() for column in columns}
        links = [link for name in copied for link in _foreign_keys(found, name, kept, copy)]
        keys = {(link["table"], column) for link in links for column in link["columns"]}
        keys |= {(link["references"], column) for link in links for column in link["referenced_columns"]}
        for number, (name, columns) in enumerate(copied.items()):
            if binary := [column.name for column in found.tables[name].columns if column not in kept]:
                copy.warn("binary_columns", f"Table {name!r}: the binary columns {binary} are left out.")
            if not columns:
                continue
            path = folder / f"{number}.parquet"
            for rows in write_table(connection, columns, path):
                report(f"Copying {name}: {rows:,} rows", number, len(copied))
            copy.files.append((f"{_name(name)}.parquet", path))
            key = found.primary_keys[name]
            kinds = {
                column.source.name: {"kind": column.kind}
                for column in columns
                if column.kind and column.source.name not in key and (_name(name), column.source.name) not in keys
            }
            usable = key and set(key).isdisjoint(binary)
            copy.schema["tables"][_name(name)] = {"columns": kinds} | ({"primary_key": key} if usable else {})
        if any(found.foreign_keys.values()):
            copy.schema["foreign_keys"] = links
    return copy


@contextmanager
def _snapshot(text: str) -> Iterator[sa.Connection]:
    url = _url(text)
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
            remedy = "Run `pip install '.[postgres]'` in Kinwise's checkout, and begin the URL with postgresql://"
        elif backend in ("mysql", "mariadb"):
            remedy = f"Run `pip install pymysql`, and begin the URL with {backend}+pymysql://"
        raise InvalidInput(f"There is no driver for {url.drivername}. {remedy}", code="no_driver") from None
    except SQLAlchemyError as error:
        said = " ".join(str(error.orig if isinstance(error, DBAPIError) else error).split())
        for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
            said = said.replace(secret, "***")
        raise InvalidInput(f"Cannot read the database: {said}", code="database_error") from None


def _url(text: str) -> sa.URL:
    fault = "The database URL is not valid. Write it like postgresql://user:password@host:5432/name, with @ as %40."
    try:
        url = sa.make_url(text)
    except (ArgumentError, ValueError):
        raise InvalidInput(fault, code="bad_database_url") from None
    # The rest of a password with a bare @ is taken for the host, which a driver's error would print.
    if "@" in f"{url.host}{url.database}" and url.password:
        raise InvalidInput(fault, code="bad_database_url")
    if url.get_backend_name() == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise InvalidInput(f"There is no SQLite file {url.database!r}. Check its path.", code="bad_database_url")
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def _foreign_keys(found: Reflection, table: str, kept: set[sa.Column], copy: Copy) -> list[dict[str, Any]]:
    links: list[dict[str, Any]] = []
    lost = {}
    for key in found.foreign_keys[table]:
        names, parent = key["constrained_columns"], found.parent(key)
        own = [column for column in found.tables[table].columns if column.name in names]
        if len(parent) == len(own) and kept.issuperset(own + parent):
            link = {"table": _name(table), "columns": names, "references": _name(parent[0].table.name)}
            link["referenced_columns"] = [column.name for column in parent]
            if link not in links:
                links.append(link)
        else:
            lost[tuple(names)] = key["referred_table"]
    # PostgreSQL repeats a key for each partition of the table that it points at.
    for columns in sorted(lost.keys() - {tuple(link["columns"]) for link in links}):
        copy.warn(
            "key_left_out",
            f"Table {table!r}: the foreign key {list(columns)} is left out, "
            f"as what it points at in {lost[columns]!r} is not copied.",
        )
    return links


def _name(table: str) -> str:
    """A table's name, with what a file's name cannot carry replaced."""
    return re.sub(r'[/\\"]', "_", table)
