"""What writing a table needs of PostgreSQL, SQLite and DuckDB, where they differ."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa
from pyarrow import csv

from kinwise_schemas.datasets import WRITTEN_MARK

# Columns' names, with their types as the database spells them, in lower case.
Shape = Mapping[str, str]

_MARK_NAME = "written_by_kinwise"
_MARK = f"CONSTRAINT {_MARK_NAME} CHECK ({WRITTEN_MARK})"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Dialect(ABC):
    """One schema of a database. Each query has the parameter `schema`, and those about a table have `table` too."""

    TYPES: ClassVar[Mapping[str, str]]
    LONGEST_NAME: ClassVar[int | None] = None
    IGNORES_CASE: ClassVar[bool] = True
    # Each table's and view's name, whether it is a table, and whether Kinwise wrote it.
    _RELATIONS: ClassVar[str]
    _COLUMNS: ClassVar[str]
    _REFERRERS: ClassVar[str]
    _VIEWS: ClassVar[str]

    def __init__(self, connection: sa.Connection, schema: str | None) -> None:
        self._connection = connection
        self.schema = schema or sa.inspect(connection).default_schema_name or "public"

    def relations(self) -> dict[str, tuple[bool, bool]]:
        return {name: (bool(is_table), bool(is_own)) for name, is_table, is_own in self._rows(self._RELATIONS)}

    def columns(self, table: str) -> Shape:
        return {name: held.lower() for name, held in self._rows(self._COLUMNS, table)}

    def referrers(self, table: str) -> list[str]:
        """The tables that have a foreign key to this one."""
        return [name for (name,) in self._rows(self._REFERRERS, table)]

    def viewed_columns(self, table: str) -> set[str]:
        """The columns that views read. Here a view is only text, so these are the ones that it names."""

        def names(sql: str, name: str) -> bool:
            return bool(re.search(rf"(?<!\w){re.escape(quoted(name)[1:-1])}(?!\w)", sql, re.IGNORECASE))

        views = [sql for (sql,) in self._rows(self._VIEWS) if names(sql, table)]
        return {column for column in self.columns(table) if any(names(sql, column) for sql in views)}

    def create(self, table: str, shape: Shape) -> None:
        columns = ", ".join(f"{quoted(name)} {held.upper()}" for name, held in shape.items())
        self._run(f"CREATE TABLE {self._named(table)} ({columns}, {_MARK})")

    def clear(self, table: str, shape: Shape, *, is_own: bool) -> None:
        """Leave a table with no rows, this shape and Kinwise's mark."""
        if is_own and self.columns(table) == shape:
            self._run(f"DELETE FROM {self._named(table)}")
        else:
            # Here a view finds its table by name, and there are no grants.
            self._run(f"DROP TABLE {self._named(table)}")
            self.create(table, shape)

    @abstractmethod
    def insert(self, table: str, batch: pa.RecordBatch) -> None: ...

    def _into(self, table: str, columns: Iterable[str]) -> str:
        return f"{self._named(table)} ({', '.join(map(quoted, columns))})"

    def _named(self, table: str) -> str:
        return f"{quoted(self.schema)}.{quoted(table)}"

    def _rows(self, query: str, table: str = "") -> Iterable[Any]:
        values = {"schema": self.schema, "table": table, "mark": WRITTEN_MARK}
        return self._connection.execute(sa.text(query), values).all()

    def _run(self, statement: str) -> None:
        """Straight to the driver: a name may hold what SQLAlchemy would take for a parameter."""
        self._driver.execute(statement)

    @property
    def _driver(self) -> Any:
        return self._connection.connection.driver_connection


