"""Running SQL on users' tables, and writing users' text into it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias
from uuid import uuid4

import pyarrow as pa
from duckdb import DuckDBPyConnection

Cursor: TypeAlias = DuckDBPyConnection

_COPIED_ROWS = 100_000


def literal(text: str) -> str:
    """Text as an SQL constant, for the places where DuckDB takes no parameter."""
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def limit_sql(most: int, rows: int) -> str:
    """A `LIMIT`, unless there are no more `rows` than that. DuckDB plans one as a join, which takes a millisecond."""
    return f"LIMIT {most}" if rows > most else ""


def fresh_name(prefix: str) -> str:
    return f"{prefix}_{uuid4().hex}"


def copy_statements(source: str, target: str) -> list[str]:
    """Copy a whole database. As one statement in a transaction, this would change a setting, which is locked."""
    return [f"COPY FROM DATABASE {source} TO {target} ({part})" for part in ("SCHEMA", "DATA")]


def first_row(cursor: Cursor, sql: str, params: Sequence[Any] = ()) -> tuple[Any, ...]:
    """The first row of the result, or () if it has none."""
    rows = cursor.execute(sql, params).fetchall()
    return rows[0] if rows else ()


def fetch_arrow(cursor: Cursor, sql: str, params: Sequence[Any] = ()) -> pa.Table:
    """A small result is copied: DuckDB's buffers have room for a million rows, which a cache would then hold."""
    table = cursor.execute(sql, params).to_arrow_table()
    if not 0 < table.num_rows <= _COPIED_ROWS:
        return table
    return pa.Table.from_arrays([pa.concat_arrays(column.chunks) for column in table.columns], schema=table.schema)


class _Lent:
    """An Arrow table that can be taken back. DuckDB keeps what was registered until its transaction ends."""

    def __init__(self, data: pa.Table) -> None:
        self.data = data

    def __arrow_c_schema__(self) -> object:
        return self.data.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.data.__arrow_c_stream__(requested_schema)


@contextmanager
def registered(cursor: Cursor, data: pa.Table) -> Iterator[str]:
    """Give an Arrow table a name in SQL."""
    name, lent = fresh_name("arrow"), _Lent(data)
    cursor.register(name, lent)
    # No `finally`: a failed statement can abort the transaction, and the view goes with its cursor anyway.
    yield name
    cursor.unregister(name)
    del lent.data


def confine(connection: Cursor, directories: Sequence[Path]) -> None:
    """Forbid a connection's instance to open files outside `directories`, load code, or change a setting.

    All its cursors then reckon time in UTC, by the Gregorian calendar.
    """
    # Connections to one file share an instance.
    if connection.execute("SELECT current_setting('lock_configuration')").fetchone() == (True,):
        return
    for setting in (
        "autoinstall_known_extensions = false",
        "autoload_known_extensions = false",
        "python_enable_replacements = false",
        f"allowed_directories = [{literals([str(directory) for directory in directories])}]",
        # ICU takes both from the environment: a Thai locale would give the Buddhist calendar.
        "Calendar = 'gregorian'",
        "TimeZone = 'UTC'",
        "enable_external_access = false",
        "lock_configuration = true",
    ):
        connection.execute(f"SET GLOBAL {setting}")
