"""Reading a CSV file, plain or gzipped, as text cells."""

import csv
import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import duckdb

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, Place, numbered_row
from kinwise.ingest.misplaced_header import HEAD_LINES, refuse_misplaced_header
from kinwise.ingest.other_formats import START_BYTES, refuse_other_formats
from kinwise.store.sql import Cursor, fresh_name, literal
from kinwise_schemas.datasets import TableSchema

_MAX_LINE_BYTES = 2 * 1024 * 1024
_GZIP_MAGIC = b"\x1f\x8b"

csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE_BYTES))


@dataclass(frozen=True)
class _Copy:
    """An upload as UTF-8, from its header on. DuckDB reads it; `csv` reads the header and finds lines for errors."""

    table: str
    path: Path
    delimiter: str
    first_line: int

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record, the header first, with the line of the upload that it starts on."""
        with self.path.open(encoding="utf-8", newline="") as file:
            reader = csv.reader(file, delimiter=self.delimiter, strict=True)
            line, width = self.first_line, None
            try:
                for record in reader:
                    # An empty row counts only in a table of one column.
                    if any(record) or width in (None, 1):
                        yield line, record or [""]
                    line, width = self.first_line + reader.line_num, width or len(record)
            except csv.Error as error:
                fault = f"this is not CSV ({error}). Check its quotes: one inside a quoted cell is written twice."
                raise self.refusal(line, fault, "invalid_csv") from error

    def head(self) -> list[str]:
        with self.path.open(encoding="utf-8", newline="") as file:
            return list(islice(file, HEAD_LINES))

    def line_end(self) -> str:
        """The header's, as DuckDB spells it. Left to itself it takes the first that it meets, even inside quotes."""
        with self.path.open(encoding="utf-8", newline="") as file:
            reader = csv.reader(file, delimiter=self.delimiter)
            next(reader)
            file.seek(0)
            last = next(islice(file, reader.line_num - 1, None))
        return last[len(last.rstrip("\r\n")) :].encode("unicode_escape").decode() or r"\n"

    def place(self, number: int) -> Place:
        for line, _ in islice(self.records(), number, None):
            return Place(f"line {line}", {"line": line})
        return numbered_row(number)

    def refusal(self, line: int, fault: str, code: str, **fields: Any) -> InvalidInput:
        detail = f"Table {self.table!r}, line {line}: {fault}"
        return InvalidInput(detail, code=code, table=self.table, line=line, **fields)


def stage_csv(cursor: Cursor, table: str, file: IO[bytes], declared: TableSchema, scratch: Path) -> Cells:
    """The cells of a file, which last as long as the cursor and `scratch`. Call it outside a transaction."""
    copy = _Copy(table, scratch / f"{fresh_name('upload')}.csv", declared.delimiter or ",", declared.header_row or 1)
    _write_copy(file, copy, declared.encoding)
    refuse_misplaced_header(table, copy.head(), declared)
    names = _header(copy)
    source = fresh_name("staged")
    types = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(len(names)))
    cells = ", ".join(f"c{index}" for index in range(len(names)))
    filled = f"coalesce({cells}) IS NOT NULL" if len(names) > 1 else "true"
    try:
        cursor.execute(
            f"CREATE TEMP TABLE {source} AS FROM read_csv({literal(str(copy.path))}, columns={{{types}}}, "
            f"auto_detect=false, header=true, delim={literal(copy.delimiter)}, quote='\"', escape='\"', "
            f"new_line={literal(copy.line_end())}, hive_partitioning=false, max_line_size={_MAX_LINE_BYTES}) "
            f"WHERE {filled}"
        )
    except duckdb.InvalidInputException as error:
        raise _why_unreadable(copy, len(names)) from error
    return Cells(source, {name: f"s.c{index}" for index, name in enumerate(names)}, "s.rowid + 1", copy.place)


def _write_copy(file: IO[bytes], copy: _Copy, encoding: str | None) -> None:
    zipped = file.read(2) == _GZIP_MAGIC
    file.seek(0)
    data: Any = gzip.GzipFile(fileobj=file, mode="rb") if zipped else file
    text = io.TextIOWrapper(data, encoding or "utf-8", newline="")
    try:
        refuse_other_formats(copy.table, data.read(START_BYTES))
        data.seek(0)
        with copy.path.open("w", encoding="utf-8", newline="") as target:
            for _ in zip(range(copy.first_line - 1), text, strict=False):
                pass
            target.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, target, 1 << 20)
    except UnicodeError as error:
        raise InvalidInput(
            f"The file of table {copy.table!r} is not {encoding or 'UTF-8'} text. Send CSV, plain or gzipped, and if "
            "it is in another encoding, give that as the table's `encoding` in the schema: spreadsheets on Windows "
            "write 'cp1252' or 'utf-16'.",
            code="invalid_encoding",
            table=copy.table,
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInput(
            f"The gzip file of table {copy.table!r} is damaged or cut short ({error}). Send it again.",
            code="invalid_gzip",
            table=copy.table,
        ) from error
    finally:
        text.detach()


def _header(copy: _Copy) -> list[str]:
    line, names = next(copy.records(), (copy.first_line, [""]))
    names = [name.strip() for name in names]
    if not any(names):
        fault = "there is no header. Start the file with its columns' names, or declare their line as `header_row`."
        raise copy.refusal(line, fault, "no_header")
    if any("\0" in name for name in names):
        fault = "the header holds NUL bytes. If the file is UTF-16, declare its `encoding`, such as 'utf-16-le'."
        raise copy.refusal(line, fault, "invalid_encoding")
    seen = set()
    for position, name in enumerate(names, 1):
        if not name:
            remedy = f"remove the {copy.delimiter!r} that ends the line" if position == len(names) else "remove it"
            fault = (
                f"column {position} has no name. Name it, {remedy}, or if the header is lower, declare `header_row`."
            )
            raise copy.refusal(line, fault, "unnamed_column")
        if name in seen:
            raise copy.refusal(line, f"two columns are named {name!r}. Rename one.", "duplicate_column", column=name)
        seen.add(name)
    return names


def _why_unreadable(copy: _Copy, width: int) -> InvalidInput:
    """DuckDB counts records rather than lines, and its messages show the server's paths."""
    for line, record in copy.records():
        if len(record) == 1 < width and not record[0].strip():
            return copy.refusal(line, "this line holds only spaces. Remove it.", "ragged_row")
        if len(record) < width or any(record[width:]):
            fault = (
                f"the header has {width} columns, but this row has {len(record)}. "
                f"Correct the row, and put quotes round any cell that holds {copy.delimiter!r}."
            )
            return copy.refusal(line, fault, "ragged_row")
    return InvalidInput(
        f"The file of table {copy.table!r} cannot be read as CSV. Check that all its lines end the same way, "
        f"that its quotes are paired, and that no row is longer than {_MAX_LINE_BYTES >> 20} MiB.",
        code="invalid_csv",
        table=copy.table,
    )
