"""Telling from a file's first lines that its delimiter or its header is not the one that it is read with."""

import csv
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from kinwise.errors import InvalidInput
from kinwise_schemas.datasets import TableSchema

HEAD_LINES = 50

_DELIMITERS = ",;\t|"

_Records = list[tuple[int, list[str]]]


class _Shape(NamedTuple):
    width: int
    line: int


def refuse_misplaced_header(table: str, lines: Sequence[str], declared: TableSchema) -> None:
    """`lines` start at the supposed header. The refusal gives the declarations under which they form a table."""
    delimiter, first = declared.delimiter or ",", declared.header_row or 1
    records = _records(lines, delimiter, first)
    names = records[0][1] if records and records[0][0] == first else []
    own = _shape(records)
    is_table = any(names) and (own.line == first if own else all(len(row) == len(names) for _, row in records))
    if is_table and len(names) > 1 and declared.delimiter:
        return
    shapes = {other: _shape(_records(lines, other, first)) for other in dict.fromkeys(_DELIMITERS + delimiter)}
    # Where the lines already form a table, only the header itself can show another delimiter.
    found = {other: shape for other, shape in shapes.items() if shape and (shape.line == first or not is_table)}
    if not found:
        return
    better = max(found, key=lambda other: (found[other].width, -found[other].line, other != delimiter))
    width, line = found[better]
    # A header that only lacks a name or two is still the header.
    if better == delimiter and (line == first or 2 * sum(map(bool, names)) > width):
        return
    faults, fix = [], dict[str, object]()
    if better != delimiter:
        faults.append(f"its cells seem to be separated by {better!r}, not {delimiter!r}")
        fix["delimiter"] = better
    if line != first:
        faults.append(f"its header seems to be on line {line}")
        fix["header_row"] = line
    otherwise = (
        f" If {better!r} is part of a column's name, put the name in quotes." if is_table and line == first else ""
    )
    raise InvalidInput(
        f"Table {table!r}, line {first}: {', and '.join(faults)}. "
        f"If so, declare it in the schema: {json.dumps({'tables': {table: fix}}, ensure_ascii=False)}.{otherwise}",
        code="wrong_delimiter" if "delimiter" in fix else "misplaced_header",
        table=table,
        line=first,
        declare=fix,
    )


def _records(lines: Sequence[str], delimiter: str, first: int) -> _Records:
    """The records that are not blank, each with its line, as far as they are CSV."""
    reader, records, line = csv.reader(lines, delimiter=delimiter, strict=True), [], first
    with suppress(csv.Error):
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                records.append((line, cells))
            line = first + reader.line_num
    return records


def _shape(records: _Records) -> _Shape | None:
    """The table of several columns that most of the records form, if there is one."""
    widths = Counter(len(record) for _, record in reversed(records))
    if not widths or (width := widths.most_common(1)[0][0]) == 1:
        return None
    rows = [(line, record) for line, record in records if len(record) == width]
    # A lone wide row under a header is a ragged row.
    if len(rows) == 1 and len(records) > 1:
        return None
    used = [index for index in range(width) if any(record[index] for _, record in rows)]
    headers = (line for line, record in rows if all(_is_name(record[index]) for index in used))
    return next((_Shape(len(used), line) for line in headers), None) if len(used) > 1 else None


def _is_name(cell: str) -> bool:
    return any(map(str.isalpha, cell)) or (len(cell) == 4 and cell.isdigit())
