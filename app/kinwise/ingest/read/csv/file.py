"""Reading a delimited file as text cells.

A regular file is read as it is: by Arrow, or by DuckDB if its quotes or rows are unusual. Any other is first written
again as one, row by row, which also finds the line of a fault: DuckDB counts records rather than lines, and its
messages show the server's paths. Rewriting every file would take ten times as long.
"""

import csv
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import duckdb

from kinwise.errors import InvalidInput
from kinwise.exports import FORMULA
from kinwise.ingest.cells import Cells, Location, at_line, at_row, table_error
from kinwise.ingest.columns.totals import total_row
from kinwise.ingest.limits import UnpackQuota
from kinwise.ingest.read.csv.dialects import find_dialect
from kinwise.ingest.read.csv.pieces import stage_pieces
from kinwise.ingest.read.csv.rows import BLANKS, RowReader, is_empty
from kinwise.ingest.read.header import filled, name_columns
from kinwise.ingest.read.spool import without_last_row
from kinwise.ingest.read.text_file import TextFile, write_text
from kinwise.storage.sql import Cursor, first_row, fresh_name, literal
from kinwise.tables.state import Origin
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

# Enough of the file's end to show notes or empty rows below the data.
_TAIL_BYTES = 4096
# DuckDB's read buffer, which must hold a whole row.
_BUFFER_BYTES = 4 << 20
_TEXT_FORMULA = '^="([^"]*)"$'
_GUARDED = f"^'({FORMULA})"
# A total's label and a few of its numbers are among the first columns.
_TOTAL_COLUMNS = 30


def stage_csv(
    cursor: Cursor, table: str, file: IO[bytes], declared: TableSchema, scratch: Path, quota: UnpackQuota
) -> Cells:
    """The cells of a file, which last as long as the cursor and `scratch`. Call it outside a transaction."""
    text = write_text(table, file, declared.encoding, scratch / f"{fresh_name('upload')}.csv", quota)
    dialect, origin = find_dialect(text, declared, quota.limits)
    rows, cells = _stage_with_quoting(cursor, RowReader(text, dialect, quota.limits))

    def locate(number: int) -> Location:
        with suppress(InvalidInput):
            for line, _ in islice(rows.body(), number - 1, None):
                return at_line(line)
        return at_row(number)

    cells, notices = _without_total(cursor, cells, text)
    origin = origin.model_copy(update={"warnings": [*origin.warnings, *rows.warnings, *notices]})
    origin = origin if declared.encoding else _with_encoding(origin, text)
    return replace(cells, locate=locate, origin=origin)


def _without_total(cursor: Cursor, cells: Cells, text: TextFile) -> tuple[Cells, list[Notice]]:
    """Leave out a last row that is labelled as a total and adds up. A less certain one is warned of once stored."""
    last, names = cells.count(cursor), list(cells.text)[:_TOTAL_COLUMNS]
    row = [cells.known[cells.text[name]].last for name in names] if cells.known else None
    total = total_row(cursor, f"{cells.source} s", [cells.text[name] for name in names], cells.number, last, row)
    if not (total and total.label and total.adds_up):
        return replace(cells, rows=last), []
    detail = (
        f"Table {text.table!r}: the last row, row {last}, was left out: it is labelled {total.label!r} and sums the "
        "others. If it is a row like them, move it up and send the file again."
    )
    return without_last_row(cells, last), [Notice(code="total_row", detail=detail)]


def _stage_with_quoting(cursor: Cursor, usual: RowReader) -> tuple[RowReader, Cells]:
    r"""Stage with the first quoting that reads the whole file. If none does, raise the fault that is furthest down.

    The head cannot decide it: `\"` ends the cell `"C:\"` but not `"5\" nail"`, and either may come in the last row.
    """
    text, dialects, faults = usual.text, [usual.dialect], []
    if text.has_backslash_quotes:
        dialects.append(replace(usual.dialect, backslashes=True))
    if text.has_quotes and usual.dialect.delimiter and not usual.dialect.padded:
        dialects.append(replace(usual.dialect, padded=True))
    for dialect in dialects:
        rows = RowReader(text, dialect, usual.limits)
        try:
            return rows, _stage(cursor, rows)
        except InvalidInput as fault:
            if fault.code not in ("invalid_csv", "ragged_row"):
                raise
            faults.append(fault)
    raise max(faults, key=lambda fault: fault.fields["line"])


def _stage(cursor: Cursor, rows: RowReader) -> Cells:
    text, header, location = rows.text, rows.header(), at_line(rows.dialect.header_line)
    rows.limits.check_columns(text.table, sum(1 for name in header if name))
    if any("\0" in name for name in header):
        fault = "the header holds NUL bytes. Send text, or declare its `encoding`, such as 'utf-16-le'."
        raise table_error(text.table, fault, "invalid_encoding", location)
    header = [re.sub(_TEXT_FORMULA, r"\1", name) for name in header]
    header = [re.sub(_GUARDED, r"\1", name) for name in header] if text.has_guards else header
    named = name_columns(text.table, header, (), location).values()
    width = max(named) + 1
    rows.limits.check_columns(text.table, width)
    cells = None
    if width == len(header) and _is_regular(rows, width):
        last_names = list({case(header[-1]) for case in (str, str.lower, str.upper, str.title)})
        cells = stage_pieces(cursor, rows, width, last_names) or _load_as_is(cursor, rows, width, last_names)
    cells = cells or _load_rewritten(cursor, rows, width)
    texts, used = list(cells.text.values()), []
    if unnamed := sorted(set(range(width)) - set(named)):
        checks = ", ".join(f"bool_or(trim({texts[at]}) <> '')" for at in unnamed)
        (found,) = cursor.execute(f"SELECT {checks} FROM {cells.source} s").fetchall()
        used = [at for at, has_values in zip(unnamed, found, strict=True) if has_values]
    return replace(
        cells, text={name: texts[at] for name, at in name_columns(text.table, header, used, location).items()}
    )


