"""Reading a spreadsheet workbook: a table for each sheet that holds anything."""

import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO
from xml.parsers.expat import ExpatError

import olefile
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from kinwise.errors import InvalidInput
from kinwise.ingest.read.archives import ZIP_FAULTS, encrypted
from kinwise.ingest.read.staging import Reader, Workspace, unreadable
from kinwise.ingest.read.uploads import InputFile
from kinwise.ingest.read.workbook import xlsb, xlsx
from kinwise.ingest.read.workbook.markup import Markup
from kinwise.ingest.read.workbook.notices import RECALCULATE
from kinwise.ingest.read.workbook.ods import ods_markup
from kinwise.ingest.read.workbook.package import Package
from kinwise.ingest.read.workbook.sheet import Sheet
from kinwise.ingest.read.workbook.table import stage_sheet
from kinwise.ingest.read.workbook.xls import xls_markup
from kinwise_schemas.common import Notice

_DEFAULT_NAME = re.compile(
    r"(sheet|tabelle|feuil(le)?|hoja|foglio|planilha|folha|blad|ark(usz)?|list|лист|工作表|シート) ?\d*", re.IGNORECASE
)
_FAULTS = (CalamineError, ExpatError, RuntimeError, LookupError, OverflowError, struct.error, *ZIP_FAULTS)


def workbook_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    with _reading(part.filename), part.open() as file:
        markups = _markups(workspace, part, file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            if isinstance(markups, list):
                markups = dict(zip(workbook.sheet_names, markups, strict=True))
            sheets, skipped, hidden = _choose(workbook, markups)
    warnings = [
        Notice(code="skipped_sheet", detail=f"The sheet {name!r} is left out: {why}") for name, why in skipped.items()
    ]
    if warnings and not sheets and part.is_alone:
        causes = " ".join(warning.detail for warning in warnings[:12])
        raise InvalidInput(f"There is no table in {part.filename!r}. {causes}", code="no_tables")
    with _reading(part.filename):
        sheets = [table for sheet in sheets for table in _split(workspace, sheet, warnings)]
    is_unnamed = len(sheets) == 1 and _DEFAULT_NAME.fullmatch(sheets[0].name)
    tables: dict[str, Reader] = {}
    for sheet in sheets:
        detail = f"The sheet {sheet.cells.name!r} is hidden, and is read like the others. To leave it out, delete it."
        own = [Notice(code="hidden_sheet", detail=detail)] if sheet.cells.name in hidden else []
        read = partial(stage_sheet, workspace, sheet, own if tables else own + warnings)
        name = part.table if is_unnamed else sheet.name
        if name in tables:
            raise InvalidInput(
                f"In {part.filename!r}, a sheet and an Excel table are both named {name!r}. Rename one.",
                code="duplicate_table",
                table=name,
            )
        tables[name] = _reading(part.filename, (OverflowError,))(read)
    return tables


@contextmanager
def _reading(filename: str, faults: tuple[type[Exception], ...] = _FAULTS) -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise encrypted(filename) from error
    except BaseException as error:
        # A panic in calamine has a class that cannot be imported, and is no `Exception`.
        if isinstance(error, faults) or type(error).__name__ == "PanicException":
            raise unreadable(filename, "a spreadsheet workbook", error, "invalid_workbook") from error
        raise


def _markups(workspace: Workspace, part: InputFile, file: IO[bytes]) -> dict[str, Markup] | list[Markup]:
    """Each sheet's markup, by name or in order. It is read first, so as to refuse sheets that span too many cells.

    Calamine holds each sheet as a full grid, so that two cells in far corners would take all the memory there is.
    It gives a sheet's size only once it has filled that grid: 612 MiB for a file of 5 kB.
    """
    cells = 0

    def grow(count: int) -> None:
        nonlocal cells
        cells += count
        workspace.limits.check_sheet_cells(part.filename, cells)

    if part.head.startswith(olefile.MAGIC):
        file.seek(0)
        return xls_markup(file.read(), grow)
    with zipfile.ZipFile(file) as archive:
        workspace.quota.foresee(sum(entry.file_size for entry in archive.infolist()))
        package = Package(archive)
        is_locked = any(entry.flag_bits & 1 for entry in archive.infolist())
        if is_locked or package.elements("META-INF/manifest.xml", "encryption-data"):
            raise PasswordError
        if xlsx.WORKBOOK in package:
            return xlsx.xlsx_markup(package, grow)
        if xlsb.WORKBOOK in package:
            return xlsb.xlsb_markup(package, grow)
        return ods_markup(package, grow, workspace.quota)


def _choose(workbook: CalamineWorkbook, markups: dict[str, Markup]) -> tuple[list[Sheet], dict[str, str], set[str]]:
    """The sheets that hold tables, why each other one that holds anything is left out, and the hidden sheets."""
    sheets, skipped = [], {}
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            skipped[about.name] = "it holds a chart, a dialog or macros, not cells."
        elif about.visible == SheetVisibleEnum.VeryHidden:
            skipped[about.name] = "it is very hidden, so Excel never lists it. To load it, make it visible."
        else:
            markups[about.name].settle_zeros()
            sheet = Sheet.whole(workbook.get_sheet_by_name(about.name), markups[about.name])
            if sheet.holds_anything():
                sheets.append(sheet)
            elif sheet.markup.unsaved:
                skipped[about.name] = f"it holds only formulas with no saved value. {RECALCULATE}"
    notes = [sheet.name for sheet in sheets if sheet.is_notes()]
    if len(notes) < len(sheets):
        sheets = [sheet for sheet in sheets if sheet.name not in notes]
        skipped |= dict.fromkeys(notes, "it holds scattered notes, not a table.")
    hidden = {about.name for about in workbook.sheets_metadata if about.visible == SheetVisibleEnum.Hidden}
    return sheets, skipped, hidden


def _split(workspace: Workspace, sheet: Sheet, warnings: list[Notice]) -> list[Sheet]:
    """A sheet's Excel tables if it has several, with a warning of any other cells, or else the sheet."""
    workspace.limits.check_tables(len(sheet.markup.tables))
    if len(sheet.markup.tables) < 2 or len(tables := sheet.excel_tables()) < 2:
        return [sheet]
    if (outside := sheet.count_filled() - sum(table.count_filled() for table in tables)) > 0:
        detail = f"Each Excel table of the sheet {sheet.name!r} is read, but not the cells outside them ({outside:,})."
        warnings.append(Notice(code="skipped_cells", detail=detail))
    return tables
