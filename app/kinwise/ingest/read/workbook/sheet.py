"""A sheet's cells as its owner means them: calamine's values, corrected by the markup."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

from python_calamine import CalamineSheet

from kinwise.ingest.read.workbook.markup import Area, Markup


@dataclass(frozen=True)
class Sheet:
    """The cells of a sheet that lie in `area`. Its rows start at row 1 all the same, and at the area's left."""

    name: str
    cells: CalamineSheet
    markup: Markup
    area: Area

    @classmethod
    def whole(cls, cells: CalamineSheet, markup: Markup) -> Self:
        return cls(cells.name, cells, markup, Area(*(cells.start or (0, 0)), *(cells.end or (-1, -1))))

    @property
    def left(self) -> int:
        return self.area.left

    @property
    def width(self) -> int:
        return self.area.right - self.area.left + 1

    @property
    def totals(self) -> list[Area]:
        return [
            area
            for area in self.markup.totals
            if self.area.holds(area.bottom, max(area.left, self.left)) and area.right >= self.left
        ]

    @property
    def merged(self) -> list[Area]:
        return [area._replace(left=area.left - self.left, right=area.right - self.left) for area in self.markup.merged]

    def rows(self) -> Iterator[list[Any]]:
        left, width = self.left, self.width
        corrections = [(at - left, values) for at, values in self.markup.values.items() if 0 <= at - left < width]
        totals: dict[int, list[int]] = defaultdict(list)
        for area in self.totals:
            totals[area.bottom] += range(max(area.left - left, 0), min(area.right + 1 - left, width))
        cut = left - (self.cells.start or (0, 0))[1]
        for index, cells in enumerate(islice(self.cells.iter_rows(), self.area.bottom + 1) if self.cells.start else ()):
            row: list[Any] = cells[cut : cut + width] if index >= self.area.top else [""] * width
            for position, values in corrections:
                if index in values and index >= self.area.top:
                    row[position] = values[index]
            for position in totals.get(index, ()):
                row[position] = ""
            yield row

    def records(self, start: int) -> Iterator[tuple[int, list[Any]]]:
        """The rows from index `start` that hold anything, by number. A cell that is merged downwards is in each."""
        tall = defaultdict(list)
        for area in self.merged:
            if start <= area.top < area.bottom and 0 <= area.left < self.width:
                tall[area.top].append(area)
        spans: dict[int, tuple[int, Any]] = {}
        for index, row in enumerate(self.rows()):
            if index >= start and any(map(is_filled, row)):
                # In ods, pandas writes spans that are too long.
                spans = {at: span for at, span in spans.items() if index <= span[0] and not is_filled(row[at])}
                for position, (_, value) in spans.items():
                    row[position] = value
                for area in tall.get(index, ()):
                    spans[area.left] = area.bottom, row[area.left]
                yield index + 1, row

    def excel_tables(self) -> list[Self]:
        """Each Excel table in it that holds anything."""
        tables = []
        for number, (name, area) in enumerate(self.markup.tables, 1):
            shared = Area(*map(max, area[:2], self.area[:2]), *map(min, area[2:], self.area[2:]))
            if shared.top <= shared.bottom and shared.left <= shared.right:
                tables.append(replace(self, name=name or f"{self.name} {number}", area=shared))
        return [table for table in tables if table.holds_anything()]

    def count_filled(self) -> int:
        return sum(sum(map(is_filled, row)) for row in self.rows())

    def holds_anything(self) -> bool:
        return any(any(map(is_filled, row)) for row in self.rows())

    def is_notes(self) -> bool:
        """Whether it has text in several columns, but never two cells in a row."""
        columns = set()
        for row in self.rows():
            if len(filled := [position for position, cell in enumerate(row) if is_filled(cell)]) > 1:
                return False
            columns.update(filled)
        return len(columns) > 1


def is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())
