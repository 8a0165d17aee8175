"""Choosing between two spellings that both read every cell, as they do `1.234` and `03/04/2022`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kinwise.tables.layout import Spelling
from kinwise.tables.spellings import day_of
from kinwise.tables.state import ColumnStats, Convention

# By a file's delimiter.
USUAL_DECIMALS = {",": ".", ";": ","}


@dataclass(frozen=True)
class SpellingHints:
    """What may decide between two spellings. `typed` cells were spelt by a program, with a point.

    `conventions` are those of the table's other columns.

    A file is `resaved` if the table's earlier one had another delimiter.
    """

    conventions: Collection[Convention | None]
    delimiter: str
    typed: bool
    earlier: ColumnStats | None
    resaved: bool


@dataclass(frozen=True)
class Choice:
    spelling: Spelling
    alternative: Spelling | None = None
    why: str = ""
    ambiguous: bool = False


def convention_of(spelling: Spelling) -> Convention | None:
    if spelling.format is None:
        return "," if spelling.decimal == "," else "."
    if "%m" not in spelling.format or "%d" not in spelling.format:
        return None
    return "%d" if spelling.format.startswith("%d") else "%m" if spelling.format.startswith("%m") else None


def choose(spellings: Sequence[Spelling], hints: SpellingHints, sample: Sequence[str]) -> Choice:
    """Pick one of the `spellings`, which list the point before the comma, and day first before month first."""
    if len(spellings) == 1:
        return Choice(spellings[0])

    def choice(spelling: Spelling, why: str = "", ambiguous: bool = False) -> Choice:
        return Choice(spelling, next(other for other in spellings if other != spelling), why, ambiguous)

    first, second = spellings[:2]
    if hints.typed and first.format is None:
        return choice(first)
    earlier = hints.earlier
    before = [each for each in spellings if earlier and _follows(each, earlier)]
    shown = [each for each in spellings if convention_of(each) and convention_of(each) in hints.conventions]
    if before and earlier and not earlier.ambiguous:
        foreign = hints.resaved and _is_foreign(before[0], spellings, hints.delimiter)
        contrary = before[0] not in shown and (bool(shown) or foreign)
        return choice(before[0], "as in the table's earlier file", contrary)
    if len(shown) == 1:
        odd = shown[0].decimal == "," and not first.styled and hints.delimiter == ","
        return choice(shown[0], "as in the table's other columns", odd)
    if before:
        return choice(before[0], "as in the table's earlier file", True)
    if convention_of(second) == "%m" and _are_months(sample):
        return choice(second, "since that makes each the first of a month, and not a day of January")
    if first.format:
        american = "%p" in first.format and convention_of(second) == "%m"
        return choice(second if american else first, ambiguous=not first.format.startswith(("%d.%m.%Y", "%d. ")))
    if hints.delimiter == ";" and first.styled and not second.styled:
        return choice(second, "as is usual in a file with semicolons")
    return choice(first, ambiguous=hints.delimiter == ";" or (first.styled and not first.unit) or not second.styled)


def _are_months(sample: Sequence[str]) -> bool:
    """Whether, over several years, the first number varies and the second is always 1."""
    parts = [numbers[:3] for text in sample if len(numbers := [*map(int, re.findall(r"[0-9]{1,4}", text))]) >= 3]
    firsts, seconds, years = ({part[place] for part in parts} for place in range(3))
    return seconds == {1} and len(firsts) > 3 and len(years) > 1


def _is_foreign(spelling: Spelling, spellings: Sequence[Spelling], delimiter: str) -> bool:
    """Whether it takes for a thousands separator what is the usual decimal mark with this delimiter."""
    usual = USUAL_DECIMALS.get(delimiter)
    return spelling.styled and any(each.decimal == usual and not each.styled for each in spellings)


def _follows(spelling: Spelling, earlier: ColumnStats) -> bool:
    if spelling.format:
        return day_of(spelling.format) == day_of(earlier.spelling.format or "")
    had_mark = bool(earlier.alternative) or earlier.convention in (".", ",")
    return had_mark and earlier.spelling.decimal == spelling.decimal
