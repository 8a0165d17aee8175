"""Finding the header among rows of text cells, and naming the columns. An empty cell is ""."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from kinwise.ingest.cells import Location, table_error
from kinwise.ingest.columns.first_rows import Row, is_value, legends, likeness
from kinwise_schemas.common import Notice

# Room for the most titles, and for the rows that a header is compared with.
HEAD_ROWS = 200
INDEX_NAME = "index"

# A header is not looked for further down.
_MAX_TITLES = 100
# Enough rows below a header to show which columns are filled, and which hold numbers.
_ROWS_COMPARED = 20
_PERIOD = re.compile(r"\s*(19|20)\d\d(-\d\d){0,2}\s*")
_NO_NAME = re.compile(
    r"n/?a|#n/a|nan|null|none|unknown|missing|true|false|[-+]?[\d.,]+e[-+]?\d+|\d{4}-\d\d-\d\dt.*", re.IGNORECASE
)


@dataclass(frozen=True)
class Header:
    """Where the header is, counting from 0. It is not `sure` where a row above might be the header instead.

    It is `like_data` where its words may as well be a first row.
    """

    index: int
    sure: bool = True
    like_data: bool = False


def find_header(rows: Sequence[Row]) -> Header | None:
    """The header among a file's first `HEAD_ROWS` rows, empty ones included, or None if all are empty.

    It is the first row that holds anything, unless a later one names every column and has only titles above it.

    >>> find_header([["Sales", ""], [], ["id", "n"], ["1", "2"]])
    Header(index=2, sure=True, like_data=False)
    """
    indexes = [index for index, row in enumerate(rows) if any(map(str.strip, row))]
    if not indexes:
        return None
    for at, index in enumerate(indexes[1:_MAX_TITLES], 1):
        row = rows[index]
        gap, plain = indexes[at - 1] < index - 1, _holds_names(row)
        if not (plain or (gap and len(row) > 1 and _is_word(row[0]))):
            continue
        if not _covers(row, below := [rows[other] for other in indexes[at + 1 : at + 1 + _ROWS_COMPARED]]):
            continue
        above, contrast = [rows[other] for other in indexes[:at]], _stands_out(row, below)
        lone = all(len(filled(title)) == 1 or _is_comment(title) for title in above)
        if (plain or lone) and all(_is_title(title, row, contrast, gap) for title in above):
            contested = any(_holds_names(title) and len(title) == len(row) < 2 * len(filled(title)) for title in above)
            has_data = any(len(title) == len(row) and sum(map(is_value, title)) > 1 for title in above)
            sure = (contrast or gap) if lone else (contrast and not contested)
            return Header(index, sure=plain and sure and not has_data)
    first, *below = (rows[index] for index in indexes)
    # Names that look like values are warned of for as long as the table has them.
    return Header(indexes[0], like_data=not any(map(is_value, first)) and likeness(first, below) != "names")


def lacks_header(rows: Sequence[Row]) -> bool:
    """Whether the first of these rows is clearly data."""
    return bool(rows) and likeness(rows[0], rows[1:]) == "data"


def numbered_names(width: int, declared: Collection[str]) -> list[str]:
    """The names for a file with no header: the `declared` ones if they are as many, or else `column_1` and so on."""
    numbered = [f"column_{position}" for position in range(1, width + 1)]
    return list(declared) if len(declared) == width and set(declared).isdisjoint(numbered) else numbered


def no_header_notice(table: str, at: Location) -> Notice:
    detail = (
        f"Table {table!r}: {at} looks like the other rows, so it was read as a row, and the columns are taken by "
        'position. Declare {"header_row": 0} to confirm that there is no header, or if that is the header, '
        f'declare {{"header_row": {at.number}}} and send the file again.'
    )
    return Notice(code="no_header", detail=detail)


def units_rows(below: Sequence[Row]) -> list[Row]:
    """The first of the rows below a header, as far as they are sure to hold units or descriptions."""
    return [row for row, _ in takewhile(lambda legend: legend[1], legends(below))]


def units_notice(table: str, row: Row, at: Location) -> Notice:
    detail = (
        f"Table {table!r}: {at} ({', '.join(cell[:30] for cell in row[:8])!r}) was left out as units or descriptions. "
        "If it is a row, move it down or empty its cells that stand for no number, and send the file again."
    )
    return Notice(code="units_row", detail=detail)


def header_warnings(table: str, header: Header, at: Location) -> list[Notice]:
    if header.like_data:
        detail = (
            f"Table {table!r}: {at} was taken as the header, but it looks like the other rows. If there is no header, "
            f'declare {{"header_row": 0}}, or else {{"header_row": {at.number}}}, and send the file again.'
        )
        return [Notice(code="data_as_header", detail=detail)]
    detail = (
        f"Table {table!r}: {at} was taken as the header, and what is above it as titles. "
        "Declare `header_row` to confirm or correct that."
    )
    return [] if header.sure else [Notice(code="guessed_header", detail=detail)]


def name_columns(table: str, header: Row, used: Collection[int], at: Location) -> dict[str, int]:
    """Each column's position, by name. `used` has the positions that hold a value in some row below the header.

    Columns with neither name nor values are left out. An unnamed first column is a data frame's index.

    >>> name_columns("t", ["", " n ", ""], {0, 1}, Location("line", 1))
    {'index': 0, 'n': 1}
    """
    names = {position: header[position].strip() for position in filled(header)}
    if not names:
        fault = "there is no header. Start with the columns' names, or declare `header_row`."
        raise table_error(table, fault, "no_header", at)
    if 0 in used and min(names) == 1:
        names[0] = INDEX_NAME
        while names[0] in map(str.lower, (name for position, name in names.items() if position)):
            names[0] += "_"
    columns: dict[str, int] = {}
    for position in sorted({*names, *used}):
        if (name := names.get(position)) is None:
            fault = f"column {position + 1} has no name. Name it, or if the header is lower, declare `header_row`."
            raise table_error(table, fault, "unnamed_column", at)
        if name in columns:
            fault = f"two columns are named {name!r}. Rename one."
            raise table_error(table, fault, "duplicate_column", at, column=name)
        columns[name] = position
    return columns


def repeats_header(row: Sequence[object], header: Row) -> bool:
    """Whether a row repeats the header, in any letter case or with a byte-order mark, as where files were joined."""
    cells = (str(cell).strip().removeprefix("\ufeff").strip('"').lower() for cell in row)
    is_same = all(cell == name.strip().lower() for cell, name in zip(cells, header, strict=False))
    return is_same and len(row) >= len(header) > 1 and any(_is_word(name.lower()) for name in header)


def repeat_notice(table: str, at: Location) -> Notice:
    detail = f"Table {table!r}: rows that repeat the header were skipped, the first at {at}."
    return Notice(code="repeated_header", detail=detail)


def filled(row: Row) -> set[int]:
    """The positions of the cells that hold more than spaces."""
    return {position for position, cell in enumerate(row) if cell.strip()}


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not _NO_NAME.fullmatch(cell.strip())


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "//", "```"))


def _holds_names(row: Row) -> bool:
    """Whether a row could name columns: it holds words, and perhaps years or days."""
    return all(not cell.strip() or _is_word(cell) or _PERIOD.fullmatch(cell) for cell in row) and any(
        map(_is_word, row)
    )


def _covers(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has a cell for each column that the rows below mostly fill."""
    named = filled(row)
    counts = Counter(position for other in below for position in filled(other))
    needed = {position for position, count in counts.items() if position and 2 * count > len(below)}
    last = max(named)
    fits = 2 * sum(len(other) > last for other in below) >= len(below)
    return bool(below) and fits and needed <= named


