"""The markup of OpenDocument spreadsheets."""

import re
from collections.abc import Callable
from datetime import timedelta
from itertools import product

from kinwise.ingest.limits import UnpackQuota
from kinwise.ingest.read.workbook.addresses import adds_up
from kinwise.ingest.read.workbook.markup import Area, Markup, parse_xml
from kinwise.ingest.read.workbook.package import Package

_CELLS = ("table:table-cell", "table:covered-table-cell")
_SPAN = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_CODE = re.compile(r"\d[\d-]*\d")
# What it costs to note one cell. A few bytes can repeat a cell without end.
_NOTE_BYTES = 100


def ods_markup(package: Package, grow: Callable[[int], None], quota: UnpackQuota) -> dict[str, Markup]:
    scan = _Scan(grow, quota)
    with package.open("content.xml") as data:
        parse_xml(data, scan.start, scan.end, scan.text.append)
    return scan.sheets


class _Scan:
    """The handlers of the XML of all the sheets, which their styles precede."""

    def __init__(self, grow: Callable[[int], None], quota: UnpackQuota) -> None:
        self._grow, self._quota = grow, quota
        self._markup = Markup(grow)
        self._rows = self._columns = range(0)
        self._cell: dict[str, str] = {}
        self._has_text = False
        # The styles that show hours past 24, and the columns that have one by default.
        self._durations: set[str] = set()
        self._duration_columns: list[range] = []
        self.sheets: dict[str, Markup] = {}
        self.text: list[str] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name in _CELLS:
            self.text.clear()
            self._cell, self._columns, self._has_text = attributes, _next(self._columns, attributes, "columns"), False
        elif name == "text:p":
            self._has_text = True
        elif name == "table:table-row":
            self._rows, self._columns = _next(self._rows, attributes, "rows"), range(0)
            if attributes.get("table:visibility", "visible") != "visible":
                self._markup.hidden_rows.append(self._rows)
        elif name == "table:table-column":
            self._columns = _next(self._columns, attributes, "columns")
            if attributes.get("table:visibility", "visible") != "visible":
                self._markup.hidden_columns.append(self._columns)
            if attributes.get("table:default-cell-style-name") in self._durations:
                self._duration_columns.append(self._columns)
        elif name == "table:table":
            self._markup = self.sheets[attributes.get("table:name", "")] = Markup(self._grow)
            self._rows, self._columns, self._duration_columns = range(0), range(0), []
        elif attributes.get("number:truncate-on-overflow") == "false" or (
            attributes.get("style:data-style-name") in self._durations
        ):
            self._durations.add(attributes.get("style:name", ""))

    def end(self, name: str) -> None:
        if name == "office:annotation":
            self.text.clear()
        elif name in _CELLS and self._cell:
            self._end_cell(self._cell, "".join(self.text).strip())

    def _end_cell(self, cell: dict[str, str], shown: str) -> None:
        markup, top, left = self._markup, self._rows.start, self._columns.start
        height, width = (max(int(cell.get(f"table:number-{what}-spanned", 1)), 1) for what in ("rows", "columns"))
        if height * width > 1:
            markup.merged.append(Area(top, left, top + height - 1, left + width - 1))
        kind, formula = cell.get("office:value-type"), cell.get("table:formula")
        if not (kind or formula or any(name.startswith("office:") for name in cell)):
            return
        markup.reach(self._rows[-1], self._columns[-1])
        if formula and adds_up(re.sub(r"^\w+:=|[\[\].]", "", formula), top, left):
            markup.sums[left].add(top)
        is_error = cell.get("calcext:value-type") == "error"
        is_unsaved = bool(formula) and not kind and not self._has_text
        value = self._value(cell, kind, shown)
        if is_error or is_unsaved or value is not None:
            self._quota.spend((len(self._rows) * len(self._columns) - 1) * _NOTE_BYTES)
            for row, column in product(self._rows, self._columns):
                markup.values[column][row] = "" if is_error or is_unsaved else value
                if is_error or is_unsaved:
                    (markup.errors if is_error else markup.unsaved)[column].append(row)

    def _value(self, cell: dict[str, str], kind: str | None, shown: str) -> str | timedelta | None:
        """A cell's value, if it is a code or a duration."""
        if kind == "float" and _CODE.fullmatch(shown):
            is_padded = shown.startswith("0") or "-" in shown
            return shown if is_padded and float(shown.replace("-", "")) == float(cell.get("office:value", 0)) else None
        if kind == "time" and (found := _SPAN.fullmatch(cell.get("office:time-value", ""))):
            days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
            span = timedelta(days, hours=hours, minutes=minutes, seconds=seconds) * (-1 if found[1] else 1)
            if style := cell.get("table:style-name"):
                is_duration = style in self._durations
            else:
                is_duration = any(self._columns.start in columns for columns in self._duration_columns)
            return span if is_duration or span.days else None
        return None


def _next(previous: range, attributes: dict[str, str], what: str) -> range:
    return range(previous.stop, previous.stop + max(int(attributes.get(f"table:number-{what}-repeated", 1)), 1))
