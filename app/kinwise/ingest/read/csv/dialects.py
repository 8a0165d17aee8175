"""How a text file is laid out: its delimiter, its header's line and its padding."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import at_line, table_error
from kinwise.ingest.limits import Limits
from kinwise.ingest.read.header import (
    HEAD_ROWS,
    Header,
    filled,
    find_header,
    header_warnings,
    lacks_header,
    no_header_notice,
    numbered_names,
    repeats_header,
    units_rows,
)
from kinwise.ingest.read.text_file import TextFile
from kinwise.tables.state import Origin
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, TableSchema

# In order of preference: a comma is the likeliest to be part of a cell.
_DELIMITERS = "\t;|,"
# Bounds the text that each delimiter is tried on.
_HEAD_CHARACTERS = 1 << 18
# Enough rows to tell a delimiter from a character that happens to be in some cells.
_ROWS_COMPARED = 50
_SPACED_NAMES = re.compile(r'"[^"]+"( "[^"]+")+[\r\n]*')
_SEP_LINE = re.compile(r'"?sep=([^"\r\n\0])"?[,;\t]*[\r\n]*', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """How a file is laid out. With no `delimiter`, each row is one cell. `padded` spaces round cells are layout.

    With `row_names`, the header has no cell for the first column. A file with no header is given `names`, and its
    `header_line` is that of its first row. The first `units` rows below the header hold units or descriptions.
    """

    delimiter: str | None
    header_line: int
    padded: bool = False
    backslashes: bool = False
    row_names: bool = False
    names: tuple[str, ...] = ()
    units: int = 0


@dataclass(frozen=True)
class _Split:
    """The first lines, read with one delimiter. `rows` start at the header; `fit` counts those as wide as it."""

    delimiter: str
    header: Header
    line: int
    rows: list[list[str]]
    fit: float

    def splits(self) -> bool:
        below = self.rows[1:]
        split_below = self.delimiter == "," or not below or any(len(row) > 1 for row in below)
        return bool(self.rows) and len(self.rows[0]) > 1 and split_below


def find_dialect(text: TextFile, declared: TableSchema, limits: Limits) -> tuple[Dialect, Origin]:
    """The declared dialect, with the rest detected from the first lines. The origin holds what was detected."""
    with text.open() as file:
        named = _SEP_LINE.fullmatch(file.readline())
        first = declared.header_row or (2 if named else 1)
        file.seek(0)
        lines, size = [], 0
        for line in islice(file, first - 1, first - 1 + HEAD_ROWS):
            lines.append(line[:_HEAD_CHARACTERS])
            if (size := size + len(line)) > _HEAD_CHARACTERS and len(lines) > 2:
                break
    given = declared.delimiter or (named[1] if named else None)
    if not given and lines and _SPACED_NAMES.fullmatch(lines[0]):
        given = " "
    readings = {
        delimiter: _read(lines, first, delimiter, declared.header_row, limits)
        for delimiter in dict.fromkeys(_DELIMITERS + (given or ""))
        if delimiter in (",", given) or any(delimiter in line for line in lines)
    }
    tables = sorted(filter(_Split.splits, readings.values()), key=lambda r: (-r.fit, -len(r.rows[0])))
    if declared.delimiter and tables and not readings[declared.delimiter].splits():
        raise _wrong_delimiter(text.table, declared.delimiter, tables[0])
    best = readings[given] if given else tables[0] if tables else readings[","]
    delimiter = best.delimiter if given or tables else None

    names = _missing_names(best.rows if delimiter else [[",".join(row)] for row in best.rows], declared)
    reasons, warnings = {}, []
    if names and declared.header_row is None:
        reasons["header_row"] = "The first row looks like the others, so there is no header."
        warnings.append(no_header_notice(text.table, at_line(best.line)))
    elif declared.header_row is None:
        warnings += header_warnings(text.table, best.header, at_line(best.line))
    if not declared.delimiter and best.delimiter != ",":
        reasons["delimiter"] = "The first line names it." if named else "It splits the header and the rows alike."
    if declared.header_row is None and not names and best.line > 1:
        reasons["header_row"] = "The lines above it are titles, notes or empty."
    if not given:
        warnings += _delimiter_warnings(text.table, best, tables)
    if row_names := not names and _has_row_names(best, lines[best.line - first :]):
        detail = (
            f"Table {text.table!r}: the header is one name short, so each row's first cell was read as its name, as R "
            "writes it. If another column lacks its name, add that to the header."
        )
        warnings.append(Notice(code="row_names", detail=detail))
    origin = Origin(
        delimiter=best.delimiter if "delimiter" in reasons else None,
        header_row=0 if names else best.line if "header_row" in reasons else None,
        reasons=reasons,
        warnings=warnings,
    )
    padded = delimiter is not None and _is_padded(best.rows)
    units = 0 if names or not delimiter else _count_units(best.rows, declared)
    return Dialect(delimiter, best.line, padded, row_names=row_names, names=names, units=units), origin


def _missing_names(rows: Sequence[list[str]], declared: TableSchema) -> tuple[str, ...]:
    """The columns' names, if the file has no header. A first row of the declared names is a header even so."""
    if not rows or declared.header_row:
        return ()
    first = rows[0]
    if declared.header_row is None:
        is_named = not set(declared.columns).isdisjoint(cell.strip() for cell in first)
        return tuple(numbered_names(len(first), declared.columns)) if not is_named and lacks_header(rows) else ()
    names = numbered_names(len(first), declared.columns)
    return () if repeats_header(first, names) else tuple(names)


