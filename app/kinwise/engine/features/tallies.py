"""Counts and moments of each set's rows, for profiles. They read ranges, and never list the rows of every set."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kinwise.engine.arrays import MOST_ROWS, Floats, Indices, offsets_of
from kinwise.engine.data.forest import Forest, Labels, Sets
from kinwise.engine.data.levels import Ignoring
from kinwise.engine.data.ranges import Dated
from kinwise.engine.kernels.summaries import count_holders, count_level, moments


def recent_starts(sets: Sets[Forest], days: float | None) -> Indices:
    """Where the rows of each set begin that are at most so many days old or, with None, tie for the latest."""
    low, high = sets.offsets[:-1].copy(), sets.offsets[1:].copy()
    limits = np.full(len(low), days or 0.0)
    if days is None:
        limits[low < high] = sets.rows.ages_at(high[low < high] - 1)
    while len(unsettled := np.flatnonzero(low < high)):
        middle = (low[unsettled] + high[unsettled]) // 2
        recent = sets.rows.ages_at(middle) <= limits[unsettled]
        high[unsettled[recent]], low[unsettled[~recent]] = middle[recent], middle[~recent] + 1
    return low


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


def share(sets: Sets[Forest], field: int, level: str, ignoring: Ignoring, starts: Indices) -> Floats:
    """The share of each set's rows, from these starts on, that have this level."""

    def code(names: list[str]) -> int:
        if ignoring != "nothing":
            return sets.rows.levels(field, ignoring).code(level)
        return names.index(level) if level in names else len(names)

    counts = [
        count_level(codes, first, last, code(names))
        for codes, first, last, names in _levels(sets, field, ignoring, np.arange(len(starts)), starts)
    ]
    return np.concatenate(counts) / np.maximum(sets.offsets[1:] - starts, 1)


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
