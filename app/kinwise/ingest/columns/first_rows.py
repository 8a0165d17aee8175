"""What a table's first rows are, by their likeness to those below: names, units or data. An empty cell is ""."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Literal

from kinwise.ingest.columns.lookalikes import is_like_date, is_like_number
from kinwise.ingest.columns.names import words
from kinwise.ingest.columns.parser import is_usually_missing, without_missing

Row = Sequence[str]
Likeness = Literal["names", "doubtful", "data"]

# Descriptions, units and types, with a rule below them.
MOST_LEGENDS = 4

# Enough rows to show what a column holds.
_ROWS_COMPARED = 50
# No value, name or unit is longer, so longer cells are spared the patterns.
_LONGEST = 200
_OTHER_VALUE = re.compile(
    r"(?i)true|false|\d\d?:\d\d[\d:.]*( ?[ap]m)?|[^@\s]+@[^@\s]+\.\w+|https?://\S+|\d+(\.\d+){3}"
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,64}|\+?\(?\d[\d ()-]{7,}\d"
)
_YEAR = re.compile(r"(19|20)\d\d")
_MARKS = re.compile(r"[-\u2013\u2014=_:+./ ]*")
_UNIT = re.compile(
    r"(?i)[\[(].*[\])]|[%‰°$€£¥].{0,3}|[kcmµμnd]([gmls]|ol)[²³23]?|[mf]t?[²³23]|[\w°µμ%$€£]{1,5}/[\w²³]{1,5}|"
    r"(year|yr|month|day|hour|hr|min|minute|sec|second|lb|unit|pc|piece|metre|meter|gram|degree|mile)s?|in \S+|"
    r"usd|eur|gbp|chf|jpy|ft|oz|mph|rpm|ppm|bpm|[km]?wh|[km]w|[hkm]?pa|bar|psi|mmhg|[kmg]?hz|kcal|deg ?[cf]|percent|"
    r"u?int(eger)?\d*|float\d*|double|numeric|number|date(time)?|[ymd]{2,4}([-/.][ymd]{2,4}){2}"
)
_NAME_WORDS = {"id", "name", "type", "code", "title", "category", "label", "class", "text", "status", "group", "key"}
_NAME_WORDS |= {"city", "town", "country", "region", "state", "description", "value", "item", "product", "customer"}
_NAME_WORDS |= {"user", "email", "address", "color", "colour", "size", "gender", "sex", "genre", "tag", "note", "role"}
_NAME_WORDS |= {"source", "target", "from", "to", "parent", "comment", "department", "company", "team", "nom", "nombre"}
_NAME_WORDS |= {"question", "answer", "author", "artist", "brand", "model", "language", "word", "location", "person"}


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a time or the like, and so no word."""
    text = cell.strip()
    return len(text) < _LONGEST and (is_like_number(text) or is_like_date(text) or bool(_OTHER_VALUE.fullmatch(text)))


def likeness(first: Row, below: Sequence[Row]) -> Likeness:
    """Whether a file's first row holds the columns' names or is a row like those below.

    >>> [likeness(first, [["2", "Bob"]]) for first in (["id", "name"], ["7", "Ann"], ["2023", "2024"])]
    ['names', 'data', 'doubtful']
    """
    columns = [(cell.strip(), _column(below, at)) for at, cell in enumerate(first) if not is_usually_missing(cell)]
    values = [(cell, cells) for cell, cells in columns if is_value(cell)]
    named = [(cell, cells) for cell, cells in columns if not is_value(cell)]
    heads = sum(_holds_values(cells) for _, cells in named)
    if values and _are_labels(values, has_words=bool(named)):
        return "names" if heads else "doubtful"
    if heads:
        return "doubtful" if len(values) > heads and not _has_name_word(named) else "names"
    if values:
        return "doubtful" if _has_name_word(named) else "data"
    alike = sum(cell in cells or _is_code_like(cell, cells) for cell, cells in named)
    if alike > 1 and 2 * alike > len(named) and not _has_name_word(named):
        return "data"
    unmarked = bool(named) and all(_is_written_like(cell, cells) for cell, cells in named)
    has_gaps = any(cell.strip() and is_usually_missing(cell) for cell in first)
    return "doubtful" if (alike or unmarked or has_gaps) and not _has_name_word(named) else "names"


