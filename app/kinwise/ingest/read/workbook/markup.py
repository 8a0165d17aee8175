"""What a workbook says of its cells besides their values: formats, formulas, errors, merges and what is hidden.

Calamine reads the values of every format, and gives none of this. Rows and columns count from 0.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from kinwise.ingest.read.workbook.number_formats import NumberFormat

# A spreadsheet keeps 15 digits of a number.
LONG = 10**15
# Shown as a time of day or as minutes, a number above this is a date whose day is not shown.
_MAX_CLOCK_DAYS = 1000


class Area(NamedTuple):
    """A rectangle of cells, its ends included."""

    top: int
    left: int
    bottom: int
    right: int

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right


class Markup:
    """One sheet's. `values` has the cells that calamine would misread, by column and row.

    `errors`, `unsaved` and `zeros` have rows by column: of errors, of formulas with no value, and of formulas whose 0
    may only hold a place. So has `sums`, of formulas that add up the cells above. `computed` has the columns in which
    some formula has a true value, and `tables` each Excel table's name, if it is known, and its cells.
    """

    def __init__(self, grow: Callable[[int], None], is_1904: bool = False) -> None:
        self._grow, self._is_1904 = grow, is_1904
        self._height = self._width = 0
        self.values: dict[int, dict[int, Any]] = defaultdict(dict)
        self.errors: dict[int, array[int]] = defaultdict(partial(array, "q"))
        self.unsaved: dict[int, array[int]] = defaultdict(partial(array, "q"))
        self.zeros: dict[int, array[int]] = defaultdict(partial(array, "q"))
        self.computed: set[int] = set()
        self.early_dates: set[int] = set()
        self.sums: dict[int, set[int]] = defaultdict(set)
        self.merged: list[Area] = []
        self.totals: list[Area] = []
        self.tables: list[tuple[str, Area]] = []
        self.hidden_rows: list[range] = []
        self.hidden_columns: list[range] = []

    def reach(self, row: int, column: int) -> None:
        """Note a filled cell, and tell `grow` how many cells the sheet gains by it."""
        if row >= self._height or column >= self._width:
            before = self._height * self._width
            self._height, self._width = max(self._height, row + 1), max(self._width, column + 1)
            self._grow(self._height * self._width - before)

    def number(self, row: int, column: int, number: float, form: NumberFormat) -> None:
        """Note a number with a format. One that is no date or duration in any calendar stays as it is."""
        with suppress(OverflowError, ValueError):
            if form.shows == "code":
                if number >= 0 and number == int(number) < LONG:
                    self.values[column][row] = form.padded(int(number))
            elif form.shows in ("duration", "minutes") or (form.shows == "clock" and not 0 <= number < 1):
                is_span = form.shows == "duration" or number < _MAX_CLOCK_DAYS
                self.values[column][row] = _span(number) if is_span else self._date(number)
            elif form.shows == "clock" or (0 < number < 1 and not self._is_1904):
                self.values[column][row] = (datetime.min + _span(number)).time()
            elif number == 0 and not self._is_1904:
                # Shown as 0 January 1900: what a formula makes of an empty cell.
                self.values[column][row] = ""
            elif number < 1 or form.is_regional:
                self.values[column][row] = self._date(number)
                if number < 0 and not self._is_1904:
                    self.early_dates.add(column)

    def settle_zeros(self) -> None:
        """Where all of a column's formulas hold a 0 that awaits recalculation, none has a value."""
        for column in self.zeros.keys() - self.computed:
            rows = self.zeros.pop(column)
            self.unsaved[column].extend(rows)
            self.values[column].update(dict.fromkeys(rows, ""))

    def _date(self, number: float) -> date:
        moment = (datetime(1904, 1, 1) if self._is_1904 else datetime(1899, 12, 30)) + _span(number)
        return moment if number % 1 else moment.date()


def _span(days: float) -> timedelta:
    return timedelta(milliseconds=round(days * 86_400_000))


def parse_xml(
    data: IO[bytes],
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None] | None = None,
    text: Callable[[str], None] | None = None,
) -> None:
    """Stream a part to its handlers. Names keep their prefixes. No workbook declares entities, so none is expanded."""

    def refuse(*_: object) -> None:
        raise ValueError("its XML declares entities")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.EntityDeclHandler = refuse
    while chunk := data.read(1 << 20):
        parser.Parse(chunk)
    parser.Parse(b"", True)