class Postgres(Dialect):
    TYPES: ClassVar = {
        "text": "text",
        "integer": "bigint",
        "number": "double precision",
        "boolean": "boolean",
        "date": "date",
        "time": "timestamp without time zone",
        "zoned": "timestamp with time zone",
    }
    LONGEST_NAME = 63
    IGNORES_CASE = False
    _IN_SCHEMA = "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = :schema"
    _OID = f"(SELECT c.oid {_IN_SCHEMA} AND c.relname = :table)"
    _RELATIONS = (
        "SELECT c.relname, c.relkind IN ('r', 'p'), "
        f"EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND conname = '{_MARK_NAME}') {_IN_SCHEMA}"
    )
    _COLUMNS = (
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
        f"WHERE attrelid = {_OID} AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
    )
    _REFERRERS = f"SELECT CAST(CAST(conrelid AS regclass) AS text) FROM pg_constraint WHERE confrelid = {_OID}"
    _VIEWS = (
        "SELECT attname FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid "
        f"WHERE classid = CAST('pg_rewrite' AS regclass) AND refobjid = {_OID}"
    )

    def viewed_columns(self, table: str) -> set[str]:
        return {name for (name,) in self._rows(self._VIEWS, table)}

    def clear(self, table: str, shape: Shape, *, is_own: bool) -> None:
        """The table stays, and so do its views, grants and indexes."""
        named = self._named(table)
        # A second writer waits. Readers see the old rows until the commit, which TRUNCATE would not allow.
        self._run(f"LOCK TABLE {named} IN EXCLUSIVE MODE")
        old = self.columns(table)
        changes = [f"DROP COLUMN {quoted(name)}" for name, held in old.items() if shape.get(name) != held]
        changes += [f"ADD COLUMN {quoted(name)} {held}" for name, held in shape.items() if old.get(name) != held]
        if changes := changes + [f"ADD {_MARK}"] * (not is_own):
            self._run(f"ALTER TABLE {named} {', '.join(changes)}")
        self._run(f"DELETE FROM {named}")

    def insert(self, table: str, batch: pa.RecordBatch) -> None:
        # Arrow quotes all text, so that only a missing value is read as NULL.
        csv.write_csv(batch, text := BytesIO(), csv.WriteOptions(include_header=False))
        statement = f"COPY {self._into(table, batch.schema.names)} FROM STDIN (FORMAT csv, ENCODING 'UTF8')"
        with self._driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.write(text.getbuffer())


class Sqlite(Dialect):
    TYPES: ClassVar = {
        "text": "text",
        "integer": "integer",
        "number": "real",
        "boolean": "boolean",
        "date": "date",
        "time": "timestamp",
        "zoned": "timestamp",
    }
    _RELATIONS = "SELECT name, type = 'table', instr(sql, :mark) FROM sqlite_master WHERE type IN ('table', 'view')"
    _COLUMNS = "SELECT name, type FROM pragma_table_info(:table)"
    _REFERRERS = (
        "SELECT m.name FROM sqlite_master m, pragma_foreign_key_list(m.name) k "
        "WHERE m.type = 'table' AND k.\"table\" = :table COLLATE NOCASE"
    )
    _VIEWS = "SELECT sql FROM sqlite_master WHERE type = 'view'"

    def insert(self, table: str, batch: pa.RecordBatch) -> None:
        columns = [
            [value and str(value) for value in each.to_pylist()]
            if pa.types.is_temporal(each.type)
            else each.to_pylist()
            for each in batch.columns
        ]
        statement = f"INSERT INTO {self._into(table, batch.schema.names)} VALUES ({', '.join('?' * len(columns))})"
        self._driver.executemany(statement, zip(*columns, strict=True))


class Duckdb(Dialect):
    TYPES: ClassVar = Postgres.TYPES | {"text": "varchar", "number": "double", "time": "timestamp"}
    _HERE = "WHERE database_name = current_database() AND lower(schema_name) = lower(:schema)"
    _RELATIONS = (
        f"SELECT table_name, true, contains(sql, :mark) FROM duckdb_tables() {_HERE} "
        f"UNION ALL SELECT view_name, false, false FROM duckdb_views() {_HERE} AND NOT internal"
    )
    _COLUMNS = f"SELECT column_name, data_type FROM duckdb_columns() {_HERE} AND table_name = :table"
    _REFERRERS = f"SELECT table_name FROM duckdb_constraints() {_HERE} AND lower(referenced_table) = lower(:table)"
    _VIEWS = "SELECT sql FROM duckdb_views() WHERE NOT internal"

    def insert(self, table: str, batch: pa.RecordBatch) -> None:
        self._driver.register("kinwise_batch", pa.table(batch))
        self._run(f"INSERT INTO {self._into(table, batch.schema.names)} FROM kinwise_batch")
        self._driver.unregister("kinwise_batch")


DIALECTS: dict[str, type[Dialect]] = {"postgresql": Postgres, "sqlite": Sqlite, "duckdb": Duckdb}


def own_tables(connection: sa.Connection, schema: str | None) -> set[str]:
    """The tables that Kinwise wrote."""
    dialect = DIALECTS.get(connection.dialect.name)
    return (
        {name for name, (_, is_own) in dialect(connection, schema).relations().items() if is_own} if dialect else set()
    )
