"""Rows as a CSV or Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import IO, Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from kinwise_schemas.versions import VERSION_COLUMN

Format = Literal["csv", "parquet"]

# What a spreadsheet would run as a formula: not a signed number, and not a sign alone. Text that looks guarded
# already is guarded too, so that taking one apostrophe off always gives the text back.
FORMULA = r"'*(?:\s*[=@]|\s*[-+](?s:.)|[\t\r])"
_UNIT = r"(\s?(%|(US|[RCA])?\p{Sc})\s?)?"
_NUMBER = rf"^ *(-{_UNIT}[0-9.,][0-9.,'\pZ]*|\+{_UNIT}[0-9.,]+)([eE][-+]?[0-9]+)?{_UNIT} *$"
_version: ContextVar[int | None] = ContextVar("version", default=None)
_limit: ContextVar[int | None] = ContextVar("limit", default=None)


@contextmanager
def stamped(version: int | None) -> Iterator[None]:
    """The files that are written within the block end with a column that names this version of a model."""
    token = _version.set(version)
    try:
        yield
    finally:
        _version.reset(token)


@contextmanager
def limited(rows: int | None) -> Iterator[None]:
    """The files that are written within the block hold only their first rows, or with None all."""
    token = _limit.set(rows)
    try:
        yield
    finally:
        _limit.reset(token)


def row_limit() -> int | None:
    """The most rows that a file holds now. Whatever makes rows at some cost need make no more."""
    return _limit.get()


def _first_rows(batches: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    if (left := row_limit()) is None:
        yield from batches
        return
    for batch in batches:
        yield batch.slice(0, left)
        if (left := left - len(batch)) <= 0:
            return


def write_rows(batches: pa.RecordBatchReader, names: Sequence[str], file: IO[bytes], form: Format) -> None:
    """Write the batches under these names. In CSV, text that a spreadsheet would run gets an apostrophe first."""
    stamp = [] if (version := _version.get()) is None else [pa.scalar(version, pa.int64())]
    if stamp:
        names = [*(_aside(name, names) for name in names), VERSION_COLUMN]
    header = _as_text(pa.array(names)).to_pylist() if form == "csv" else names
    schema = pa.schema(zip(header, [*batches.schema.types, *(each.type for each in stamp)], strict=True))
    with (csv.CSVWriter if form == "csv" else parquet.ParquetWriter)(file, schema) as writer:
        for batch in _first_rows(batches):
            columns = [_as_text(column) if form == "csv" else column for column in batch.columns]
            columns += [pa.repeat(each, len(batch)) for each in stamp]
            writer.write_batch(pa.record_batch(columns, schema=schema))


def write_parts(parts: Iterator[pa.Table], file: IO[bytes], form: Format) -> None:
    """As `write_rows`, for tables of the same columns. There is at least one, which may be empty."""
    first = next(parts)
    batches = (batch for part in chain([first], parts) for batch in part.to_batches())
    write_rows(pa.RecordBatchReader.from_batches(first.schema, batches), first.column_names, file, form)


def _aside(name: str, names: Sequence[str]) -> str:
    """A table's own `_version` gives way, as `_version_`."""
    if name == VERSION_COLUMN:
        while name in names:
            name += "_"
    return name


def _as_text(column: pa.Array) -> pa.Array:
    if not pa.types.is_string(column.type):
        return column
    risky = pc.and_not(pc.match_substring_regex(column, f"^{FORMULA}"), pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
