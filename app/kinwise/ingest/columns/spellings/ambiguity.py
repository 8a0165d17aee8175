"""Choosing between two spellings that both read every cell, as they do `1.234` and `03/04/2022`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kinwise.tables.layout import Spelling
from kinwise.tables.spellings import day_of
from kinwise.tables.state import ColumnStats, Convention

# By a file's delimiter.
USUAL_DECIMALS = {",": ".", ";": ","}
# In `25/04/22`, the number that takes over this many times as many values as the other is the day.
_DAYS_PER_YEAR = 3


@dataclass(frozen=True)
class SpellingHints:
    """What may decide between two spellings. `typed` cells were spelt by a program, with a point.

    `conventions` are those of the table's other columns, and `days` the formats of dates that their own rows show.

    A file is `resaved` if the table's earlier one had another delimiter.
    """

    conventions: Collection[Convention | None]
    days: Collection[str | None]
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
    if first.format:
        return choice(*_choose_format(spellings, hints, sample))
    if hints.typed:
        return choice(first)
    earlier = hints.earlier
    before = [each for each in spellings if earlier and _follows(each, earlier)]
    shown = [each for each in spellings if convention_of(each) in hints.conventions]
    if before and earlier and not earlier.ambiguous:
        foreign = hints.resaved and _is_foreign(before[0], spellings, hints.delimiter)
        contrary = before[0] not in shown and (bool(shown) or foreign)
        return choice(before[0], "as in the table's earlier file", contrary)
    if len(shown) == 1:
        odd = shown[0].decimal == "," and not first.styled and hints.delimiter == ","
        return choice(shown[0], "as in the table's other columns", odd)
    if before:
        return choice(before[0], "as in the table's earlier file", True)
    if hints.delimiter == ";" and first.styled and not second.styled:
        return choice(second, "as is usual in a file with semicolons")
    return choice(first, ambiguous=hints.delimiter == ";" or (first.styled and not first.unit) or not second.styled)


def plausible_formats(spellings: Sequence[Spelling], sample: Sequence[str]) -> list[Spelling]:
    """The spellings, less one with a short year first where the rows show that the year is last."""
    if len(spellings) == 1 or not any(map(_has_year_first, spellings)):
        return list(spellings)
    firsts, _, lasts = _numbers(sample)
    return [each for each in spellings if not (_has_year_first(each) and len(firsts) > _DAYS_PER_YEAR * len(lasts))]


def _choose_format(
    spellings: Sequence[Spelling], hints: SpellingHints, sample: Sequence[str]
) -> tuple[Spelling, str, bool]:
    """A spelling of dates, why, and whether it is a guess. Only dates of the table in that very format settle it."""
    earlier = hints.earlier
    before = [each for each in spellings if earlier and _follows(each, earlier)]
    alike = [each for each in spellings if day_of(each.format or "") in hints.days]
    shown = alike or [each for each in spellings if convention_of(each) and convention_of(each) in hints.conventions]
    if before and earlier and not earlier.ambiguous:
        doubted = before[0] not in shown and (bool(shown) or hints.resaved)
        return before[0], "as in the table's earlier file", doubted
    if len(shown) == 1:
        return shown[0], "as in the table's other columns", not alike
    if before:
        return before[0], "as in the table's earlier file", True
    firsts, seconds, lasts = _numbers(sample)
    if _has_year_first(spellings[-1]) and len(lasts) > _DAYS_PER_YEAR * len(firsts):
        return spellings[-1], "since the first number varies least", True
    month_first = next((each for each in spellings if convention_of(each) == "%m"), None)
    if month_first and seconds == {1} and len(firsts) > 3 and len(lasts) > 1:
        return month_first, "since that makes each the first of a month, and not a day of January", True
    return month_first if month_first and "%p" in (month_first.format or "") else spellings[0], "", True


def _has_year_first(spelling: Spelling) -> bool:
    return (spelling.format or "").startswith("%y")


def _numbers(sample: Sequence[str]) -> list[set[int]]:
    """The values that dates have as their first, second and third number."""
    parts = [numbers[:3] for text in sample if len(numbers := [*map(int, re.findall(r"[0-9]{1,4}", text))]) >= 3]
    return [{part[place] for part in parts} for place in range(3)]


def _is_foreign(spelling: Spelling, spellings: Sequence[Spelling], delimiter: str) -> bool:
    """Whether it takes for a thousands separator what is the usual decimal mark with this delimiter."""
    usual = USUAL_DECIMALS.get(delimiter)
    return spelling.styled and any(each.decimal == usual and not each.styled for each in spellings)


def _follows(spelling: Spelling, earlier: ColumnStats) -> bool:
    if spelling.format:
        return day_of(spelling.format) == day_of(earlier.spelling.format or "")
    had_mark = bool(earlier.alternative) or earlier.convention in (".", ",")
    return had_mark and earlier.spelling.decimal == spelling.decimal
