"""The markup of xlsx and xlsm workbooks, transitional or strict."""

import re
from collections.abc import Callable
from contextlib import suppress

from kinwise.ingest.read.workbook.addresses import adds_up, area_of, position_of
from kinwise.ingest.read.workbook.markup import Markup, parse_xml
from kinwise.ingest.read.workbook.number_formats import NumberFormat, number_formats
from kinwise.ingest.read.workbook.package import Package

WORKBOOK = "xl/workbook.xml"

_TRUE = ("1", "true")
_LONG_DIGITS = re.compile(r"\d{16,21}")


def xlsx_markup(package: Package, grow: Callable[[int], None]) -> dict[str, Markup]:
    elements = package.elements(WORKBOOK, "sheet", "workbookPr", "calcPr")
    settings = {name: value for tag, attributes in elements if tag != "sheet" for name, value in attributes.items()}
    is_stale = settings.get("fullCalcOnLoad") in _TRUE or settings.get("calcOnSave") in ("0", "false")
    parts, formats, sheets = package.related(WORKBOOK, "worksheet"), _formats(package), {}
    for tag, sheet in elements:
        if tag == "sheet" and (part := parts.get(sheet["id"])):
            markup = sheets[sheet["name"]] = Markup(grow, settings.get("date1904") in _TRUE)
            scan = _Scan(markup, formats, is_stale)
            with package.open(part) as data:
                parse_xml(data, scan.start, scan.end, scan.text.append)
            for table in package.related(part, "table").values():
                for _, attributes in package.elements(table, "table")[:1]:
                    area = area_of(attributes["ref"])
                    markup.tables.append((attributes.get("displayName", ""), area))
                    if count := int(attributes.get("totalsRowCount", 0)):
                        markup.totals.append(area._replace(top=area.bottom - count + 1))
    return sheets


def _formats(package: Package) -> dict[str, NumberFormat]:
    codes, styles, section = {}, [], ""
    for tag, attributes in package.elements("xl/styles.xml", "numFmt", "xf", "cellStyleXfs", "cellXfs", "dxfs"):
        if tag not in ("numFmt", "xf"):
            section = tag
        elif tag == "numFmt" and section != "dxfs":
            codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")
        elif tag == "xf" and section == "cellXfs":
            styles.append(int(attributes.get("numFmtId", 0)))
    return {str(style): form for style, form in number_formats(styles, codes).items()}


class _Scan:
    """The handlers of a sheet's XML. A workbook `is_stale` if it asks to be recalculated when opened."""

    def __init__(self, markup: Markup, formats: dict[str, NumberFormat], is_stale: bool) -> None:
        self._markup, self._formats, self._is_stale = markup, formats, is_stale
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._value: str | None = None
        self._is_formula = False
        # By column, the last row that an array formula fills. Only its first cell holds the formula.
        self._arrays: dict[int, int] = {}
        self.text: list[str] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.text.clear()
        tag = name.rpartition(":")[2] if ":" in name else name
        if tag == "c":
            self._cell, self._value, self._is_formula = attributes, None, False
            if address := attributes.get("r"):
                self._row, self._column = position_of(address)
            else:
                self._column += 1
        elif tag == "v":
            pass
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in _TRUE:
                self._markup.hidden_rows.append(range(self._row, self._row + 1))
        elif tag == "f" and attributes.get("t") == "array" and "ref" in attributes:
            area = area_of(attributes["ref"])
            self._markup.reach(area.bottom, area.right)
            self._arrays |= dict.fromkeys(range(area.left, area.right + 1), area.bottom)
        elif tag == "col" and attributes.get("hidden") in _TRUE:
            self._markup.hidden_columns.append(range(int(attributes["min"]) - 1, int(attributes["max"])))
        elif tag == "mergeCell":
            self._markup.merged.append(area_of(attributes["ref"]))

    def end(self, name: str) -> None:
        tag = name.rpartition(":")[2] if ":" in name else name
        if tag == "v":
            self._value = "".join(self.text)
        elif tag == "c":
            self._end_cell()
        elif tag == "is":
            self._value = "text"
        elif tag == "f":
            self._is_formula = True
            if adds_up("".join(self.text), self._row, self._column):
                self._markup.sums[self._column].add(self._row)

    def _end_cell(self) -> None:
        markup, row, column, value = self._markup, self._row, self._column, self._value
        kind = self._cell.get("t", "n")
        if self._is_formula or (self._arrays and row <= self._arrays.get(column, -1)):
            if value is None or (not value and kind != "str"):
                markup.unsaved[column].append(row)
            elif self._is_stale and kind == "n" and value in ("0", "0.0"):
                markup.zeros[column].append(row)
            else:
                markup.computed.add(column)
        elif value is None:
            return
        markup.reach(row, column)
        if kind == "e":
            markup.errors[column].append(row)
        elif kind == "n" and value:
            if len(value) > 15 and _LONG_DIGITS.fullmatch(value):
                # Some programs write every digit, which a float would lose.
                markup.values[column][row] = int(value)
            elif form := self._formats.get(self._cell.get("s", "0")):
                with suppress(ValueError):
                    markup.number(row, column, float(value), form)
