"""A sheet as a table: its header, and the rows below."""

import sys
from array import array
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from kinwise.ingest.cells import Cells, at_row
from kinwise.ingest.columns.totals import total_row
from kinwise.ingest.read.header import (
    name_columns,
    repeat_notice,
    repeats_header,
)
from kinwise.ingest.read.spool import without_last_row
from kinwise.ingest.read.staging import Staging, Workspace, batch_rows
from kinwise.ingest.read.workbook.heading import Heading, find_heading
from kinwise.ingest.read.workbook.markup import LONG
from kinwise.ingest.read.workbook.notices import (
    column_notices,
    rounded_notice,
    sheet_notices,
    totals_notice,
)
from kinwise.ingest.read.workbook.sheet import Sheet, is_filled
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

# No identifier is longer, while a measure may be.
_MAX_IDENTIFIER = 10**21
# A total's label and a few of its numbers are among the first columns.
_TOTAL_COLUMNS = 30
_BELOW_TITLES = "The rows above it are titles, groups of columns, or empty."
_NO_HEADER = "The first row looks like the others, so there is no header."


def stage_sheet(workspace: Workspace, sheet: Sheet, warnings: list[Notice], table: str, declared: TableSchema) -> Cells:
    workspace.limits.check_columns(table, sheet.width)
    heading = find_heading(table, sheet, declared)
    numbers, repeats, used = _survey(sheet, heading)
    totals = {area.bottom + 1: "" for area in sheet.totals}
    if numbers and any(numbers[-1] - 1 in sheet.markup.sums.get(sheet.left + at, ()) for at in range(sheet.width)):
        totals[numbers.pop()] = ""
    columns = name_columns(table, heading.names, used, at_row(heading.header_row or heading.above + 1))
    staging = Staging(workspace, table, lambda number: at_row(numbers[number - 1]))
    staging.add_values(list(columns), [[] for _ in columns])
    readers = {name: _Column(sheet, position) for name, position in columns.items()}
    body = islice((row for number, row in sheet.records(heading.above) if number not in repeats), len(numbers))
    while rows := list(islice(body, batch_rows(sheet.width))):
        staging.add_values(list(columns), [reader.read(rows) for reader in readers.values()])
    cells = staging.cells()
    if not totals and (label := _total_label(workspace, cells, len(numbers))):
        cells = without_last_row(cells, len(numbers))
        totals[numbers.pop()] = label
    end = sheet.area.bottom + 1 if len(sheet.markup.tables) > 1 else sys.maxsize
    if totals and min(totals) > max(numbers[-1:], default=0):
        end = min(totals) - 1
    origin: dict[str, Any] = {
        "warnings": [
            *warnings,
            *heading.warnings,
            *([repeat_notice(table, at_row(min(repeats)))] if repeats else []),
            *(totals_notice(table, number, totals[number]) for number in sorted(totals)),
            *sheet_notices(table, sheet, columns, numbers),
            *column_notices(table, sheet, columns, range(heading.above, end)),
            *(rounded_notice(table, name) for name, reader in readers.items() if reader.is_rounded),
            *cells.origin.warnings,
        ]
    }
    if declared.header_row is None and heading.header_row != 1:
        reason = _BELOW_TITLES if heading.header_row else _NO_HEADER
        origin |= {"header_row": heading.header_row, "reasons": {"header_row": reason}}
    return replace(cells, origin=cells.origin.model_copy(update=origin))


def _survey(sheet: Sheet, heading: Heading) -> tuple["array[int]", set[int], set[int]]:
    """The numbers of the rows of data and of those that repeat the header, and the positions that hold values."""
    numbers, repeats, used = array("q"), set(), set[int]()
    last = heading.names[-1].lower() if heading.names else None
    for number, row in sheet.records(heading.above):
        if isinstance(row[-1], str) and row[-1].lower() == last and repeats_header(row, heading.names):
            repeats.add(number)
        else:
            numbers.append(number)
            if len(used) < len(row):
                used.update(position for position, cell in enumerate(row) if is_filled(cell))
    return numbers, repeats, used


def _total_label(workspace: Workspace, cells: Cells, last: int) -> str | None:
    """The label of a last row that no formula marks, if it is labelled as a total and adds up."""
    texts = list(cells.text.values())[:_TOTAL_COLUMNS]
    total = total_row(workspace.cursor, f"{cells.source} s", texts, cells.number, last)
    return total.label if total and total.adds_up else None


class _Column:
    """Reads a column's cells. With any duration among them, times of day are durations under a day."""

    def __init__(self, sheet: Sheet, position: int) -> None:
        corrected = sheet.markup.values.get(position + sheet.left, {})
        self._position = position
        self._has_durations = any(isinstance(value, timedelta) for value in corrected.values())
        self._is_measure = self._has_long = self._has_lost_digits = self._has_last_digit = False

    @property
    def is_rounded(self) -> bool:
        """Whether it holds long whole numbers that all end in 0, or that are too long for a float."""
        return self._has_long and not self._is_measure and (self._has_lost_digits or not self._has_last_digit)

    def read(self, rows: list[list[Any]]) -> list[Any]:
        cells = [row[self._position] for row in rows]
        if self._has_durations:
            return [_seconds(cell) for cell in cells]
        numbers = [cell for cell in cells if type(cell) in (int, float)]
        self._is_measure = self._is_measure or any(number % 1 or abs(number) >= _MAX_IDENTIFIER for number in numbers)
        if self._is_measure or not (long := [number for number in numbers if number >= LONG]):
            return cells
        self._has_long = True
        self._has_lost_digits |= any(isinstance(number, float) and number > 2**53 for number in long)
        self._has_last_digit |= any(number % 10 for number in long)
        return [int(Decimal(repr(cell))) if isinstance(cell, float) else cell for cell in cells]


def _seconds(cell: Any) -> Any:
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    return cell.total_seconds() if isinstance(cell, timedelta) else cell
