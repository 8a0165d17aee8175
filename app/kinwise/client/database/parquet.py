"""Streaming one database table to a Parquet file, in types that lose nothing."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import DOMAIN

# Bounds the memory that a copy takes, however wide the table.
BATCH_CELLS = 100_000
_SQLITE_TYPES = {frozenset({"integer"}): pa.int64(), frozenset({"real"}): pa.float64()}


@dataclass(frozen=True, eq=False)
class CopiedColumn:
    """How a column is selected and typed. `kind` is set where the file's type would not tell it."""

    source: sa.Column[Any]
    selected: sa.ColumnElement[Any]
    arrow: pa.DataType
    kind: str | None = None


def copied_columns(connection: sa.Connection, table: sa.Table) -> list[CopiedColumn]:
    """How to copy each of a table's columns, but for the binary ones."""
    if connection.dialect.name == "sqlite":
        columns = [_from_sqlite(connection, column) for column in table.columns]
    elif connection.dialect.name == "duckdb":
        columns = [_from_duckdb(column) for column in table.columns]
    else:
        columns = [_from_server(column, connection.dialect.name == "postgresql") for column in table.columns]
    return [column for column in columns if column]


def write_table(connection: sa.Connection, columns: Sequence[CopiedColumn], path: Path) -> Iterator[int]:
    """Write the columns to a Parquet file, yielding the number of rows written after each batch."""
    schema = pa.schema([(column.source.name, column.arrow) for column in columns])
    query = sa.select(*(sa.type_coerce(column.selected, sa.types.NullType()).label(None) for column in columns))
    size = max(1, BATCH_CELLS // len(columns))
    written = 0
    with pq.ParquetWriter(path, schema) as file, connection.execute(query.execution_options(yield_per=size)) as rows:
        for batch in rows.partitions(size):
            arrays = [
                _array(values, arrow) for values, arrow in zip(zip(*batch, strict=True), schema.types, strict=True)
            ]
            file.write_batch(pa.record_batch(arrays, schema=schema))
            written += len(batch)
            yield written


def _from_server(column: sa.Column[Any], postgres: bool) -> CopiedColumn | None:
    sql_type = column.type
    while isinstance(sql_type, DOMAIN):
        sql_type = sql_type.data_type
    if isinstance(sql_type, sa.types._Binary):
        return None
    if isinstance(sql_type, sa.Boolean):
        return CopiedColumn(column, column, pa.bool_())
    if isinstance(sql_type, sa.Integer):
        return CopiedColumn(column, column, pa.uint64() if getattr(sql_type, "unsigned", False) else pa.int64())
    if isinstance(sql_type, sa.Float):
        return CopiedColumn(column, column, pa.float64())
    if isinstance(sql_type, sa.Numeric):
        if sql_type.scale == 0 and (sql_type.precision or 0) <= 38:
            return CopiedColumn(column, column, pa.decimal128(38, 0))
        return CopiedColumn(column, column, pa.string(), "numeric")
    if postgres and isinstance(sql_type, sa.Date | sa.DateTime):
        zone = "UTC" if getattr(sql_type, "timezone", False) else None
        arrow = pa.date32() if isinstance(sql_type, sa.Date) else pa.timestamp("us", zone)
        return CopiedColumn(column, sa.case((sa.func.isfinite(column), column)), arrow)
    if isinstance(sql_type, sa.Date | sa.DateTime):
        return CopiedColumn(column, column, pa.string(), "datetime")
    selected: sa.ColumnElement[Any] = column
    if postgres:
        selected = sa.cast(sa.func.to_json(column) if isinstance(sql_type, sa.ARRAY) else column, sa.Text)
    return CopiedColumn(column, selected, pa.string(), "nominal" if isinstance(sql_type, sa.Enum) else None)


def _from_duckdb(column: sa.Column[Any]) -> CopiedColumn | None:
    """As from PostgreSQL, but for the types that only DuckDB has, or that its driver gives in another way."""
    sql_type, name = column.type, type(column.type).__name__.upper()
    if "HUGEINT" in name or "VARINT" in name or "BIGNUM" in name:
        return CopiedColumn(column, sa.cast(column, sa.Text), pa.string())
    if name == "UBIGINTEGER":
        return CopiedColumn(column, column, pa.uint64())
    if name in ("STRUCT", "MAP", "UNION"):
        return CopiedColumn(column, sa.cast(sa.func.to_json(column), sa.Text), pa.string())
    if isinstance(sql_type, sa.Float):
        # Widened, the single-precision 0.1 would be 0.10000000149.
        return CopiedColumn(column, sa.cast(column, sa.Text), pa.float64())
    if getattr(sql_type, "timezone", False) and isinstance(sql_type, sa.DateTime):
        moment = sa.case((sa.func.isfinite(column), sa.func.epoch_us(column)))
        return CopiedColumn(column, moment, pa.timestamp("us", "UTC"))
    return _from_server(column, postgres=True)


def _from_sqlite(connection: sa.Connection, column: sa.Column[Any]) -> CopiedColumn | None:
    """Type a column by the values that it holds: in SQLite, its declared type does not bind them."""
    held = frozenset(connection.scalars(sa.select(sa.func.typeof(column)).distinct())) - {"null"}
    if "blob" in held:
        return None
    if held == {"integer", "real"}:
        return CopiedColumn(column, column, pa.string(), "numeric")
    return CopiedColumn(column, column, _SQLITE_TYPES.get(held, pa.string()))


def _array(values: Sequence[Any], arrow: pa.DataType) -> pa.Array:
    if arrow == pa.string():
        values = [value if value is None or type(value) is str else _text(value) for value in values]
    elif arrow == pa.float64():
        values = [None if value is None else float(value) for value in values]
    elif pa.types.is_decimal(arrow):
        values = [value if value is not None and Decimal(value).is_finite() else None for value in values]
    return pa.array(values, arrow)


def _text(value: Any) -> str | None:
    if isinstance(value, Decimal):
        return f"{value:f}" if value.is_finite() else None
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else str(value)
