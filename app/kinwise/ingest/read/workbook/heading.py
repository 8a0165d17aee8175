"""Where a sheet's rows begin, and what its columns are called."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from kinwise.ingest.cells import at_row, table_error
from kinwise.ingest.read.cell_text import spell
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
    units_notice,
    units_rows,
)
from kinwise.ingest.read.workbook.notices import RECALCULATE
from kinwise.ingest.read.workbook.sheet import Sheet
from kinwise.ingest.read.workbook.tiers import find_tiers
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, TableSchema


@dataclass(frozen=True)
class Heading:
    """`header_row` is the number of the header's last row, or 0 if there is none. `above` rows precede the data."""

    names: Sequence[str]
    header_row: int
    above: int
    warnings: list[Notice] = field(default_factory=list)


def find_heading(table: str, sheet: Sheet, declared: TableSchema) -> Heading:
    said = declared.header_row
    if said != 0 and (tiered := _tiered(sheet)) and said in (None, tiered.header_row):
        return tiered
    top = said - 1 if said else sheet.area.top
    head = _head(sheet, top) or [[]]
    header = (find_header(head) if said is None else None) or Header(0)
    index, names = top + header.index, head[header.index]
    at, below = at_row(index + 1), [row for row in head[header.index + 1 :] if filled(row)]
    if said == 0 and not repeats_header(names, numbered := numbered_names(len(names), declared.columns)):
        return Heading(numbered, 0, index)
    if any(index in sheet.markup.unsaved.get(sheet.left + position, ()) for position in range(sheet.width)):
        raise table_error(
            table, f"the header holds formulas with no saved value. {RECALCULATE}", "unsaved_formulas", at
        )
    is_named = not set(declared.columns).isdisjoint(map(str.strip, names))
    if said is None and not is_named and lacks_header([names, *below]):
        return Heading(numbered_names(len(names), ()), 0, index, [no_header_notice(table, at)])
    records = list(islice(sheet.records(index + 1), HEAD_ROWS))
    # A word that is declared `missing` in its column is no unit.
    gaps = [(declared.columns.get(name.strip()) or ColumnSchema()).missing or () for name in names]
    texts = [["" if cell in gap else cell for cell, gap in zip(_text(row), gaps, strict=False)] for _, row in records]
    units = {number: row for (number, _), row in zip(records, units_rows(texts), strict=False)}
    warnings = header_warnings(table, header, at)
    warnings += [units_notice(table, row, at_row(number)) for number, row in units.items()]
    return Heading(names, index + 1, max(units, default=index + 1), warnings)


def _tiered(sheet: Sheet) -> Heading | None:
    top = sheet.area.top
    merged = [area._replace(top=area.top - top, bottom=area.bottom - top) for area in sheet.merged if area.top >= top]
    tiers = find_tiers(_head(sheet, top), merged)
    return Heading(tiers.names, top + tiers.bottom + 1, top + tiers.bottom + 1) if tiers else None


def _head(sheet: Sheet, top: int) -> list[list[str]]:
    return [_text(row) for row in islice(sheet.rows(), top, top + HEAD_ROWS)]


def _text(row: list[Any]) -> list[str]:
    return [spell(cell)[0] or "" for cell in row]
