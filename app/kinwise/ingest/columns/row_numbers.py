"""The row numbers that pandas, R and their kin save beside a table. In a sorted file they give the label away."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise, takewhile

from kinwise.tables.column_stats import Form

# Fewer values may count up by chance.
_ENOUGH = 20
# What pandas, Arrow, R and readr call a column of row labels, or one that had no name.
_GENERATED = re.compile(r"Unnamed: ?0(\.\d+)*(_level_\d+)?|Unnamed\.\.0|__index_level_\d+__|\.\.\.1|row[._]?names")
# What an empty header and `reset_index` become. A measurement may have these names too.
_INDEX = re.compile(r"index_*|level_0")
# What R makes of an empty header when it reads its own file again. Many a measurement has this name.
_READ_BACK = re.compile(r"X(\.\d+)?")
# What people call the column in which they number a sheet's rows.
_COUNTER = re.compile(r"(?i)#|(row|line|record|obs|s|sr|sl)?[ ._]*(no|nr|num|number)\.?|row|obs|idx|index")


def holds_row_numbers(
    name: str,
    names: Iterable[str],
    forms: Collection[Form],
    sample: Sequence[str],
    variety: Callable[[], tuple[int, int]],
) -> bool:
    """`names` are the table's columns, and `variety` counts its values and its distinct values.

    The numbers may be shuffled, have gaps where rows were dropped, or start again where frames were joined.
    """
    if _GENERATED.fullmatch(name):
        return "number" in forms
    if "integer" not in forms or any(text.startswith("-") for text in sample):
        return False
    numbers = [int(text) for text in sample if text.isdecimal()]
    if not (_INDEX.fullmatch(name) or (_READ_BACK.fullmatch(name) and _follows_labels(name, names))):
        counts_up = len(numbers) >= _ENOUGH and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        return counts_up and bool(_COUNTER.fullmatch(name))
    if 2 * sum(after == each + 1 for each, after in pairwise(numbers)) >= len(numbers) > 0:
        return True
    count, distinct = variety()
    return distinct == count or (bool(_INDEX.fullmatch(name)) and 2 * distinct >= count)


def _follows_labels(name: str, names: Iterable[str]) -> bool:
    before = list(takewhile(name.__ne__, names))
    return bool(before) and all(_INDEX.fullmatch(each) or _READ_BACK.fullmatch(each) for each in before)
