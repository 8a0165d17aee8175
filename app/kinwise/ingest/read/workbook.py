"""Reading a spreadsheet workbook: a table for each sheet that holds anything."""

import re
import zipfile
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from kinwise.ingest.cells import Cells, at_row
from kinwise.ingest.read.archives import ZIP_FAULTS, encrypted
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
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows, unreadable
from kinwise.ingest.read.uploads import InputFile
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

_DEFAULT_NAME = re.compile(
    r"(sheet|tabelle|feuil(le)?|hoja|foglio|planilha|folha|blad|ark(usz)?|list|лист|工作表|シート) ?\d*", re.IGNORECASE
)
_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,3})([0-9]{1,10})["'][^<>]*(?<!/)>""")


def workbook_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    try:
        with part.open() as file:
            errors = _check_size(workspace, part.filename, file) if part.head.startswith(b"PK") else 0
            file.seek(0)
            with CalamineWorkbook.from_filelike(file) as workbook:
                names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
                sheets = [sheet for sheet in map(workbook.get_sheet_by_name, names) if _holds_anything(sheet)]
    except PasswordError as error:
        raise encrypted(part.filename) from error
    except (CalamineError, RuntimeError, *ZIP_FAULTS) as error:
        raise unreadable(part.filename, "a spreadsheet workbook", error, "invalid_workbook") from error
    detail = f"In the file {part.filename!r}, cells that show an error such as #DIV/0! are read as empty: {errors:,}."
    warnings = [Notice(code="error_cells", detail=detail)] if errors else []
    notes = [sheet.name for sheet in sheets if _is_notes(sheet)]
    if len(notes) < len(sheets):
        sheets = [sheet for sheet in sheets if sheet.name not in notes]
        warnings += [
            Notice(
                code="skipped_sheet", detail=f"The sheet {name!r} is left out: it holds scattered notes, not a table."
            )
            for name in notes
        ]
    is_unnamed = len(sheets) == 1 and _DEFAULT_NAME.fullmatch(sheets[0].name)
    return {
        part.table if is_unnamed else sheet.name: partial(_stage, workspace, sheet, [] if index else warnings)
        for index, sheet in enumerate(sheets)
    }


def _check_size(workspace: Workspace, filename: str, file: IO[bytes]) -> int:
    """Check the size of a zipped workbook, and count its error cells, which calamine gives as empty.

    Calamine holds each sheet as a full grid, so that two cells in far corners would take all the memory there is.
    It gives a sheet's size only once it has filled that grid: 612 MiB for a file of 5 kB.
    """
    errors = area = 0
    with zipfile.ZipFile(file) as archive:
        workspace.quota.foresee(sum(entry.file_size for entry in archive.infolist()))
        for entry in archive.infolist():
            letters: set[bytes] = set()
            last_row, rest = 0, b""
            with archive.open(entry) as data:
                while chunk := data.read(1 << 20):
                    text, mark, tail = (rest + chunk).rpartition(b"<")
                    rest = (mark + tail)[:1024]
                    errors += text.count(b' t="e"') if "worksheets/" in entry.filename else 0
                    if "worksheets/" in entry.filename and (found := _FILLED_CELL.findall(text)):
                        letters.update(column for column, _ in found)
                        last_row = max(last_row, *(int(row) for _, row in found))
            area += last_row * max(map(_column_number, letters), default=0)
            workspace.limits.check_sheet_cells(filename, area)
    return errors


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """A sheet's rows from row 1, whether or not that is empty."""
    return sheet.iter_rows() if sheet.start else iter(())


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _holds_anything(sheet: CalamineSheet) -> bool:
    return any(any(map(_is_filled, row)) for row in _rows(sheet))


def _is_notes(sheet: CalamineSheet) -> bool:
    """Whether it has text in several columns, but never two cells in a row."""
    columns = set()
    for row in _rows(sheet):
        if len(filled := [position for position, cell in enumerate(row) if _is_filled(cell)]) > 1:
            return False
        columns.update(filled)
    return len(columns) > 1


def _stage(
    workspace: Workspace, sheet: CalamineSheet, warnings: list[Notice], table: str, declared: TableSchema
) -> Cells:
    workspace.limits.check_columns(table, sheet.width)
    top = declared.header_row - 1 if declared.header_row else (sheet.start or (0, 0))[0]
    head = [[spell(cell)[0] or "" for cell in row] for row in islice(_rows(sheet), top, top + HEAD_ROWS)]
    header = (None if declared.header_row else find_header(head)) or Header(0)
    header_row = top + header.index + 1
    names = head[header.index] if head else []
    numbers, used, repeats = array("q"), set(), set()
    for number, row in enumerate(islice(_rows(sheet), header_row, None), header_row + 1):
        if names and row[-1] == names[-1] and repeats_header(row, names):
            repeats.add(number)
        elif filled := [position for position, cell in enumerate(row) if _is_filled(cell)]:
            numbers.append(number)
            used.update(filled)
    columns = name_columns(table, names, used, at_row(header_row))
    staging = Staging(workspace, table, lambda number: at_row(numbers[number - 1]))
    staging.add_values(list(columns), [[] for _ in columns])
    below = enumerate(islice(_rows(sheet), header_row, None), header_row + 1)
    body = (row for number, row in below if number not in repeats and any(map(_is_filled, row)))
    while rows := list(islice(body, batch_rows(sheet.width))):
        staging.add_values(list(columns), [[row[position] for row in rows] for position in columns.values()])
    warnings = [*warnings, *header_warnings(table, header, at_row(header_row))]
    warnings += [repeat_notice(table, at_row(min(repeats)))] if repeats else []
    if declared.header_row or header_row == 1:
        return staging.cells(warnings=warnings)
    reasons = {"header_row": "The rows above it are titles, or empty."}
    return staging.cells(warnings=warnings, header_row=header_row, reasons=reasons)
