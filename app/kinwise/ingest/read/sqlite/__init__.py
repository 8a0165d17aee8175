"""Reading a SQLite file's stored cells, with the keys that it declares. None of its SQL is run."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells
from kinwise.ingest.read.sqlite.catalog import Catalog, Stored, read_catalog
from kinwise.ingest.read.sqlite.connection import connect, quoted, stand_in_for_collations
from kinwise.ingest.read.sqlite.values import JULIAN_DAYS, Meaning, clock_of, core_data_time, is_time
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows
from kinwise.ingest.read.uploads import InputFile
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

# Bounds the text that is held at once.
_BATCH_BYTES = 64 << 20


@dataclass(frozen=True)
class _File:
    name: str
    path: Path
    catalog: Catalog


def sqlite_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    path = part.on_disk(workspace.scratch)
    with connect(part.filename, path) as database:
        catalog = read_catalog(database, part.filename)
    warnings = catalog.warnings + _wal_warnings(part)
    if warnings and not catalog.tables and part.is_alone:
        causes = " ".join(warning.detail for warning in warnings)
        raise InvalidInput(f"There is no table in {part.filename!r}. {causes}", code="no_tables")
    file = _File(part.filename, path, catalog)
    return {
        name: partial(_stage, workspace, file, name, [] if index else warnings)
        for index, name in enumerate(catalog.tables)
    }


def _wal_warnings(part: InputFile) -> list[Notice]:
    detail = (
        f"The file {part.filename!r} is in WAL mode. If it has a `-wal` file that was not sent with it, its latest "
        "rows are missing. Send both files, as `kinwise load` does, or a copy made with VACUUM INTO."
    )
    return [Notice(code="wal_mode", detail=detail)] if part.head[18:20] == b"\x02\x02" else []


def _stage(
    workspace: Workspace, file: _File, own: str, warnings: list[Notice], table: str, declared: TableSchema
) -> Cells:
    stored = file.catalog.tables[own]
    names = list(stored.columns)
    staging = Staging(workspace, table)
    staging.add_values(names, [[] for _ in names])
    with connect(file.name, file.path) as database:
        stand_in_for_collations(database, own)
        meanings = _meanings(database, file, own, declared)
        for rows in _batches(database.execute(_select(own, names)), batch_rows(len(names))):
            columns = zip(meanings.values(), zip(*rows, strict=True), strict=True)
            staging.add_values(names, [meaning.read(cells) for meaning, cells in columns])
    has_key = stored.key and not any(meanings[name].has_empty for name in stored.key)
    links = [
        link.model_copy(update={"table": table, "references": table if link.references == own else link.references})
        for link in stored.links
    ]
    warnings = warnings + [
        Notice(code=code, detail=f"Table {table!r}{words}") for code, words in _faults(stored, meanings)
    ]
    return staging.cells(primary_key=stored.key if has_key else None, foreign_keys=links, warnings=warnings)


def _select(table: str, columns: list[str]) -> str:
    # Unqualified, a name that SQLite does not find would be taken for a string.
    cells = ", ".join(f"t.{quoted(name)} COLLATE BINARY AS c{index}" for index, name in enumerate(columns))
    return f"SELECT {cells} FROM {quoted(table)} t NOT INDEXED"


def _meanings(database: sqlite3.Connection, file: _File, own: str, declared: TableSchema) -> dict[str, Meaning]:
    stored = file.catalog.tables[own]
    keys = {*stored.key, *stored.referenced, *(name for link in stored.links for name in link.columns)}
    meanings = {name: Meaning(sql_type, name in keys) for name, sql_type in stored.columns.items()}
    said = {name for name, column in declared.columns.items() if column.format or column.kind not in (None, "datetime")}
    if times := [name for name, sql_type in stored.columns.items() if is_time(sql_type) and name not in said]:
        sizes = ", ".join(
            f"max(CASE WHEN typeof({cell}) IN ('integer', 'real') AND {cell} NOT BETWEEN :first AND :last "
            f"THEN abs({cell} * 1.0) END)"
            for cell in (f"c{index}" for index in range(len(times)))
        )
        # A sound file has fewer rows than bytes. A damaged one may lead to the same pages without end.
        bounds = {"first": JULIAN_DAYS[0], "last": JULIAN_DAYS[1], "rows": file.path.stat().st_size}
        largest = database.execute(f"SELECT {sizes} FROM ({_select(own, times)} LIMIT :rows)", bounds).fetchone()
        for name, size in zip(times, largest, strict=True):
            meanings[name].is_time = True
            meanings[name].clock = core_data_time if file.catalog.is_core_data else clock_of(size)
    return meanings


def _batches(rows: sqlite3.Cursor, size: int) -> Iterator[list[tuple[object, ...]]]:
    """Batch rows by count and by bytes: a column's default can make a small file give long cells."""
    batch, held = [], 0
    for row in rows:
        batch.append(row)
        held += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if len(batch) >= size or held > _BATCH_BYTES:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _faults(stored: Stored, meanings: dict[str, Meaning]) -> Iterator[tuple[str, str]]:
    """Each warning's code, and its words after the table's name."""
    for words in stored.broken_links:
        yield "unusable_key", f": {words}"
    if any(meanings[name].has_empty for name in stored.key):
        yield "unusable_key", f": the file's primary key ({', '.join(stored.key)}) has empty cells, so it is not used."
    for name in stored.computed:
        remedy = "To load it, make it STORED, or copy the table with CREATE TABLE … AS SELECT."
        yield (
            "generated_column",
            f", column {name!r} is left out: it is generated, and the file has no values. {remedy}",
        )
    for name, meaning in meanings.items():
        if meaning.has_bad_text:
            yield "invalid_text", f", column {name!r} holds bytes that are not text, read as \ufffd. Store it as UTF-8."
        if meaning.has_bad_times:
            fault = "holds numbers that are neither Unix times nor Julian days. Store them as ISO 8601 text."
            yield "dates_as_numbers", f", column {name!r} is declared {meaning.declared}, but {fault}"
