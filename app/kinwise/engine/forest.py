"""Examples as columns plus offsets: raw values, and no target."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from kinwise.engine.arrays import Floats, Indices, expand, indices, offsets_of
from kinwise.engine.shape import Node

T = TypeVar("T")

_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Labels:
    """A column of strings: `values[codes[i]]`, or missing where the code is −1."""

    codes: Indices
    values: list[str]


@dataclass(frozen=True)
class Words:
    """The distinct lower-cased words of each row: row i has `vocabulary[codes[offsets[i]:offsets[i + 1]]]`."""

    offsets: Indices
    codes: Indices
    vocabulary: list[str]


@dataclass(frozen=True)
class Sets(Generic[T]):
    """Parent row i has set s = index[i], made of `rows` from offsets[s] to offsets[s + 1].

    Parents that reach the same set share it. Rows that have a time are in order of it.
    """

    index: Indices
    offsets: Indices
    rows: T

    @property
    def sizes(self) -> Indices:
        return np.diff(self.offsets)

    def held_by(self, parents: Indices) -> tuple[Indices, Indices]:
        """The distinct sets of these parents, and each parent's position among them."""
        return np.unique(self.index[parents], return_inverse=True)

    def members(self, sets: Indices) -> tuple[Indices, Indices]:
        """The rows of these sets, end to end, and their offsets."""
        return expand(self.offsets[sets], self.offsets[sets + 1])


@dataclass(frozen=True, eq=False)
class Forest:
    """The rows of one node, with the sets below them.

    There is a column for each of the node's fields: `Labels` for nominal, boolean and text ones, and otherwise
    numbers, with NaN for missing and an ordinal's rank for its level. `timed` says that each set is in order of
    time; under `as_of`, `ages` are then the rows' ages in days.
    """

    node: Node
    size: int
    columns: tuple[Floats | Labels, ...]
    sets: tuple[Sets["Forest"], ...] = ()
    timed: bool = False
    ages: Floats | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once what needs no learning, so that folds and views share it."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def numbers(self, position: int) -> Floats:
        column = self.columns[position]
        assert not isinstance(column, Labels)
        return column

    def labels(self, position: int) -> Labels:
        column = self.columns[position]
        assert isinstance(column, Labels)
        return column

    def words(self, position: int) -> Words:
        return self.remember(("words", position), lambda: _split(self.labels(position)))

    def walk(self) -> Iterator[Sets["Forest"]]:
        """The sets of every node below this one."""
        for sets in self.sets:
            yield sets
            yield from sets.rows.walk()


def _split(texts: Labels) -> Words:
    vocabulary: dict[str, int] = {}
    bags = [
        [vocabulary.setdefault(word, len(vocabulary)) for word in dict.fromkeys(_WORD.findall(text.lower()))]
        for text in texts.values
    ]
    # One more, empty bag at the end serves the code −1.
    ends = offsets_of([*map(len, bags), 0])
    positions, offsets = expand(ends[:-1][texts.codes], ends[1:][texts.codes])
    return Words(offsets, indices([code for bag in bags for code in bag])[positions], list(vocabulary))
