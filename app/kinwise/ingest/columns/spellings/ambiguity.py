"""Choosing between two spellings that both read every cell, as they do `1.234` and `03/04/2022`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from kinwise.tables.column_stats import Habit, Profile
from kinwise.tables.layout import Spelling
from kinwise.tables.spellings import day_of

# By a file's delimiter.
USUAL_DECIMALS = {",": ".", ";": ","}


@dataclass(frozen=True)
class Evidence:
    """`habits` are those of the table's other columns. `typed` cells were spelt by a program, with a point.

    A file is `resaved` if the table's earlier one had another delimiter.
    """

    habits: Collection[Habit | None]
    delimiter: str
    typed: bool
    earlier: Profile | None
    resaved: bool


@dataclass(frozen=True)
class Choice:
    spelling: Spelling
    rival: Spelling | None = None
    why: str = ""
    doubtful: bool = False


def habit_of(spelling: Spelling) -> Habit | None:
    if spelling.format is None:
        return "," if spelling.decimal == "," else "."
    if "%m" not in spelling.format or "%d" not in spelling.format:
        return None
    return "%d" if spelling.format.startswith("%d") else "%m" if spelling.format.startswith("%m") else None


def choose(spellings: Sequence[Spelling], evidence: Evidence, sample: Sequence[str]) -> Choice:
    """`spellings` come with the point before the comma, and the day first before the month first."""
    if len(spellings) == 1:
        return Choice(spellings[0])

    def choice(spelling: Spelling, why: str = "", doubtful: bool = False) -> Choice:
        return Choice(spelling, next(other for other in spellings if other != spelling), why, doubtful)

    first, second = spellings[:2]
    if evidence.typed and first.format is None:
        return choice(first)
    earlier = evidence.earlier
    before = [each for each in spellings if earlier and _follows(each, earlier)]
    shown = [each for each in spellings if habit_of(each) and habit_of(each) in evidence.habits]
    if before and earlier and not earlier.doubtful:
        foreign = evidence.resaved and _is_foreign(before[0], spellings, evidence.delimiter)
        contrary = before[0] not in shown and (bool(shown) or foreign)
        return choice(before[0], "as in the table's earlier file", contrary)
    if len(shown) == 1:
        odd = shown[0].decimal == "," and not first.styled and evidence.delimiter == ","
        return choice(shown[0], "as in the table's other columns", odd)
    if before:
        return choice(before[0], "as in the table's earlier file", True)
    if habit_of(second) == "%m" and _are_months(sample):
        return choice(second, "since that makes each the first of a month, and not a day of January")
    if first.format:
        american = "%p" in first.format and habit_of(second) == "%m"
        return choice(second if american else first, doubtful=not first.format.startswith(("%d.%m.%Y", "%d. ")))
    if evidence.delimiter == ";" and first.styled and not second.styled:
        return choice(second, "as is usual in a file with semicolons")
    return choice(first, doubtful=evidence.delimiter == ";" or (first.styled and not first.unit) or not second.styled)


def _are_months(sample: Sequence[str]) -> bool:
    """Whether, over several years, the first number varies and the second is always 1."""
    parts = [numbers[:3] for text in sample if len(numbers := [*map(int, re.findall(r"[0-9]{1,4}", text))]) >= 3]
    firsts, seconds, years = ({part[place] for part in parts} for place in range(3))
    return seconds == {1} and len(firsts) > 3 and len(years) > 1


def _is_foreign(spelling: Spelling, spellings: Sequence[Spelling], delimiter: str) -> bool:
    """Whether it takes for a thousands separator what is the usual decimal mark with this delimiter."""
    usual = USUAL_DECIMALS.get(delimiter)
    return spelling.styled and any(each.decimal == usual and not each.styled for each in spellings)


def _follows(spelling: Spelling, earlier: Profile) -> bool:
    if spelling.format:
        return day_of(spelling.format) == day_of(earlier.spelling.format or "")
    return bool(earlier.rival or earlier.habit in (".", ",")) and earlier.spelling.decimal == spelling.decimal
