"""From a request's files to their tables, whatever their formats."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from kinwise.errors import InvalidInput, suggest
from kinwise.ingest.cells import Cells
from kinwise.ingest.limits import UnpackQuota
from kinwise.ingest.read.archives import unpack
from kinwise.ingest.read.csv.file import stage_csv
from kinwise.ingest.read.duckdb_file import duckdb_tables
from kinwise.ingest.read.json_file import json_tables
from kinwise.ingest.read.parquet import parquet_tables
from kinwise.ingest.read.parts import stage_parts
from kinwise.ingest.read.signatures import format_of, refuse_other_formats
from kinwise.ingest.read.sqlite import sqlite_tables
from kinwise.ingest.read.staging import Reader, Workspace
from kinwise.ingest.read.uploads import InputFile, Upload, check_table_name, table_name
from kinwise.ingest.read.workbook import workbook_tables
from kinwise.tables.layout import Table
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema


@dataclass(frozen=True)
class Contents:
    """The tables that files hold, not yet read, and any schema file among them."""

    tables: dict[str, Reader]
    schemas: list[InputFile]
    warnings: list[Notice]


def contents(workspace: Workspace, uploads: Sequence[Upload]) -> Contents:
    parts, schemas, skipped = unpack(workspace, uploads)
    tables: dict[str, Reader] = {}
    held = _held(workspace, [replace(part, is_alone=len(parts) == 1) for part in parts])
    uses = Counter(table for _, found in held for table in found)
    for part, found in held:
        if not found:
            skipped.append(part.filename)
        elif len(found) == 1 and uses[min(found)] > 1:
            # An exporter gives the one sheet of each workbook the same name.
            found = {part.table: found[min(found)]}
        for table, reader in found.items():
            check_table_name(table)
            if table in tables:
                raise InvalidInput(
                    f"Two files are for table {table!r}; the second is {part.filename!r}. Rename one.",
                    code="duplicate_table",
                    table=table,
                )
            tables[table] = reader
        workspace.limits.check_tables(len(tables))
    if uploads and not tables:
        raise InvalidInput(
            f"There is no table in {', '.join(repr(upload.filename) for upload in uploads[:12])}. "
            "Send CSV, Parquet, JSON, workbook, SQLite or DuckDB files that hold rows.",
            code="no_tables",
        )
    warnings = [
        Notice(code="skipped_file", detail=f"The file {name!r} is left out: it is no table.") for name in skipped
    ]
    return Contents(tables, schemas, warnings)


def _held(workspace: Workspace, files: list[InputFile]) -> list[tuple[InputFile, dict[str, Reader]]]:
    """The tables of each file. A folder of parts stands as one file, which has the folder's name."""
    held = [(file, _open(workspace, file)) for file in files if not file.place]
    folders = defaultdict(list)
    for file in files:
        if file.place:
            folders[file.place.folder].append(file)
    for folder, parts in folders.items():
        reader = partial(stage_parts, workspace, _open, parts)
        held.append((replace(parts[0], filename=folder), {table_name(folder): reader}))
    return held


def _open(workspace: Workspace, file: InputFile) -> dict[str, Reader]:
    return _FORMATS[format_of(file)](workspace, file)


def only_table(workspace: Workspace, table: str, upload: Upload) -> Reader:
    """A file's one table, or of several the one that has this name."""
    # The request names the table, so the file's name only tells its format.
    suffix = InputFile(upload.filename, upload.file).suffix
    tables = contents(workspace, [replace(upload, filename=f"file{suffix}")]).tables
    alike = [name for name in tables if name.casefold() == table.casefold()]
    choices = [table] if table in tables else alike or list(tables)
    if len(choices) > 1:
        raise InvalidInput(
            f"The file holds {len(tables)} tables, and none is named {table!r}. {suggest(table, tables)} "
            "Or send a file of one table.",
            code="several_tables",
            table=table,
        )
    return tables[choices[0]]


def with_decimal_marks(cells: Cells, said: TableSchema, stored: Table | None = None) -> Cells:
    """Respell the numbers that a file types, in the columns that are stored or declared with a decimal comma."""
    marks: dict[str, str | None] = {name: column.decimal for name, column in said.columns.items()}
    if stored:
        marks |= {column.name: column.spelling.decimal for column in stored.columns}
    commas = [name for name, kind in cells.origin.kinds.items() if kind == "numeric" and marks.get(name) == ","]
    return replace(cells, text=cells.text | {name: f"replace({cells.text[name]}, '.', ',')" for name in commas})


def _text_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    def read(table: str, declared: TableSchema) -> Cells:
        refuse_other_formats(table, part.head)
        with part.open() as file:
            # Unpacking has paid for these bytes.
            quota = workspace.quota if file is part.content else UnpackQuota(workspace.limits)
            return stage_csv(workspace.cursor, table, file, declared, workspace.scratch, quota)

    return {part.table: read}


def _refuse_document(_: Workspace, part: InputFile) -> dict[str, Reader]:
    raise InvalidInput(
        f"The file {part.filename!r} is a document, not a table. Export each table as CSV, and send those files.",
        code="unsupported_format",
        table=part.table,
    )


_FORMATS: dict[str, Callable[[Workspace, InputFile], dict[str, Reader]]] = {
    "text": _text_tables,
    "json": json_tables,
    "parquet": parquet_tables,
    "sqlite": sqlite_tables,
    "duckdb": duckdb_tables,
    "workbook": workbook_tables,
    "document": _refuse_document,
}


def known_names(given: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The known name for each given one. One stays as it is unless letter case alone parts it from just one other.

    >>> known_names(["ID", "a", "A", "n"], ["id", "a"])
    {'ID': 'id', 'a': 'a', 'A': 'A', 'n': 'n'}
    """
    uses = Counter(name.casefold() for names in (given, known) for name in names)
    spelt = {name.casefold(): name for name in known if uses[name.casefold()] == 2}
    return {name: spelt.get(name.casefold(), name) for name in given}


def with_known_columns(cells: Cells, stored: Collection[str]) -> Cells:
    """The cells, under the names that the table has, to which its declarations, keys and models refer."""
    names = known_names(cells.text, stored)

    def renamed(columns: list[str]) -> list[str]:
        return [names.get(column, column) for column in columns]

    origin = cells.origin
    update = {
        "kinds": {names.get(name, name): kind for name, kind in origin.kinds.items()},
        "primary_key": origin.primary_key and renamed(origin.primary_key),
        "foreign_keys": [link.model_copy(update={"columns": renamed(link.columns)}) for link in origin.foreign_keys],
    }
    return replace(
        cells,
        text={names[name]: sql for name, sql in cells.text.items()},
        given={names[name]: sql for name, sql in cells.given.items()},
        origin=origin.model_copy(update=update),
    )