def _count_units(rows: Sequence[list[str]], declared: TableSchema) -> int:
    """How many rows of units follow the header. A word that is declared `missing` in its column is no unit."""
    gaps = [(declared.columns.get(name.strip()) or ColumnSchema()).missing or () for name in rows[0]] if rows else []
    body = (row for row in rows[1:] if not repeats_header(row, rows[0]))
    below = [["" if cell in missing else cell for cell, missing in zip(row, gaps, strict=False)] for row in body]
    return len(units_rows(below))


def _has_row_names(reading: _Split, lines: Sequence[str]) -> bool:
    """Whether rows start with a name, as R's `write.table` writes. Unquoted, it may be a stray comma instead."""
    below = reading.rows[1:]
    if len(below) < 2 or len(reading.rows[0]) < 2 or any(len(row) != len(reading.rows[0]) + 1 for row in below):
        return False
    quoted = all(line.startswith(f'"{row[0]}"') for line, row in zip(lines[:2], reading.rows, strict=False))
    named = len({row[0] for row in below}) == len(below) and any(row[-1].strip() for row in below)
    return named and all(reading.rows[0]) and quoted


def _read(lines: Sequence[str], first: int, delimiter: str, header_row: int | None, limits: Limits) -> _Split:
    # Only the shape counts here, so other ways to quote are made the usual one, and padding moves inside the quotes.
    mark = re.escape(delimiter)
    if any('"' in line for line in lines):
        lines = [re.sub(rf'\\"(?![{mark}\r\n])', "'", line) for line in lines]
        lines = [re.sub(rf'" +(?=[{mark}\r\n])', ' "', re.sub(rf'(?<={mark}) +"', '" ', line)) for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    rows: list[list[str]] = []
    starts, broken = [], set()
    while (start := reader.line_num) < len(lines):
        try:
            row = next(reader)
        except csv.Error:
            broken.add(len(rows))
            row = next(csv.reader([lines[start]], delimiter=delimiter))
        rows.append(row[: limits.columns + 1])
        starts.append(first + start)
    if header_row is None:
        header = find_header(rows) or Header(0)
    else:
        header = Header(0 if header_row else next((at for at, row in enumerate(rows) if filled(row)), 0))
    kept = [at for at in range(header.index, len(rows)) if at == header.index or any(map(str.strip, rows[at]))][
        :_ROWS_COMPARED
    ]
    if not kept:
        return _Split(delimiter, header, first, [], 0)
    width = max(filled(rows[header.index]), default=0) + 1
    fit = sum(
        1 if len(rows[at]) >= width and not filled(rows[at][len(rows[header.index]) :]) else -1
        for at in kept
        if at not in broken
    )
    return _Split(delimiter, header, starts[header.index], [rows[at] for at in kept], fit - (not header.sure) / 2)


def _is_padded(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a space is next to each delimiter of the header or of the rows, or the cells are aligned with spaces."""
    if not rows or len(rows[0]) < 2:
        return False
    header, below = rows[0], rows[1:]

    def spaced(row: Sequence[str]) -> bool:
        return all(left[-1:] == " " or right[:1] in ("", " ") for left, right in pairwise(row))

    def has_spaces(row: Sequence[str]) -> bool:
        return any(cell != cell.strip(" ") and cell.strip() for cell in row)

    aligned = len({tuple(map(len, row[:-1])) for row in rows}) == 1 and any(has_spaces(row[:-1]) for row in rows)
    rows_spaced = len(below) > 1 and all(spaced(row) and has_spaces(row) for row in below)
    return (spaced(header) and has_spaces(header)) or rows_spaced or (aligned and len(below) > 1)


def _delimiter_warnings(table: str, best: _Split, tables: Sequence[_Split]) -> list[Notice]:
    below = best.rows[1:]
    if len(tables) > 1 and tables[1].fit == best.fit:
        warning = f"its cells were split at {best.delimiter!r}, but {tables[1].delimiter!r} would split them as evenly"
    elif tables or not below:
        return []
    elif any(len(row) > 1 and not re.fullmatch(r"[^\w,]*[\d. ]+,\d+[^\w,]*", ",".join(row)) for row in below):
        warning = "it was read as one column, since the header has no delimiter, though some rows hold commas"
    elif len({len(row[0].split()) for row in best.rows if row}) == 1 and all(_spaced_numbers(row) for row in below):
        warning = "it was read as one column, though spaces may separate its cells"
    else:
        return []
    detail = f"Table {table!r}: {warning}. If that is wrong, declare its `delimiter` or `header_row` and send it again."
    return [Notice(code="guessed_delimiter", detail=detail)]


def _spaced_numbers(row: Sequence[str]) -> bool:
    words = row[0].split()
    return len(words) > 1 and any(re.fullmatch(r"-?[\d.]+", word) for word in words)


def _wrong_delimiter(table: str, declared: str, better: _Split) -> InvalidInput:
    fix = {"delimiter": better.delimiter}
    fault = (
        f"its cells seem to be separated by {better.delimiter!r}, not {declared!r}. "
        f"If so, declare it in the schema: {json.dumps({'tables': {table: fix}}, ensure_ascii=False)}. "
        f"If {better.delimiter!r} is part of a column's name, put the name in quotes."
    )
    return table_error(table, fault, "wrong_delimiter", at_line(better.line), declare=fix)
