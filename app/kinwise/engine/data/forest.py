"""Examples as columns plus offsets: raw values, and no target."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from kinwise.engine.arrays import Floats, Indices, chunks, distinct, expand, indices, offsets_of, some_of
from kinwise.engine.data.levels import Ignoring, Levels
from kinwise.engine.data.ranges import Dated, Ranges
from kinwise.engine.data.shape import Node
from kinwise.engine.threads import checkpoint

T = TypeVar("T")

WORD = re.compile(r"\w+")
# Rows of a dated column that are spelt out at once.
_BLOCK = 2**18


@dataclass(frozen=True)
class Labels:
    """A column of strings: `values[codes[i]]`, or missing where the code is −1."""

    codes: Indices
    values: list[str]

    def counts(self) -> dict[str, int]:
        """The number of rows with each value that occurs."""
        counts = np.bincount(self.codes + 1, minlength=1)[1:]
        return {self.values[code]: int(counts[code]) for code in np.flatnonzero(counts)}


@dataclass(frozen=True)
class Bags:
    """A text column: row i has words[offsets[i]:offsets[i + 1]]. They are codes or, once encoded, sorted hashes."""

    words: Indices
    offsets: Indices

    def take(self, rows: Indices) -> "Bags":
        positions, offsets = expand(self.offsets[:-1][rows], self.offsets[1:][rows])
        return Bags(self.words[positions], offsets)

    def vary(self) -> bool:
        """Whether any two rows have different words."""
        sizes = np.diff(self.offsets)
        if not len(self.words) or np.ptp(sizes):
            return bool(len(self.words))
        return bool((self.words.reshape(len(sizes), -1) != self.words[: sizes[0]]).any())


@dataclass(frozen=True)
class Sets(Generic[T]):
    """Parent row i has set s = index[i], made of `rows` from offsets[s] to offsets[s + 1].

    Parents that reach the same set share it. Rows that have a time are in order of it.
    """

    index: Indices
    offsets: Indices
    rows: T

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.offsets)

    def held_by(self, parents: Indices) -> tuple[Indices, Indices]:
        """The distinct sets of these parents, and each parent's position among them."""
        return distinct(self.index[parents], len(self.offsets))

    def members(self, sets: Indices) -> tuple[Indices, Indices]:
        """The rows of these sets, end to end, and their offsets."""
        return expand(self.offsets[sets], self.offsets[sets + 1])

    def some_members(self, sets: Indices, seed: int = 0) -> Indices:
        """The rows of these sets or, of very many, a sample."""
        return some_of(self.offsets[sets], self.offsets[sets + 1], seed)


