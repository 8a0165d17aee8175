"""From a request's files to their tables, whatever their formats."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kinwise.errors import InvalidInput, suggest
from kinwise.ingest.cells import Cells
from kinwise.ingest.limits import Budget
from kinwise.ingest.read.archives import unpack
from kinwise.ingest.read.csv.file import stage_csv
from kinwise.ingest.read.json_file import json_tables
from kinwise.ingest.read.parquet import parquet_tables
from kinwise.ingest.read.signatures import format_of, refuse_other_formats
from kinwise.ingest.read.sqlite import sqlite_tables
from kinwise.ingest.read.staging import Bench, Reader
from kinwise.ingest.read.uploads import Part, Upload, check_table_name
from kinwise.ingest.read.workbook import workbook_tables
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema


@dataclass(frozen=True)
class Contents:
    """The tables that files hold, not yet read, and any schema file among them."""

    tables: dict[str, Reader]
    schemas: list[Part]
    warnings: list[Notice]


def contents(bench: Bench, uploads: Sequence[Upload]) -> Contents:
    unpacked = unpack(bench, list(uploads))
    tables: dict[str, Reader] = {}
    skipped = list(unpacked.skipped)
    parts = [replace(part, is_alone=len(unpacked.parts) == 1) for part in unpacked.parts]
    held = [(part, _FORMATS[format_of(part)](bench, part)) for part in parts]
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
        bench.budget.limits.check_tables(len(tables))
    if uploads and not tables:
        raise InvalidInput(
            f"There is no table in {', '.join(repr(upload.filename) for upload in uploads[:12])}. "
            "Send CSV, Parquet, JSON, workbook or SQLite files that hold rows.",
            code="no_tables",
        )
    warnings = [
        Notice(code="skipped_file", detail=f"The file {name!r} is left out: it is no table.") for name in skipped
    ]
    return Contents(tables, unpacked.schemas, warnings)


def only_table(bench: Bench, table: str, upload: Upload) -> Reader:
    """A file's one table, or of several the one that has this name."""
    # The request names the table, so the file's name only tells its format.
    suffix = Part(upload.filename, upload.file).suffix
    tables = contents(bench, [replace(upload, filename=f"file{suffix}")]).tables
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


def with_decimal_marks(cells: Cells, marks: Mapping[str, str | None]) -> Cells:
    """Respell the numbers that a file types, for the columns that are read with a decimal comma."""
    commas = [name for name, kind in cells.origin.kinds.items() if kind == "numeric" and marks.get(name) == ","]
    return replace(cells, text=cells.text | {name: f"replace({cells.text[name]}, '.', ',')" for name in commas})


def _text_tables(bench: Bench, part: Part) -> dict[str, Reader]:
    def read(table: str, declared: TableSchema) -> Cells:
        refuse_other_formats(table, part.head)
        with part.open() as file:
            # Unpacking has paid for these bytes.
            budget = bench.budget if file is part.content else Budget(bench.budget.limits)
            return stage_csv(bench.cursor, table, file, declared, bench.scratch, budget)

    return {part.table: read}


def _refuse_document(_: Bench, part: Part) -> dict[str, Reader]:
    raise InvalidInput(
        f"The file {part.filename!r} is a document, not a table. Export each table as CSV, and send those files.",
        code="unsupported_format",
        table=part.table,
    )


_FORMATS: dict[str, Callable[[Bench, Part], dict[str, Reader]]] = {
    "text": _text_tables,
    "json": json_tables,
    "parquet": parquet_tables,
    "sqlite": sqlite_tables,
    "workbook": workbook_tables,
    "document": _refuse_document,
}
