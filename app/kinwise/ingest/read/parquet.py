"""Reading a Parquet file, with what pandas notes in it of a frame's index and categories."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from kinwise.ingest.cells import Cells
from kinwise.ingest.read.arrow_values import CATEGORIES, INTERVALS, add_columns, marked
from kinwise.ingest.read.duckdb_file import duckdb_tables
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows, unreadable, with_key_if_unique
from kinwise.ingest.read.uploads import InputFile
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

# What pandas and Dask call an index that has no name.
_UNNAMED = re.compile(r"__index_level_\d+__|__null_dask_index__")
# How Arrow fails on sound files that DuckDB reads: on a missing list of fixed size, and on Polars' 128-bit integers.
_BEYOND_ARROW = re.compile(r"Length spanned by list offsets|Expected all lists to be of size|more than 64 bits")


@dataclass
class _Frame:
    """What pandas noted. `index` names its levels; one that counts evenly is in `ranges`, and is not a column."""

    index: list[str] = field(default_factory=list)
    ranges: dict[str, range] = field(default_factory=dict)
    categories: set[str] = field(default_factory=set)


def parquet_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    def read(table: str, declared: TableSchema) -> Cells:
        try:
            with part.open() as file:
                metadata = pq.read_metadata(file)
                if not _has_variants(metadata):
                    return _stage(workspace, table, declared, file, metadata)
        except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError, TypeError) as error:
            if not _BEYOND_ARROW.search(str(error)):
                raise unreadable(part.filename, "Parquet", error, "invalid_parquet") from error
        (by_duckdb,) = duckdb_tables(workspace, part).values()
        return by_duckdb(table, declared)

    return {part.table: read}


def _has_variants(metadata: pq.FileMetaData) -> bool:
    """Whether it holds the VARIANT type. Arrow shows that only in the schema's text, and does not decode it."""
    return bool(re.search(r"\(Variant\(\d+\)\) \{$", str(metadata.schema), re.MULTILINE))


def _stage(
    workspace: Workspace, table: str, declared: TableSchema, file: IO[bytes], metadata: pq.FileMetaData
) -> Cells:
    parquet = _open(workspace, table, file, metadata)
    written = metadata.schema.to_arrow_schema()
    frame, warnings = _frame(written), []
    for name, labels in list(frame.ranges.items()):
        if len(labels) != metadata.num_rows:
            del frame.ranges[name]
            detail = (
                f"Table {table!r}: pandas' index {name!r} is left out, since the file notes it for another number of "
                "rows than it holds. Save the frame with `index=True`."
            )
            warnings.append(Notice(code="skipped_column", detail=detail))
    fields = _marked_fields(parquet, written, frame)
    staging, done, levels = Staging(workspace, table), 0, {}

    def add(batch: pa.RecordBatch) -> None:
        columns = [
            (pa.field(name, pa.int64()), pa.array(labels[done : done + len(batch)], pa.int64()))
            for name, labels in frame.ranges.items()
        ]
        columns += zip(fields, batch.columns, strict=True)
        add_columns(workspace, staging, sorted(columns, key=lambda column: column[0].name not in frame.index))

    add(pa.RecordBatch.from_arrays([pa.nulls(0, each.type) for each in fields], schema=parquet.schema_arrow))
    for batch in parquet.iter_batches(batch_rows(metadata.num_columns), use_threads=False):
        add(batch)
        done += len(batch)
        for own, array in zip(written, batch.columns, strict=True):
            if pa.types.is_dictionary(own.type) and own.type.ordered and own.name.strip() not in declared.columns:
                levels[own.name] = array.dictionary[:12].to_pylist()
    cells = staging.cells(warnings=warnings + [_order_notice(table, *each) for each in levels.items()])
    # Unnamed numbers only label the rows, whereas unnamed times or words are data.
    numbers = [each.name for each in written if _UNNAMED.fullmatch(each.name) and pa.types.is_integer(each.type)]
    cells.origin.kinds.update(dict.fromkeys(numbers, "ignore"))
    key = [name.strip() for name in frame.index]
    return cells if any(map(_UNNAMED.fullmatch, key)) else with_key_if_unique(workspace, cells, key)


def _open(workspace: Workspace, table: str, file: IO[bytes], metadata: pq.FileMetaData) -> pq.ParquetFile:
    workspace.limits.check_columns(table, metadata.num_columns)
    chunks = [
        metadata.row_group(group).column(index)
        for group in range(metadata.num_row_groups)
        for index in range(metadata.num_columns)
    ]
    workspace.quota.foresee(sum(max(chunk.total_uncompressed_size, chunk.num_values) for chunk in chunks))
    # Left as dictionaries, long values that repeat can be measured before they are written out.
    coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    # As nanoseconds, Spark's INT96 times would wrap round outside the years 1677 to 2262.
    return pq.ParquetFile(file, metadata=metadata, read_dictionary=sorted(coded), coerce_int96_timestamp_unit="us")


def _marked_fields(parquet: pq.ParquetFile, written: pa.Schema, frame: _Frame) -> list[pa.Field]:
    """The fields as they are read, with what only the `written` schema or Parquet's own tells of them."""
    leaves = [(f"{leaf.path}.", leaf.converted_type) for leaf in parquet.schema]
    intervals = [path for path, held in leaves if held == "INTERVAL"]
    enums = {path for path, held in leaves if held == "ENUM"}
    fields = []
    for read, own in zip(parquet.schema_arrow, written, strict=True):
        if pa.types.is_dictionary(own.type) or own.name in frame.categories or f"{own.name}." in enums:
            fields.append(marked(read, CATEGORIES))
        else:
            is_interval = any(path.startswith(f"{own.name}.") for path in intervals)
            fields.append(marked(read, INTERVALS) if is_interval else read)
    return fields


def _frame(schema: pa.Schema) -> _Frame:
    frame = _Frame()
    # Most files have no such notes, and the columns do not depend on them.
    with suppress(ValueError, LookupError, TypeError, OverflowError, RecursionError):
        notes = json.loads(schema.metadata[b"pandas"])
        for level in notes["index_columns"]:
            if isinstance(level, str):
                frame.index.append(level)
            elif level["name"] is not None:
                frame.index.append(name := str(level["name"]))
                if name not in schema.names:
                    frame.ranges[name] = range(level["start"], level["stop"], level["step"])
        frame.categories = {each["field_name"] for each in notes["columns"] if each["pandas_type"] == "categorical"}
    return frame


def _order_notice(table: str, column: str, levels: list[object]) -> Notice:
    detail = (
        f"Table {table!r}, column {column!r} holds ordered categories, which are read with no order. "
        f"To use it, declare them as its `levels`: {', '.join(repr(str(level)[:80]) for level in levels)}"
    )
    return Notice(code="ordered_categories", detail=detail + ("…" if len(levels) == 12 else "."))