@dataclass(frozen=True, eq=False)
class Forest:
    """The rows of one node, with the sets below them.

    There is a column for each of the node's fields: `Labels` for nominal, boolean and text ones, and otherwise
    numbers, with NaN for missing and an ordinal's rank for its level. `timed` says that each set is in order of
    time; under `as_of` or an `end`, `ages` are then the rows' ages in days.

    With `ranges`, which only a node below the root has, sets overlap: the columns hold each stored row once, and
    `size` may be far beyond any array's. The sets at the positions `by_stored` are then indexed by stored row too.

    `identifiers` has a column for each of the node's: a hash of the key, or NaN. The root of dated examples has the
    day that each is seen `as_of`. Another may have the `end` of the data, in microseconds, that its ages count from.
    """

    node: Node
    size: int
    columns: tuple[Floats | Labels | Dated, ...]
    sets: tuple[Sets["Forest"], ...] = ()
    timed: bool = False
    ages: Floats | Dated | None = None
    ranges: Ranges | None = None
    by_stored: frozenset[int] = frozenset()
    identifiers: tuple[Floats | Dated, ...] = ()
    as_of: Floats | None = None
    end: int | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once what needs no learning, so that folds and views share it."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def numbers(self, position: int, rows: Indices) -> Floats:
        return self.numbers_in(self.columns[position], rows)

    def numbers_in(self, column: Floats | Labels | Dated, rows: Indices) -> Floats:
        found = self.gather(column, rows)
        assert not isinstance(found, Labels)
        return found

    def labels(self, position: int, rows: Indices | None = None) -> Labels:
        """A column of strings, at these rows or at all."""
        column = self.gather(self.columns[position], np.arange(self.size) if rows is None else rows)
        assert isinstance(column, Labels)
        return column

    def ages_at(self, rows: Indices) -> Floats:
        assert self.ages is not None
        return self.numbers_in(self.ages, rows)

    def gather(self, column: Floats | Labels | Dated, rows: Indices) -> Floats | Labels:
        """These rows of one of the node's columns."""
        stored, sets = (rows, rows) if self.ranges is None else self.ranges.locate(rows)
        if isinstance(column, Dated):
            return self._seen(column, stored, sets)
        return Labels(column.codes[stored], column.values) if isinstance(column, Labels) else column[stored]

    def _seen(self, column: Dated, stored: Indices, sets: Indices) -> Floats | Labels:
        assert self.ranges is not None
        values = column.at(self.ranges, stored, sets)
        return values if column.names is None else Labels(values, column.names)

    def pieces(
        self, column: Floats | Labels | Dated, sets: Indices, starts: Indices, stops: Indices
    ) -> Iterator[tuple[Floats | Labels, Indices, Indices]]:
        """Yield plain columns with the starts and stops of these ranges in them. A dated one comes in blocks."""
        if self.ranges is not None:
            starts, stops = starts + self.ranges.shifts[sets], stops + self.ranges.shifts[sets]
        if not isinstance(column, Dated):
            yield column, starts, stops
            return
        for chunk in list(chunks(stops - starts, _BLOCK)) or [slice(0)]:
            checkpoint()
            stored, offsets = expand(starts[chunk], stops[chunk])
            yield self._seen(column, stored, np.repeat(sets[chunk], np.diff(offsets))), offsets[:-1], offsets[1:]

    def set_of(self, position: int, rows: Indices) -> Indices:
        """Each row's set, among those at this position."""
        if self.ranges is not None and position in self.by_stored:
            rows = self.ranges.locate(rows)[0]
        return self.sets[position].index[rows]

    def held_by(self, position: int, rows: Indices) -> tuple[Indices, Indices]:
        """The distinct sets of these rows at this position, and each row's place among them."""
        return distinct(self.set_of(position, rows), len(self.sets[position].offsets))

    def take(self, rows: Indices, only: int | None = None) -> "Forest":
        """These root rows as a forest of their own. Summaries of its sets cost in proportion to them.

        With `only`, the sets at any other position are left out, and cannot be read.
        """
        return replace(
            self,
            size=len(rows),
            columns=tuple(self.gather(column, rows) for column in self.columns),
            sets=tuple(_held(sets, rows if only in (None, n) else rows[:0]) for n, sets in enumerate(self.sets)),
            identifiers=tuple(self.numbers_in(column, rows) for column in self.identifiers),
            as_of=None if self.as_of is None else self.as_of[rows],
        )

    def some_rows(self) -> Indices:
        """All rows or, of very many, a sample."""
        return some_of(indices([0]), indices([self.size]))

    def words(self, position: int) -> tuple[Bags, list[str]]:
        """The distinct lower-cased words of each of a text's `values`, as codes; and the word of each code."""
        return self.remember(("words", position), lambda: _split(self.labels(position, indices([])).values))

    def levels(self, position: int, ignoring: Ignoring) -> Levels:
        """The level of each of a nominal column's `values`."""
        spellings = self.labels(position, indices([])).values
        return self.remember(("levels", position, ignoring), lambda: Levels(spellings, ignoring))

    def walk(self) -> Iterator[Sets["Forest"]]:
        """The sets of every node below this one."""
        for sets in self.sets:
            yield sets
            yield from sets.rows.walk()


def _held(sets: Sets[Forest], parents: Indices) -> Sets[Forest]:
    """Only the sets of these parents, as ranges over the same stored rows."""
    (held, index), rows = sets.held_by(parents), sets.rows
    whole, offsets = rows.ranges or Ranges(sets.offsets[:-1], sets.offsets), offsets_of(sets.sizes[held])
    ranges = Ranges(whole.starts[held], offsets, None if whole.as_of is None else whole.as_of[held], whole.source)
    by_stored = rows.by_stored if rows.ranges else frozenset(range(len(rows.sets)))
    below = tuple(each if n in by_stored else _held(each, sets.members(held)[0]) for n, each in enumerate(rows.sets))
    return Sets(index, offsets, replace(rows, size=int(offsets[-1]), sets=below, ranges=ranges, by_stored=by_stored))


def _split(texts: list[str]) -> tuple[Bags, list[str]]:
    vocabulary: dict[str, int] = {}
    bags = [
        [vocabulary.setdefault(word, len(vocabulary)) for word in dict.fromkeys(WORD.findall(text.lower()))]
        for text in texts
    ]
    # One more, empty bag at the end serves the code −1.
    return Bags(indices([code for bag in bags for code in bag]), offsets_of([*map(len, bags), 0])), list(vocabulary)