def _stands_out(row: Row, below: Sequence[Row]) -> bool:
    """Whether one of the row's words heads a column of numbers or dates."""
    for position in filled(row):
        cells = [other[position] for other in below if position < len(other) and any(map(str.isalnum, other[position]))]
        if _is_word(row[position]) and cells and 5 * sum(map(_is_word, cells)) < len(cells):
            return True
    return False


def _is_title(row: Row, header: Row, contrast: bool, gap: bool) -> bool:
    """Whether a row above `header` is a title or a note.

    `contrast` says that the header stands out from its rows, and `gap` that an empty row is just above it.
    """
    own, named = filled(row), filled(header)
    text = row[min(own)].strip()
    if own >= named - {0} and len(row) <= len(header) and (len(own) > 1 or own == named or 0 not in own):
        # It would do as a header itself.
        if len(named) == 1:
            return len(own) == 1 and (text.startswith("# ") or (contrast and " " in text and gap))
        sentence = row[-1].startswith(" ") and not header[-1].startswith(" ")
        labelled = text.endswith(":") or text.startswith("# ") or sentence
        return contrast and (gap or labelled)
    if len(named) == 1:
        return _is_comment(row) and len(header) == 1
    if _is_comment(row) or contrast:
        return True
    if len(own) > 1:
        return gap and len(own) < len(named)
    # One name above lines with separators may head a single column of text.
    return gap or len(row) > 1 or (" " in text and not any(cell.startswith(" ") for cell in header))