def _is_regular(rows: RowReader, width: int) -> bool:
    """Whether the file has one kind of line end, no padding, and nothing above or below its rows."""
    dialect = rows.dialect
    if dialect.row_names or dialect.units:
        return False
    if width == 1 or dialect.header_line > 1 or dialect.padded or dialect.backslashes or not rows.text.line_end:
        return False
    delimiter = dialect.delimiter or ","
    tail = [line.split(delimiter) for line in re.split(r"\r\n?|\n", rows.text.tail(_TAIL_BYTES).rstrip("\r\n"))]
    return len(filled([cell.strip('"') for cell in tail[-1]])) > 1 and not any(map(is_empty, tail[1:]))


def _load_as_is(cursor: Cursor, rows: RowReader, width: int, last_names: list[str]) -> Cells | None:
    """Let DuckDB read the file as it is. Returns None if it finds fault, or the header may come again.

    A row longer than a cell may be is a fault, so that no cell needs measuring.
    """
    text, source = rows.text, fresh_name("staged")
    cells = ", ".join(f"c{at}" for at in range(width))
    not_empty = f"CASE WHEN c0 >= '!' THEN true ELSE trim(concat({cells}), {literal(BLANKS)}) <> '' END"
    row_bytes = min(rows.limits.cell_length, _BUFFER_BYTES // 4)
    layout = _layout_sql(rows.dialect.delimiter or ",", text.line_end or "\n", has_header=not rows.dialect.names)
    sql = _load_sql(source, text, text.path, width, layout, row_bytes)
    try:
        cursor.execute(f"{sql} WHERE {not_empty}")
    # DuckDB's message quotes the row, and may cut it inside a character.
    except (duckdb.InvalidInputException, duckdb.NotImplementedException, UnicodeDecodeError):
        return None
    again = " OR ".join(f"c{width - 1} = {literal(name)}" for name in last_names)
    if first_row(cursor, f"SELECT 1 FROM {source} WHERE {again} LIMIT 1"):
        cursor.execute(f"DROP TABLE {source}")
        return None
    return _by_position(source, width)


def _load_rewritten(cursor: Cursor, rows: RowReader, width: int) -> Cells:
    source, path, longest = fresh_name("staged"), rows.text.path.with_suffix(".rows"), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(range(width))
        for _, row in rows.body():
            longest = max(longest, writer.writerow(row))
    layout = _layout_sql(",", "\n", has_header=True)
    cursor.execute(_load_sql(source, rows.text, path, width, layout, 4 * longest + 16 * width))
    path.unlink()
    return _by_position(source, width)


def _by_position(source: str, width: int) -> Cells:
    return Cells(source, {str(at): f"s.c{at}" for at in range(width)}, "s.rowid + 1", at_row)


def _layout_sql(delimiter: str, end: str, *, has_header: bool) -> str:
    return f"delim={literal(delimiter)}, new_line={literal(end.encode('unicode_escape').decode())}, header={has_header}"


def _load_sql(source: str, text: TextFile, path: Path, width: int, layout: str, row_bytes: int) -> str:
    types = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(width))
    cell = "COLUMNS(*)"
    # Spreadsheets write ="007" to keep a cell as text, and exports write '=1+1.
    for pattern, is_used in ((_TEXT_FORMULA, text.has_formulas), (_GUARDED, text.has_guards)):
        if is_used:
            cell = rf"nullif(regexp_replace({cell}, {literal(pattern)}, '\1'), '')"
    return (
        rf"CREATE TEMP TABLE {source} AS SELECT {cell} AS '\0' "
        f"FROM read_csv({literal(str(path))}, columns={{{types}}}, auto_detect=false, {layout}, "
        "quote='\"', escape='\"', "
        f"hive_partitioning=false, max_line_size={row_bytes}, buffer_size={max(_BUFFER_BYTES, 2 * row_bytes)})"
    )


def _with_encoding(origin: Origin, text: TextFile) -> Origin:
    if text.encoding == "utf-8":
        return origin
    reason, warnings = f"The file is not UTF-8, and reads as {text.encoding}.", origin.warnings
    if text.encoding == "cp1252":
        # Nearly any bytes are valid in it, so only the user can tell.
        with text.open() as file:
            line = next((line for line in file if not line.isascii()), "")
        example = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", line)
        detail = (
            f"Table {text.table!r} is not UTF-8, and was read as Windows-1252. If {example and example[0]!r} is "
            "misspelt, declare the table's `encoding` and send it again."
        )
        warnings = [*warnings, Notice(code="guessed_encoding", detail=detail)]
    reasons = origin.reasons | {"encoding": reason}
    return origin.model_copy(update={"encoding": text.encoding, "reasons": reasons, "warnings": warnings})
