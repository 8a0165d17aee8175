"""A sheet as a table: its header, and the rows below."""

import sys
from array import array
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from kinwise.ingest.cells import Cells, at_row, table_error
from kinwise.ingest.read.cell_text import spell
from kinwise.ingest.read.header import (
    HEAD_ROWS,
    Header,
    find_header,
    header_warnings,
    name_columns,
    repeat_notice,
    repeats_header,
)
from kinwise.ingest.read.staging import Staging, Workspace, batch_rows
from kinwise.ingest.read.workbook.markup import LONG
from kinwise.ingest.read.workbook.notices import (
    RECALCULATE,
    column_notices,
    rounded_notice,
    sheet_notices,
    totals_notice,
)
from kinwise.ingest.read.workbook.sheet import Sheet, is_filled
from kinwise.ingest.read.workbook.tiers import find_tiers
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

# No identifier is longer, while a measure may be.
_MAX_IDENTIFIER = 10**21


def stage_sheet(workspace: Workspace, sheet: Sheet, warnings: list[Notice], table: str, declared: TableSchema) -> Cells:
    workspace.limits.check_columns(table, sheet.width)
    header, names = _header(sheet, declared)
    header_row = header.index + 1
    numbers, repeats = array("q"), set()
    used: set[int] = set()
    for number, row in sheet.records(header_row):
        if names and row[-1] == names[-1] and repeats_header(row, names):
            repeats.add(number)
        else:
            numbers.append(number)
            if len(used) < len(row):
                used.update(position for position, cell in enumerate(row) if is_filled(cell))
    totals = {area.bottom + 1 for area in sheet.totals}
    if numbers and any(numbers[-1] - 1 in sheet.markup.sums.get(sheet.left + at, ()) for at in range(sheet.width)):
        totals.add(numbers.pop())
    if any(header.index in sheet.markup.unsaved.get(sheet.left + at, ()) for at in range(sheet.width)):
        fault = f"the header holds formulas with no saved value. {RECALCULATE}"
        raise table_error(table, fault, "unsaved_formulas", at_row(header_row))
    columns = name_columns(table, names, used, at_row(header_row))
    staging = Staging(workspace, table, lambda number: at_row(numbers[number - 1]))
    staging.add_values(list(columns), [[] for _ in columns])
    readers = {name: _Column(sheet, position) for name, position in columns.items()}
    body = islice((row for number, row in sheet.records(header_row) if number not in repeats), len(numbers))
    while rows := list(islice(body, batch_rows(sheet.width))):
        staging.add_values(list(columns), [reader.read(rows) for reader in readers.values()])
    is_last = bool(totals) and min(totals) > max(numbers[-1:], default=0)
    end = sheet.area.bottom + 1 if len(sheet.markup.tables) > 1 else sys.maxsize
    warnings = [
        *warnings,
        *header_warnings(table, header, at_row(header_row)),
        *([repeat_notice(table, at_row(min(repeats)))] if repeats else []),
        *(totals_notice(table, number) for number in sorted(totals)),
        *sheet_notices(table, sheet, columns, numbers),
        *column_notices(table, sheet, columns, range(header_row, min(totals) - 1 if is_last else end)),
        *(rounded_notice(table, name) for name, reader in readers.items() if reader.is_rounded),
    ]
    if declared.header_row or header_row == 1:
        return staging.cells(warnings=warnings)
    reasons = {"header_row": "The rows above it are titles, groups of columns, or empty."}
    return staging.cells(warnings=warnings, header_row=header_row, reasons=reasons)


def _header(sheet: Sheet, declared: TableSchema) -> tuple[Header, Sequence[str]]:
    """The header's last row in the sheet, and the names that it gives."""
    start = sheet.area.top
    head = _head(sheet, start)
    merged = [area._replace(top=area.top - start, bottom=area.bottom - start) for area in sheet.merged]
    tiers = find_tiers(head, [area for area in merged if area.top >= 0])
    if tiers and (not declared.header_row or declared.header_row == start + tiers.bottom + 1):
        return Header(start + tiers.bottom), tiers.names
    if declared.header_row:
        return Header(declared.header_row - 1), next(iter(_head(sheet, declared.header_row - 1)), [])
    header = find_header(head) or Header(0)
    return Header(start + header.index, header.sure), head[header.index]


def _head(sheet: Sheet, top: int) -> list[list[str]]:
    return [[spell(cell)[0] or "" for cell in row] for row in islice(sheet.rows(), top, top + HEAD_ROWS)]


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
