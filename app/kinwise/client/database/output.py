"""Writing rows to a table of a database, in place of those that Kinwise wrote there before."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from kinwise.client.connection import PARQUET, Connection, Report
from kinwise.client.database.access import FILE_DATABASES, lacks_file, parsed_url, shown_url, writing
from kinwise.client.database.dialects import DIALECTS, Dialect
from kinwise.client.database.parquet import BATCH_CELLS
from kinwise.errors import Conflict, InvalidInput
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableWritten

Rows: TypeAlias = str | os.PathLike[str] | pa.Table | pa.RecordBatchReader

_SCHEMA = sa.text("SELECT 1 FROM information_schema.schemata WHERE schema_name = :name")
# Each sort of value: how its Arrow types are told, and the one that it is written from.
_SORTS = {
    "integer": (pa.types.is_integer, pa.int64()),
    "number": (lambda held: pa.types.is_floating(held) or pa.types.is_decimal(held), pa.float64()),
    "boolean": (pa.types.is_boolean, pa.bool_()),
    "date": (pa.types.is_date, pa.date32()),
    "zoned": (lambda held: pa.types.is_timestamp(held) and held.tz, pa.timestamp("us", "UTC")),
    "time": (pa.types.is_timestamp, pa.timestamp("us")),
    "text": (lambda held: not pa.types.is_nested(held), pa.string()),
}


@dataclass(frozen=True)
class _Place:
    """A table that may be written. `is_own` is None if there is none yet."""

    dialect: Dialect
    name: str
    is_own: bool | None


class OutputTable:
    """A table of PostgreSQL, SQLite or DuckDB. `schema.table` names a schema too, if there is such a one.

    Only with `force` does it replace a table that Kinwise did not write.
    """

    def __init__(self, url: str, table: str, *, db_schema: str | None = None, force: bool = False) -> None:
        self._url, self._table, self._schema, self._force = parsed_url(url), table, db_schema, force
        backend = self._url.get_backend_name()
        if backend not in DIALECTS or (backend == "postgresql" and self._url.drivername != "postgresql+psycopg"):
            detail = f"Tables are written to postgresql://, sqlite:// and duckdb://, not to {self._url.drivername}://."
            raise InvalidInput(detail, code="bad_database_url")
        if backend in FILE_DATABASES and (self._url.database or ":memory:").startswith(":memory:"):
            raise InvalidInput(f"The URL names no file. Write it like {backend}:///scores.db.", code="bad_database_url")
        if not (table.strip() and table.isprintable()) or "://" in table:
            raise InvalidInput("The table needs a name of printable characters, and not a URL.", code="invalid_name")

    def check(self) -> None:
        """Refuse now what `write` would refuse, before the rows are worked out. It changes nothing."""
        if not lacks_file(self._url):
            with writing(self._url) as connection:
                self._place(connection)

    def write(self, rows: Rows, report: Report | None = None) -> TableWritten:
        """Replace its rows with those of a Parquet file or of Arrow batches, in one transaction."""
        schema, batches = _batches(rows)
        sorts = [_sort(field) for field in schema]
        written = 0
        with writing(self._url) as connection:
            place = self._place(connection)
            dialect, names = place.dialect, _column_names(schema.names, place.dialect.LONGEST_NAME)
            shape = {name: dialect.TYPES[sort] for name, sort in zip(names, sorts, strict=True)}
            warnings = [
                Notice(
                    code="renamed_column", detail=f"The column {own!r} is written as {name!r}, to suit the database."
                )
                for own, name in zip(schema.names, names, strict=True)
                if own != name
            ]
            warnings += _make_ready(place, shape)
            for batch in batches:
                columns = [each.cast(_SORTS[sort][1]) for each, sort in zip(batch.columns, sorts, strict=True)]
                dialect.insert(place.name, pa.record_batch(columns, names))
                written += len(batch)
                if report:
                    report(f"Writing {place.name}: {written:,} rows", 0, None)
        return TableWritten(
            database=shown_url(self._url),
            db_schema=dialect.schema,
            table=place.name,
            rows=written,
            columns=names,
            replaced=place.is_own is not None,
            warnings=warnings,
        )

    def write_reply(
        self, connection: Connection, route: str, params: Mapping[str, Any], report: Report | None = None
    ) -> TableWritten:
        """Write the Parquet file that a route gives. It is fetched whole before the transaction begins."""
        with TemporaryDirectory(prefix="kinwise-output-") as folder:
            with (path := Path(folder, "rows.parquet")).open("wb") as file:
                said = connection.download("GET", route, file, PARQUET, params={**params, "format": "parquet"})
            written = self.write(path, report)
        return written.model_copy(update={"warnings": [*map(Notice.model_validate, said), *written.warnings]})

    def _place(self, connection: sa.Connection) -> _Place:
        schema, name, (prefix, _, rest) = self._schema, self._table, self._table.partition(".")
        if rest and not schema and connection.dialect.name != "sqlite" and connection.scalar(_SCHEMA, {"name": prefix}):
            schema, name = prefix, rest
        dialect = DIALECTS[connection.dialect.name](connection, schema)
        if dialect.LONGEST_NAME and len(name.encode()) > dialect.LONGEST_NAME:
            detail = f"The database takes names of up to {dialect.LONGEST_NAME} bytes. Give the table a shorter one."
            raise InvalidInput(detail, code="invalid_name")
        found = dialect.relations()
        name = next((other for other in found if dialect.IGNORES_CASE and other.lower() == name.lower()), name)
        if name not in found:
            return _Place(dialect, name, None)
        is_table, is_own = found[name]
        if not is_table:
            raise Conflict(f"{name!r} is a view or the like, not a table. Choose another name.", code="not_a_table")
        # Its rows could take those of other tables with them.
        if referrers := dialect.referrers(name):
            detail = f"Table {referrers[0]!r} has a foreign key to {name!r}, so that is not replaced. Choose another."
            raise Conflict(detail, code="table_referenced", table=name)
        if not (is_own or self._force):
            raise Conflict(
                f"The database has a table {name!r} that Kinwise did not write. Choose another name. To replace it "
                "and lose its rows, add ?force=true.",
                code="table_exists",
                table=name,
                forcible=True,
            )
        return _Place(dialect, name, is_own)


def _make_ready(place: _Place, shape: dict[str, str]) -> list[Notice]:
    """Leave an empty table with these columns. One that is no longer written stays if a view reads it."""
    dialect, table = place.dialect, place.name
    if place.is_own is None:
        dialect.create(table, shape)
        return []
    viewed = dialect.viewed_columns(table)
    taken = {name.lower() for name in shape} if dialect.IGNORES_CASE else set()
    kept = {
        name: held
        for name, held in dialect.columns(table).items()
        if name in viewed and name not in shape and name.lower() not in taken
    }
    dialect.clear(table, shape | kept, is_own=place.is_own)
    detail = f"The columns {list(kept)} of {table!r} are no longer written. A view reads them, so they stay, empty."
    return [Notice(code="empty_columns", detail=detail)] if kept else []


def _batches(rows: Rows) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    if isinstance(rows, pa.RecordBatchReader):
        return rows.schema, rows
    if isinstance(rows, pa.Table):
        return rows.schema, rows.to_batches(_batch_rows(rows.schema))

    def read() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(rows) as file:
            yield from file.iter_batches(_batch_rows(file.schema_arrow))

    return pq.read_schema(rows), read()


def _batch_rows(schema: pa.Schema) -> int:
    return max(1, BATCH_CELLS // max(len(schema), 1))


def _sort(field: pa.Field) -> str:
    for sort, (is_one, _) in _SORTS.items():
        if is_one(field.type):
            return sort
    detail = f"The column {field.name!r} holds nested values, which cannot be written. Make it text, or leave it out."
    raise InvalidInput(detail, code="invalid_value", column=field.name)


def _column_names(names: Iterable[str], longest: int | None) -> list[str]:
    """The names, cut to the `longest` in bytes, and numbered where they then differ in no more than letter case.

    >>> _column_names(["_probability_a", "_probability_A", "id"], 14)
    ['_probability_a', '_probability_2', 'id']
    """
    found: dict[str, str] = {}
    for name in names:
        endings = (f"_{number}" * (number > 1) for number in count(1))
        choices = (name.encode()[: longest and longest - len(end)].decode(errors="ignore") + end for end in endings)
        free = next(choice for choice in choices if choice.lower() not in found)
        found[free.lower()] = free
    return list(found.values())
