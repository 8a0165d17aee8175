"""Warnings of what a sheet's table lacks, or holds beyond what its owner sees."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from kinwise.ingest.read.workbook.sheet import Sheet
from kinwise_schemas.common import Notice

RECALCULATE = "Open the workbook in a spreadsheet program, recalculate it and save it."


def sheet_notices(table: str, sheet: Sheet, columns: Mapping[str, int], numbers: Sequence[int]) -> Iterator[Notice]:
    """`numbers` are those of the rows that were read, in order."""
    markup = sheet.markup
    places = {name: position + sheet.left for name, position in columns.items()}
    hidden = sum(bisect_right(numbers, rows.stop) - bisect_right(numbers, rows.start) for rows in markup.hidden_rows)
    unseen = [repr(name) for name, place in places.items() if any(place in span for span in markup.hidden_columns)]
    if hidden or unseen:
        what = [f"hidden or filtered rows ({hidden:,})"] * bool(hidden)
        what += [f"hidden columns ({', '.join(unseen)})"] * bool(unseen)
        detail = f"Table {table!r} includes the sheet's {' and '.join(what)}. To leave them out, delete them."
        yield Notice(code="hidden_cells", detail=detail)


def column_notices(table: str, sheet: Sheet, columns: Mapping[str, int], rows: range) -> Iterator[Notice]:
    """`rows` are the indexes of those between the header and any totals."""
    markup = sheet.markup
    faults = (
        ("unsaved_formulas", markup.unsaved, "formulas with no saved value are read as empty", RECALCULATE),
        ("unsaved_formulas", markup.zeros, "formulas saved as 0 may never have been calculated", RECALCULATE),
        ("error_cells", markup.errors, "cells that show an error such as #DIV/0! are read as empty", ""),
    )
    for name, position in columns.items():
        where, place = f"Table {table!r}, column {name!r}", position + sheet.left
        for code, cells, fault, remedy in faults:
            if found := [row for row in cells.get(place, ()) if row in rows]:
                detail = f"{where}: {fault} ({len(found):,}, the first at row {min(found) + 1}). {remedy}"
                yield Notice(code=code, detail=detail.strip())
        if place in markup.early_dates:
            detail = (
                f"{where} holds dates before 1900, which Excel lacks. They are read as LibreOffice and openpyxl write "
                "them; XlsxWriter's come out a day early. To be sure, save them as text such as 1850-03-01."
            )
            yield Notice(code="early_dates", detail=detail)


def rounded_notice(table: str, column: str) -> Notice:
    detail = (
        f"Table {table!r}, column {column!r} holds numbers of over 15 digits, whose last digits a spreadsheet loses. "
        "If they are identifiers, export them anew as text."
    )
    return Notice(code="rounded_numbers", detail=detail)


def totals_notice(table: str, number: int, label: str) -> Notice:
    detail = f"Table {table!r}: row {number}{label and f' ({label!r})'} is left out, since it holds totals."
    return Notice(code="total_row", detail=detail)
