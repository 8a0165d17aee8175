"""Headers of several rows, in which a merged cell heads a group of columns."""

from collections.abc import Sequence
from dataclasses import dataclass

from kinwise.ingest.columns.first_rows import Row
from kinwise.ingest.read.header import filled
from kinwise.ingest.read.workbook.markup import Area

# A header of several rows is not looked for further down, and has no more.
_MAX_TOP, _MAX_TIERS = 20, 6


@dataclass(frozen=True)
class Tiers:
    """A header's first and last rows, and the names that they give."""

    top: int
    bottom: int
    names: list[str]


def find_tiers(rows: Sequence[Row], merged: Sequence[Area]) -> Tiers | None:
    """The header among a sheet's first rows, if no one row names every column.

    >>> find_tiers([["id", "sales", ""], ["", "Q1", "Q2"], ["1", "5", "6"]], [Area(0, 1, 0, 2)]).names
    ['id', 'sales.Q1', 'sales.Q2']
    """
    if not (used := {position for row in rows for position in filled(row)}):
        return None
    first = min(used)
    merged = [area for area in merged if area.top <= area.bottom < len(rows) and 0 <= area.left < len(rows[0])]
    for top, row in enumerate(rows[:_MAX_TOP]):
        if filled(row) <= {first}:
            continue
        if tiers := _tiers_at(rows, merged, top, first):
            return tiers
        if filled(row) >= used - {first}:
            break
    return None


def _tiers_at(rows: Sequence[Row], merged: Sequence[Area], top: int, first: int) -> Tiers | None:
    near = [area for area in merged if top <= area.top < top + _MAX_TIERS and rows[area.top][area.left].strip()]
    bottom = top
    for area in sorted(near):
        if area.top <= bottom:
            bottom = max(bottom, area.bottom + (area.right > area.left and area.bottom == area.top == bottom))
    if not rows[top][first].strip():
        # A data frame whose groups have one column each merges nothing, but names its index in a row of its own.
        while bottom + 2 < len(rows) and filled(rows[bottom + 1]) and not rows[bottom + 1][first].strip():
            if not any(filled(row) == {first} for row in rows[bottom + 2 : top + _MAX_TIERS]):
                break
            bottom += 1
    if not top < bottom < min(top + _MAX_TIERS, len(rows)):
        return None
    grid = [list(row) for row in rows[top : bottom + 1]]
    for area in near:
        if area.top <= bottom:
            for position in range(area.left + 1, min(area.right + 1, len(grid[0]))):
                if rows[area.top][position].strip():
                    break
                grid[area.top - top][position] = rows[area.top][area.left]
    names = [".".join(cell.strip() for cell in column if cell.strip()) for column in zip(*grid, strict=True)]
    below = rows[bottom + 1] if bottom + 1 < len(rows) else []
    index = _index_names(rows, bottom, first)
    is_grouped = any(area.top == top and area.left == first < area.right for area in near)
    if rows[top][first].strip() and rows[bottom][first].strip() and not (index or is_grouped):
        # A name that heads no group has a value below it: the header has one row.
        return None
    lowest = [rows[bottom][position].strip() for position in filled(names) | {first}]
    is_complete = all(lowest) and not index
    if is_complete and (len(set(lowest)) == len(lowest) or not rows[bottom][first].strip()[0].isalpha()):
        # The lowest row is a header by itself, or is already data.
        return None
    names = [index.get(position, name) for position, name in enumerate(names)]
    named = [name for name in names if name]
    if len(set(named)) < len(named) or not filled(below) <= {first, *filled(names)}:
        return None
    return Tiers(top, bottom + bool(index), names)


def _index_names(rows: Sequence[Row], bottom: int, first: int) -> dict[int, str]:
    """The names in the row that pandas writes below a header of several rows, for the columns of the index."""
    own = filled(rows[bottom + 1]) if bottom + 1 < len(rows) else set()
    if not own or own != set(range(first, max(own) + 1)) or max(own) >= max(filled(rows[bottom]), default=0):
        return {}
    # Headings of sections look the same, but come again.
    is_alone = all(filled(row) != own for row in rows[bottom + 2 :])
    names = {position: rows[bottom + 1][position] for position in own}
    return names if is_alone and any(map(str.isalpha, names[first])) else {}
