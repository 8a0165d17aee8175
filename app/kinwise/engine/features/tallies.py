"""Counts and moments of each set's rows, for profiles. They read ranges, and never list the rows of every set."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kinwise.engine.arrays import MOST_ROWS, Floats, Indices, indices, offsets_of
from kinwise.engine.data.forest import Forest, Labels, Sets
from kinwise.engine.data.levels import Ignoring
from kinwise.engine.data.ranges import Dated
from kinwise.engine.kernels.summaries import count_distinct, count_holders, count_level, moments


def moments_of(sets: Sets[Forest], column: Floats | Labels | Dated, starts: Indices) -> Floats:
    """The `MOMENTS` of a stored column, over each set's rows from these starts on."""
    ranges = sets.rows.ranges
    if isinstance(column, Dated) and column.day and column.is_always_known and sets.rows.size > MOST_ROWS:
        assert ranges is not None
        assert ranges.as_of is not None
        # Ages are times seen from the other end, and times are the same for all sets.
        mean, first, last, spread, _ = moments_of(sets, column.values.astype(np.float64), starts)
        ages = np.array([ranges.as_of - mean, ranges.as_of - last, ranges.as_of - first, spread]) / column.day
        return np.vstack([ages, np.nan_to_num(ages[0] * (sets.offsets[1:] - starts))])
    return np.hstack([moments(*piece) for piece in _numbers(sets, column, starts)])


def negatives(sets: Sets[Forest], field: int) -> Indices:
    """How many of each set's values are below zero."""

    def count() -> Iterator[Indices]:
        for values, starts, stops in _numbers(sets, sets.rows.columns[field], sets.offsets[:-1]):
            before = offsets_of(values < 0)
            yield before[stops] - before[starts]

    return sets.rows.remember(("negatives", field), lambda: np.concatenate(list(count())))


def occurrences(sets: Sets[Forest], field: int, level: str | None, ignoring: Ignoring, starts: Indices) -> Floats:
    """How many of each set's rows, from these starts on, have this level; with None, how many have none."""

    def code(names: list[str]) -> int:
        if level is None:
            return -1
        if ignoring != "nothing":
            return sets.rows.levels(field, ignoring).code(level)
        return names.index(level) if level in names else len(names)

    counts = [
        count_level(codes, first, last, code(names))
        for codes, first, last, names in _levels(sets, field, ignoring, np.arange(len(starts)), starts)
    ]
    return np.concatenate(counts)


def distinct_levels(sets: Sets[Forest], field: int, ignoring: Ignoring, starts: Indices) -> Floats:
    """How many different levels each set's rows have, from these starts on."""
    pieces = _levels(sets, field, ignoring, np.arange(len(starts)), starts)
    return np.concatenate([count_distinct(codes, first, last, len(names)) for codes, first, last, names in pieces])


def numbered(column: Floats | Dated) -> tuple[Floats, Floats | Dated]:
    """A stored column's distinct values, and the column with their positions in their place."""
    stored = column.values if isinstance(column, Dated) else column
    values, positions = np.unique(stored, return_inverse=True)
    codes = np.where(np.isnan(stored), np.nan, positions)
    return values.astype(np.float64), replace(column, values=codes) if isinstance(column, Dated) else codes


def distinct_values(sets: Sets[Forest], codes: Floats | Dated, count: int, starts: Indices) -> Floats:
    """As `distinct_levels`, for a column that is `numbered` below `count`."""
    pieces = _numbers(sets, codes, starts)
    return np.concatenate([count_distinct(indices(np.fmax(each, -1)), a, b, count) for each, a, b in pieces])


def holders(sets: Sets[Forest], field: int, held: Indices, ignoring: Ignoring) -> tuple[Indices, Indices, list[str]]:
    """For each level: how many of these sets have it, how many of their rows do, and its name."""
    pieces = _levels(sets, field, ignoring, held, sets.offsets[held])
    codes, first, last, names = next(pieces)
    totals = np.array(count_holders(codes, first, last, len(names)))
    for codes, first, last, _ in pieces:
        totals += count_holders(codes, first, last, len(names))
    return totals[0], totals[1], names


def _numbers(
    sets: Sets[Forest], column: Floats | Labels | Dated, starts: Indices
) -> Iterator[tuple[Floats, Indices, Indices]]:
    for values, first, last in sets.rows.pieces(column, np.arange(len(starts)), starts, sets.offsets[1:]):
        assert not isinstance(values, Labels)
        yield values, first, last


def _levels(
    sets: Sets[Forest], field: int, ignoring: Ignoring, chosen: Indices, starts: Indices
) -> Iterator[tuple[Indices, Indices, Indices, list[str]]]:
    """Pieces of codes, with their ranges and their names. The levels of a text are its words."""
    rows, column = sets.rows, sets.rows.columns[field]
    for labels, first, last in rows.pieces(column, chosen, starts, sets.offsets[chosen + 1]):
        assert isinstance(labels, Labels)
        if rows.node.fields[field].kind != "text":
            merge = partial(rows.levels(field, ignoring).of, labels.codes)
            codes = rows.remember(("levels by row", field, ignoring), merge) if labels is column else merge()
            yield codes, first, last, labels.values
            continue
        by_value, vocabulary = rows.words(field)
        split = partial(by_value.take, labels.codes)
        bags = rows.remember(("words by row", field), split) if labels is column else split()
        yield bags.words, bags.offsets[first], bags.offsets[last], vocabulary
