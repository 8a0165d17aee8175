"""Which spellings of a nominal column are one level."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.data.shape import Field

# What is overlooked when two spellings are compared. "case" includes the spaces round them.
Ignoring = Literal["nothing", "spaces", "case"]

# A capital follows a small letter, in a token that is too short for a word or has digits. SQL matches it too.
MIXED_CODE = r"\S?[a-z][A-Z]|[a-z][A-Z]\S|\S*[0-9]\S*[a-z][0-9]*[A-Z]\S*|\S*[a-z]([0-9]+[A-Z]|[A-Z]\S*[0-9])\S*"
_LONGEST_CODE = 64  # A longer value is prose, and would only slow that pattern down.
LONGEST_ABBREVIATION = 2  # Case may be all that parts two values this short, as `a` and `A` or `Aa` and `AA`.
SHORT_WORDS = ("no", "ok", "on")  # These are as short, but mean the same in any case.
# A spelling with under this share of the commonest one's rows is a slip.
_SLIP = 0.25


def level_key(spelling: str, ignoring: Ignoring) -> str:
    """What the spellings of one level have in common.

    >>> level_key("Gold ", "case"), level_key("Gold ", "spaces")
    ('gold', 'Gold')
    """
    if ignoring == "nothing":
        return spelling
    return spelling.strip().lower() if ignoring == "case" else spelling.strip()


def is_mixed_code(spelling: str) -> bool:
    """Whether a spelling mixes cases as a code does, and not as a word.

    >>> [is_mixed_code(spelling) for spelling in ("mW", "x7Kq", "PayPal", "B12")]
    [True, True, False, False]
    """
    return len(spelling) <= _LONGEST_CODE and bool(re.fullmatch(MIXED_CODE, spelling))


class Levels:
    """The level of each of a column's spellings. A level goes by the code of its first spelling."""

    def __init__(self, spellings: Sequence[str], ignoring: Ignoring) -> None:
        self._ignoring = ignoring
        self._codes: dict[str, int] = {}
        firsts = [self._codes.setdefault(level_key(each, ignoring), code) for code, each in enumerate(spellings)]
        # The last entry serves the code −1.
        self._table = indices([*firsts, -1])

    def code(self, spelling: str) -> int:
        """The code of a spelling's level. If the column lacks that level, it is a code that no row has."""
        return self._codes.get(level_key(spelling, self._ignoring), len(self._table) - 1)

    def of(self, codes: Indices) -> Indices:
        """The levels of rows with these codes of spellings."""
        return codes if len(self._codes) == len(self._table) - 1 else self._table[codes]


def pairs_of(field: Field) -> tuple[tuple[str, str, float], ...]:
    return field.expert.pairs if field.expert else ()


def what_to_ignore(counts: Mapping[str, int], pairs: Iterable[tuple[str, str, float]] = ()) -> Ignoring:
    """Whether to overlook case: not if most values that it parts are codes, nor if it parts an expert's pair.

    >>> what_to_ignore({"Gold": 5, "gold": 5}), what_to_ignore({"M": 50, "m": 2}), what_to_ignore({"a": 5, "A": 5})
    ('case', 'case', 'spaces')
    """
    if any(x.strip() != y.strip() and level_key(x, "case") == level_key(y, "case") for x, y, _ in pairs):
        return "spaces"
    if len({level_key(spelling, "case") for spelling in counts}) == len(counts):
        return "case"
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in counts.items():
        groups[level_key(spelling, "case")][spelling.strip()] += count
    verdicts = [_are_codes(group) for group in groups.values() if len(group) > 1]
    return "spaces" if 2 * sum(verdicts) > len(verdicts) else "case"


def _are_codes(group: Counter[str]) -> bool:
    (first, most), (_, second) = group.most_common(2)
    is_short = len(first) <= LONGEST_ABBREVIATION and first.lower() not in SHORT_WORDS
    return any(map(is_mixed_code, group)) or (is_short and second >= _SLIP * most)


def merged_levels(counts: Mapping[str, int], ignoring: Ignoring) -> Counter[str]:
    """Each level's rows, under its commonest spelling.

    >>> merged_levels({"gold ": 1, "Gold": 3, "gold": 2}, "case")
    Counter({'Gold': 6})
    """
    names: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], len(spelling), spelling)):
        merged[names.setdefault(level_key(spelling, ignoring), spelling)] += counts[spelling]
    return merged
