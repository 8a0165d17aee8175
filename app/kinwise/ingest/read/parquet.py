"""Reading a Parquet file. A struct becomes dotted columns, and a list or map becomes JSON text."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kinwise.ingest.cells import Cells
from kinwise.ingest.read.cell_text import Type, spell_column
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows, unreadable
from kinwise.ingest.read.uploads import InputFile
from kinwise_schemas.datasets import TableSchema


def parquet_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    def read(table: str, _: TableSchema) -> Cells:
        try:
            with part.open() as file:
                return _stage(workspace, table, file)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise unreadable(part.filename, "Parquet", error, "invalid_parquet") from error

    return {part.table: read}


def _stage(workspace: Workspace, table: str, file: Any) -> Cells:
    metadata = pq.read_metadata(file)
    workspace.limits.check_columns(table, metadata.num_columns)
    chunks = [
        metadata.row_group(group).column(index)
        for group in range(metadata.num_row_groups)
        for index in range(metadata.num_columns)
    ]
    workspace.quota.foresee(sum(max(chunk.total_uncompressed_size, chunk.num_values) for chunk in chunks))
    # Left as dictionaries, long values that repeat can be measured before they are written out.
    coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
    parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=sorted(coded))
    staging = Staging(workspace, table)

    def add(batch: pa.RecordBatch) -> None:
        workspace.quota.foresee(sum(map(_decoded_bytes, batch.columns)))
        columns = [
            column
            for name, array in zip(batch.schema.names, batch.columns, strict=True)
            for column in _flattened(workspace, name, array)
        ]
        if columns:
            staging.add([name for name, _ in columns], [_spell(array) for _, array in columns])

    add(pa.RecordBatch.from_pylist([], parquet.schema_arrow))
    for batch in parquet.iter_batches(batch_rows(metadata.num_columns), use_threads=False):
        add(batch)
    cells = staging.cells()
    # The row labels that pandas saves beside a frame.
    cells.origin.kinds.update({name: "ignore" for name in cells.text if name.startswith("__index_level_")})
    return cells


def _flattened(workspace: Workspace, name: str, array: pa.Array, depth: int = 1) -> Iterator[tuple[str, pa.Array]]:
    workspace.limits.check_nesting(f"Column {name[:80]!r}", depth)
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _flattened(workspace, f"{name}.{field.name}", child, depth + 1)
    else:
        yield name.strip(), array


def _decoded_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and _holds_bytes(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_decoded_bytes, array.flatten()))
    return _decoded_bytes(array.values) if hasattr(array, "values") else array.nbytes


def _holds_bytes(held: pa.DataType) -> bool:
    return held in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _spell(array: pa.Array) -> tuple[pa.Array, set[Type]]:
    if pa.types.is_dictionary(array.type):
        if _holds_bytes(array.type.value_type):
            text, types = _spell(array.dictionary)
            return text.take(array.indices), types
        array = array.dictionary_decode()
    held = array.type
    if held in (pa.string(), pa.large_string()):
        array.validate(full=True)
        return _text(array), {"text"}
    if pa.types.is_integer(held):
        return _text(array), {"integer"}
    if pa.types.is_boolean(held) or pa.types.is_date(held):
        return _text(array), {"other"}
    if pa.types.is_decimal(held):
        return _text(array), {"fraction" if held.scale > 0 else "integer"}
    if pa.types.is_floating(held):
        return _floats(array)
    if pa.types.is_timestamp(held) or pa.types.is_time(held):
        # A zoned time is stored in UTC, as Kinwise keeps it.
        plain = array.view(pa.timestamp(held.unit)) if pa.types.is_timestamp(held) else array
        return pc.replace_substring_regex(_text(plain), r"\.0+$", ""), {"time"}
    if pa.types.is_duration(held):
        per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[held.unit]
        return _floats(pc.divide(array.view(pa.int64()).cast(pa.float64(), safe=False), per_second))
    return spell_column(array.to_pylist())


def _floats(array: pa.Array) -> tuple[pa.Array, set[Type]]:
    """Spell floats, and whole ones as integers: pandas saves a key column that has a gap as floats."""
    wide = array.cast(pa.float64())
    finite = pc.is_finite(wide)
    whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less_equal(pc.abs(wide), 2.0**53))
    integers = _text(pc.if_else(whole, wide, None).cast(pa.int64()))
    text = pc.if_else(finite, pc.coalesce(integers, _text(array)), None)
    found: dict[Type, pa.Array] = {"integer": whole, "fraction": pc.and_not(finite, whole), "infinite": pc.is_inf(wide)}
    return text, {held for held, cells in found.items() if pc.any(cells).as_py()}


def _text(array: pa.Array) -> pa.Array:
    return array.cast(pa.large_string())
