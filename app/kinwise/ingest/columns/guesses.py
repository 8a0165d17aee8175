"""Kinds that the forms of cells do not give: codes, identifiers, row numbers and free text."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise, takewhile
from statistics import fmean

from kinwise.ingest.columns.lookalikes import is_code
from kinwise.ingest.columns.names import label_of
from kinwise.tables.layout import Kind
from kinwise.tables.state import Form

# Fewer values may all differ, or count up, by chance.
_ENOUGH_VALUES = 20
# The share of distinct values in an identifier, which leaves room for a few repeated rows.
_NEARLY_ALL = 0.95
_PHONE = re.compile(r"\+\d{1,3}( \d{3}){3}|\+\d{10,14}")
_TOKEN = re.compile(r"(?i)\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|[0-9a-f]{24,64}|[^@\s]+@[^@\s]{1,255}\.\w+")
# What pandas, Arrow, R and readr call a column of row labels, or one that had no name.
_GENERATED = re.compile(r"Unnamed: ?0(\.\d+)*(_level_\d+)?|Unnamed\.\.0|__index_level_\d+__|\.\.\.1|row[._]?names")
# What an empty header and `reset_index` become. A measurement may have these names too.
_INDEX = re.compile(r"index_*|level_0")
# What R makes of an empty header when it reads its own file again. Many a measurement has this name.
_READ_BACK = re.compile(r"X(\.\d+)?")
# What people call the column in which they number a sheet's rows.
_COUNTER = re.compile(r"(?i)#|(row|line|record|obs|s|sr|sl)?[ ._]*(no|nr|num|number)\.?|row|obs|idx|index")


def guess(
    name: str, forms: Collection[Form], sample: Sequence[str], variety: Callable[[], tuple[int, int]]
) -> tuple[Kind, str] | None:
    """Guess a column's kind, with the reason. `variety` counts its values and its distinct values."""
    if not sample or "time" in forms or "boolean" in forms:
        return None
    label = "contact" if all(map(_PHONE.fullmatch, sample)) else label_of(name)
    if "number" in forms and "integer" not in forms and label != "contact":
        label = None
    if label == "place" and "number" in forms:
        return "nominal", "It is named like a postal code."
    tokens = all(_TOKEN.fullmatch(text.strip()) for text in sample)
    if tokens or label in ("identifier", "contact"):
        count, distinct = variety()
        if count >= _ENOUGH_VALUES and distinct >= _NEARLY_ALL * count:
            sign = "It holds UUIDs, hashes or e-mail addresses" if tokens else "It looks like an identifier"
            return "key", f"{sign}, and nearly all its values differ, so it is not learnt from."
        if "number" in forms and label == "contact" and all(len(text) > 6 for text in sample):
            return "nominal", "It looks like a telephone number."
        if "number" in forms and label == "identifier" and distinct < count:
            return "nominal", "It is named like a code, and its values repeat."
    if "number" in forms:
        return None
    if _is_prose(sample):
        return "text", "Its values are several words long, and most of them differ."
    code = next(filter(is_code, sample), None)
    if code and all(text.isdigit() or is_code(text) for text in sample):
        return "nominal", f"Values such as {code[:80]!r} are written as codes are, not as numbers."
    return None


def _is_prose(sample: Sequence[str]) -> bool:
    distinct = set(sample)
    if 2 * len(distinct) < max(len(sample), _ENOUGH_VALUES):
        return False
    return fmean(len(re.findall(r"[^\W\d_]{2,}", text[:500])) for text in distinct) >= 4


def holds_row_numbers(
    name: str,
    names: Iterable[str],
    forms: Collection[Form],
    sample: Sequence[str],
    variety: Callable[[], tuple[int, int]],
) -> bool:
    """Whether a column holds the row numbers that pandas or R saved. In a sorted file they leak the label.

    `names` are the table's columns, and `variety` counts the column's values and its distinct values.

    The numbers may be shuffled, have gaps where rows were dropped, or start again where frames were joined.
    """
    if _GENERATED.fullmatch(name):
        return "number" in forms
    if "integer" not in forms or any(text.startswith("-") for text in sample):
        return False
    numbers = [int(text) for text in sample if text.isdecimal()]
    if not (_INDEX.fullmatch(name) or (_READ_BACK.fullmatch(name) and _follows_labels(name, names))):
        counts_up = len(numbers) >= _ENOUGH_VALUES and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        return counts_up and bool(_COUNTER.fullmatch(name))
    if 2 * sum(after == each + 1 for each, after in pairwise(numbers)) >= len(numbers) > 0:
        return True
    count, distinct = variety()
    return distinct == count or (bool(_INDEX.fullmatch(name)) and 2 * distinct >= count)


def _follows_labels(name: str, names: Iterable[str]) -> bool:
    before = list(takewhile(name.__ne__, names))
    return bool(before) and all(_INDEX.fullmatch(each) or _READ_BACK.fullmatch(each) for each in before)
