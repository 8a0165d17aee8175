"""Tokens: the words, levels or keys that an example holds, as a sparse matrix with a column for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from kinwise.engine.arrays import Floats, Indices, expand, indices, offsets_of
from kinwise.engine.data.forest import WORD, Forest
from kinwise.engine.data.levels import Ignoring, level_key
from kinwise.engine.data.shape import Attribute, Node
from kinwise.engine.features import sentences
from kinwise.engine.features.derived import Calendar, Key
from kinwise.engine.features.summaries import Own, describe_within
from kinwise.engine.kernels.hashes import hash_texts
from kinwise.engine.threads import checkpoint

Reading = Literal["key", "level", "date", "words", "phrases", "letters", "meaning"]
_LETTERS = (2, 3, 4, 5)  # The lengths of the runs of letters that a word is cut into, so that misspellings still match.
_LONGEST_WORD = 24  # Only this much of a word is cut up. A longer one is a code or an address.


@dataclass(frozen=True)
class Counts:
    """matrix[i, j] is how often row i has the token whose hash is tokens[j]. Words and levels have `names` too."""

    matrix: csr_array
    tokens: Floats
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Bag:
    """The tokens of one column, in the node that `trail` leads to by the positions of its sets.

    `column` is the position of an identifier if it `reads` a key, and else of a field. Of each set on the way, the
    last `most` rows count. `encoder` names the sentence encoder that reads a meaning. A root's single token can be
    `paired` with another, which makes one token of the two.
    """

    trail: tuple[int, ...]
    column: int
    reads: Reading
    most: int = 1
    ignoring: Ignoring = "nothing"
    encoder: str | None = None
    paired: "Bag | None" = None

    @property
    def is_single(self) -> bool:
        """Whether an example has at most one token."""
        return not self.trail and self.reads in ("key", "level", "date")

    @property
    def own_field(self) -> int | None:
        """The root's field that it reads, if that is all."""
        return None if self.trail or self.paired or self.reads == "key" else self.column

    def counts(self, forest: Forest, rows: Indices) -> Counts:
        checkpoint()
        if self.paired is not None:
            ours, theirs = (_single(bag._own(forest, rows)) for bag in (self, self.paired))
            pairs = np.column_stack([ours, theirs]).astype("<f8")
            hashes = hash_texts(pairs.view(np.uint8).ravel(), 16 * np.arange(len(rows) + 1))
            tokens, positions = np.unique(hashes, return_inverse=True)
            return _counted(tokens, np.where(np.isnan(ours + theirs), np.nan, positions))
        if not self.trail:
            return self._own(forest, rows)
        sets, (held, index) = forest.sets[self.trail[0]], forest.held_by(self.trail[0], rows)
        stops = sets.offsets[held + 1]
        members, offsets = expand(np.maximum(sets.offsets[held], stops - self.most), stops)
        below = replace(self, trail=self.trail[1:]).counts(sets.rows, members)
        # A set's rows lie together, so its tokens do too. A token that several of them have then comes several times.
        flat = below.matrix
        merged = csr_array((flat.data, flat.indices, flat.indptr[offsets]), shape=(len(held), flat.shape[1]))
        merged.sum_duplicates()
        return replace(below, matrix=merged[index])

    def _own(self, forest: Forest, rows: Indices) -> Counts:
        if self.reads in ("key", "date"):
            value = Key(self.column) if self.reads == "key" else Calendar(self.column, "date")
            tokens, column = value.numbered(forest)
            return _counted(tokens, forest.numbers_in(column, rows))
        labels = forest.labels(self.column, rows)
        by_value = forest.remember(replace(self, most=1, paired=None), lambda: self._read(labels.values))
        return replace(by_value, matrix=by_value.matrix[labels.codes])

    def _read(self, values: list[str]) -> Counts:
        """A row for each value. One more, empty row at the end serves the code −1."""
        if self.encoder is not None:
            vectors = np.pad(sentences.embed(self.encoder, values), ((0, 1), (0, 0)))
            return Counts(csr_array(vectors), np.arange(vectors.shape[1], dtype=np.float64))
        if self.reads == "level":
            keys = [level_key(value, self.ignoring) for value in values]
            counts, spellings = _numbered([*([key] for key in keys), []]), dict(zip(keys, values, strict=True))
            return replace(counts, names=[spellings[key] for key in counts.names])
        return _of_words([*(WORD.findall(value.lower()) for value in values), []], self.reads)

    def attribute(self, node: Node, op: str, level: str | None) -> Attribute:
        """Name something that is made of these tokens, as in `order.line.score(product)`."""
        last = self.node_in(node)
        inner, *more = (each._column(last) for each in (self, self.paired) if each)
        arguments = " with ".join(each.name for each in (inner, *more)) + ("" if level is None else f", for {level}")
        name = ".".join([*last.path[len(node.path) :], f"{op}({arguments})"])
        return Attribute(name, "numeric", inner.path, inner.column, op, level)

    def _column(self, node: Node) -> Attribute:
        return describe_within(node, Key(self.column) if self.reads == "key" else Own(self.column))

    def node_in(self, node: Node) -> Node:
        for position in self.trail:
            node = node.sets[position]
        return node


def _counted(tokens: Floats, positions: Floats) -> Counts:
    """From each row's position among the tokens, or NaN."""
    has = ~np.isnan(positions)
    return Counts(_matrix(indices(positions[has]), offsets_of(has), len(tokens)), tokens)


def _single(counts: Counts) -> Floats:
    """Each row's one token, or NaN."""
    found = np.full(counts.matrix.shape[0], np.nan)
    found[np.diff(counts.matrix.indptr) > 0] = counts.tokens[counts.matrix.indices]
    return found


def _of_words(words: list[list[str]], reads: Reading) -> Counts:
    if reads == "phrases":
        return _numbered([[*each, *map(" ".join, pairwise(each))] for each in words])
    if reads == "words":
        return _numbered(words)
    vocabulary, matrix = _indexed(words)
    padded = (f" {word[:_LONGEST_WORD]} " for word in vocabulary)
    runs = _numbered(
        [[word[n : n + size] for size in _LETTERS for n in range(len(word) - size + 1)] for word in padded]
    )
    return Counts(matrix @ runs.matrix, runs.tokens)


def _numbered(bags: list[list[str]]) -> Counts:
    vocabulary, matrix = _indexed(bags)
    spelt = [token.encode(errors="replace") for token in vocabulary]
    hashes = hash_texts(np.frombuffer(b"".join(spelt), np.uint8), offsets_of([*map(len, spelt)]))
    return Counts(matrix, hashes, vocabulary)


def _indexed(bags: list[list[str]]) -> tuple[list[str], csr_array]:
    vocabulary: dict[str, int] = {}
    codes = indices([vocabulary.setdefault(token, len(vocabulary)) for bag in bags for token in bag])
    matrix = _matrix(codes, offsets_of([*map(len, bags)]), len(vocabulary))
    matrix.sum_duplicates()
    return list(vocabulary), matrix


def _matrix(codes: Indices, offsets: Indices, width: int) -> csr_array:
    return csr_array((np.ones(len(codes), np.float32), codes, offsets), shape=(len(offsets) - 1, width))
