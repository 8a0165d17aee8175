"""Copies: examples that repeat one record, so that holding out one while learning from another proves nothing.

Equal examples are not always copies. In a table of a few nominal columns, different records are often equal, and new
ones will be too. So equal examples count as copies only where chance does not explain them, and their targets agree.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices, sample
from kinwise.engine.data.forest import Bags, Labels
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.kernels.hashes import mix_into
from kinwise.learn.protocol import Training

# Chance does not explain equal examples if independent columns would give fewer than this many of them.
_EXPECTED = 0.1
# Among copies, the target has at most this part of its variance. More shows that equal examples are different records.
_DISAGREEMENT = 0.1
# A column with at most this many values is a category. What follows from it says nothing more: a country's currency.
_CATEGORY = 32
# The distinct examples on which it is tested whether one column follows from another.
_TESTED = 2000


def originals(training: Training) -> Indices:
    """For each example, the position of the first one of which it is a copy; else its own."""
    own = np.arange(len(training))
    # The examples of a question about the future are distinct rows or cut-offs by construction.
    if training.at_cutoffs or not _has_equals(training):
        return own
    encoder = learn_encoder(training.forest, training.rows, Recipe())
    rows = encoder.encode(training.forest, training.rows)
    sources = _sources(encoder, rows.values) + ([] if training.times is None else [_numbered([training.times])])
    # The sources stand for all flat attributes, so only texts are left to tell rows apart.
    words = [replace(rows, values=rows.values[:, :0]).identities()] if rows.texts else []
    everything = _numbered([np.zeros(len(own)), *words, *sources])
    _, firsts, groups = np.unique(everything, return_index=True, return_inverse=True)
    tested = sample(firsts, _TESTED, training.rng("copies"))
    chance = sum((_log_shares(codes) for codes in _independent(sources, tested)), np.zeros(len(own)))
    chance += sum(map(_log_word_shares, rows.texts))
    repeated = (np.bincount(groups)[groups] > 1) & (chance < np.log(_EXPECTED / len(own)))
    if not repeated.any() or not _agree(training.outputs(), groups, repeated):
        return own
    return np.where(repeated, firsts[groups], own)


def _has_equals(training: Training) -> bool:
    """Whether any two examples may be equal. Only those that tie in the cheap columns have their sets read."""
    cheap = _numbered(_cheap_columns(training))
    if not len(tied := np.flatnonzero(np.bincount(cheap)[cheap] > 1)):
        return False
    forest, rows = training.forest.take(training.rows[tied]), np.arange(len(tied))
    identities = learn_encoder(forest, rows, Recipe()).encode(forest, rows).identities()
    return bool(_numbered([cheap[tied], identities]).max() < rows[-1])


def _numbered(columns: Iterable[np.ndarray]) -> Indices:
    """A number from 0 for each row, shared by the rows that are equal in every column.

    Rows are told apart by a hash of 64 bits, which takes one sort in place of two for each column.
    """
    hashes = np.zeros(0, np.uint64)
    for column in columns:
        hashes = hashes if len(hashes) else np.zeros(len(column), np.uint64)
        mix_into(np.ascontiguousarray(column, np.float64), hashes)
    return np.unique(hashes, return_inverse=True)[1]


def _cheap_columns(training: Training) -> Iterator[np.ndarray]:
    """The root's columns and its sets' sizes and latest ages. They show that most tables have no copies."""
    forest, rows = training.forest, training.rows
    columns = (forest.gather(column, rows) for column in forest.columns)
    yield np.zeros(len(rows)) if training.times is None else training.times
    yield from (column.codes if isinstance(column, Labels) else column for column in columns)
    for position, sets in enumerate(forest.sets):
        held = forest.set_of(position, rows)
        yield sets.sizes[held]
        if sets.rows.ages is not None and sets.rows.size:
            yield sets.rows.ages_at(np.maximum(sets.offsets[held + 1] - 1, 0)) * (sets.sizes[held] > 0)


def _sources(encoder: Encoder, values: np.ndarray) -> list[Indices]:
    """Codes for each thing that can vary by itself: a column of the root or of its sets, or a whole looked-up row."""
    own_sets = {child.path for child in encoder.node.sets if len(child.path) == 1}

    def source(attribute: Attribute) -> object:
        step = attribute.path[:1]
        return (attribute.path, attribute.column) if not step or step in own_sets else step

    columns = defaultdict(list)
    for attribute, column in zip(encoder.attributes, values.T, strict=False):
        columns[source(attribute)].append(column)
    return list(map(_numbered, columns.values()))


def _independent(sources: list[Indices], tested: Indices) -> list[Indices]:
    """The sources that follow from no category."""
    kept: list[Indices] = []
    for codes in sorted(sources, key=lambda codes: -codes.max()):
        categories = (other for other in kept if other.max() < _CATEGORY)
        if not any(_follows(codes[tested], other[tested]) for other in categories):
            kept.append(codes)
    return kept


def _follows(codes: Indices, category: Indices) -> bool:
    implied = np.zeros(_CATEGORY, np.int64)
    implied[category] = codes
    return bool((implied[category] == codes).all())


def _log_shares(codes: Indices) -> Floats:
    return np.log(np.bincount(codes)[codes] / len(codes))


def _log_word_shares(bags: Bags) -> Floats:
    """The log of the chance that a text has all of each one's words."""
    count, words = len(bags.offsets) - 1, np.unique(bags.words, return_inverse=True)[1]
    owners = np.repeat(np.arange(count), np.diff(bags.offsets))
    return np.bincount(owners, np.log(np.bincount(words)[words] / count), count).astype(np.float64)


def _agree(outputs: Floats, groups: Indices, repeated: np.ndarray) -> bool:
    """Whether the `repeated` examples have the same target as the others of their group."""
    _, group, sizes = np.unique(groups[repeated], return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), outputs.shape[1]))
    np.add.at(sums, indices(group), outputs[repeated])
    within = np.sum((outputs[repeated] - (sums / sizes[:, None])[group]) ** 2) / (len(group) - len(sizes))
    return bool(within <= _DISAGREEMENT * outputs.var(axis=0).sum())