def legends(rows: Sequence[Row]) -> Iterator[tuple[Row, bool]]:
    """The first rows below a header that may hold units or descriptions, and whether each is sure to.

    Such a row has no number or time, and has words or rules above columns of nothing else.

    >>> list(legends([["", "-", "cm"], ["1", "Ann", "170"]])), list(legends([["Ann", "absent"], ["Bob", "3"]]))
    ([(['', '-', 'cm'], True)], [(['Ann', 'absent'], False)])
    """
    odd = list(takewhile(lambda row: not any(map(is_value, row)), rows[: MOST_LEGENDS + 1]))
    if len(odd) > MOST_LEGENDS:
        return
    below = [row for row in rows[len(odd) :] if row not in odd]
    columns = [_column(below, at) for at in range(max(map(len, odd), default=0))]
    measured = {at for at, cells in enumerate(columns) if cells and all(map(is_value, cells))}
    for row in odd:
        said = {at: cell.strip() for at, cell in enumerate(row) if not _MARKS.fullmatch(cell)}
        above = [cell for at, cell in said.items() if at in measured and not is_usually_missing(cell)]
        is_rule = bool(measured) and not said and all(len(cell.strip()) > 1 for cell in row)
        if not (above or is_rule):
            return
        describes = len(set(above)) == len(measured) > 1 and (0 in measured or all(" " in cell for cell in above))
        is_unit = all(len(cell) < _LONGEST and _UNIT.fullmatch(cell) for cell in above)
        yield row, is_unit or describes or (said.keys() <= measured and len(row) > len(said))


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [cell.strip() for cell in without_missing([row[at] for row in rows[:_ROWS_COMPARED] if at < len(row)])]


def _holds_values(cells: Sequence[str]) -> bool:
    """Whether most cells are values. It looks no further than it must."""
    values = others = 0
    for cell, count in Counter(cells).items():
        values, others = (values + count, others) if is_value(cell) else (values, others + count)
        if 2 * max(values, others) > len(cells):
            break
    return 2 * values > len(cells)


def _are_labels(values: Sequence[tuple[str, list[str]]], *, has_words: bool) -> bool:
    """Whether values name their columns, as periods, positions and wavelengths do. Each comes with its column."""
    if all(_is_period(cell) and not (cells and all(map(_is_period, cells))) for cell, cells in values):
        return len(values) > 1 or bool(values[0][1])
    if len(values) < 2 or not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell, _ in values):
        return False
    numbers = [int(cell) for cell, _ in values]
    steps = {after - each for each, after in pairwise(numbers)}
    counts_up = steps == {1} and numbers[0] <= has_words
    return counts_up or (len(numbers) > 3 and len(steps) == 1 and min(steps) > 0)


def _is_period(cell: str) -> bool:
    return bool(_YEAR.fullmatch(cell)) or is_like_date(cell)


def _has_name_word(named: Sequence[tuple[str, list[str]]]) -> bool:
    """Whether a cell is short, is not among its column's values, and has a word that is usual in a column's name."""
    fresh = (words(cell[:_LONGEST]) for cell, cells in named if cell not in cells)
    return any(
        len(split) < 4 and bool({word, word.removesuffix("s")} & _NAME_WORDS) for split in fresh for word in split[-1:]
    )


def _is_code_like(cell: str, cells: Sequence[str]) -> bool:
    """Whether a cell differs from all of its column only in its digits, as `C001` does from `C002`."""
    shapes = {re.sub(r"[0-9]+", "0", each) for each in (cell, *cells)}
    return bool(cells) and len(shapes) == 1 and "0" in shapes.pop()


def _is_written_like(cell: str, cells: Sequence[str]) -> bool:
    """Whether a cell and its column are all proper names, all codes in capitals, or mostly sentences."""
    texts = [cell, *cells]
    if len(texts) < 3 or "_" in cell:
        return False
    sentences = len(cell.split()) > 4 and 2 * sum(len(each.split()) > 4 for each in cells) > len(cells)
    codes = all(each.isupper() and len(each) == len(cell) for each in texts)
    return sentences or codes or all(each.istitle() for each in texts)
