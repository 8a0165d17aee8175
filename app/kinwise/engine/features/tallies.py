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


def slopes(sets: Sets[Forest], column: Floats | Labels | Dated, starts: Indices) -> Floats:
    """The least-squares slope of a stored column over time, per day. NaN where all its values are of one time."""
    assert not isinstance(column, Labels)
    if (ages := sets.rows.ages) is None:
        return np.full(len(starts), np.nan)
    values = np.asarray(column.values if isinstance(column, Dated) else column, np.float64)
    days = np.where(np.isnan(values), np.nan, ages.values / (ages.day or 1) if isinstance(ages, Dated) else -ages)
    with np.errstate(all="ignore"):
        x, t, both = (
            moments_of(sets, replace(column, values=each) if isinstance(column, Dated) else each, starts)
            for each in (values, days, values * days)
        )
        found = (both[0] - x[0] * t[0]) / t[3] ** 2
    # What is left of a constant's slope, or of one within a minute, is rounding.
    return np.where((t[3] > 1e-3) & np.isfinite(found), found * (x[3] > 0), np.nan)


def negatives(sets: Sets[Forest], field: int) -> Indices:
    """How many of each set's values are below zero."""

    def count() -> Iterator[Indices]:
        for values, starts, stops in _numbers(sets, sets.rows.columns[field], sets.offsets[:-1]):
            before = offsets_of(values < 0)
            yield before[stops] - before[starts]

    return sets.rows.remember(("negatives", field), lambda: np.concatenate(list(count())))


def occurrences(sets: Sets[Forest], field: int, level: str | None, ignoring: Ignoring, starts: Indices) -> Floats:
    """How many of each set's rows, from these starts on, have this level; with None, how many have none."""

    counts = [
        count_level(codes, first, last, -1 if level is None else _code(sets.rows, field, level, ignoring, names))
        for codes, first, last, names in _levels(sets, field, ignoring, np.arange(len(starts)), starts)
    ]
    return np.concatenate(counts)


def days_since(sets: Sets[Forest], field: int, level: str | None, ignoring: Ignoring) -> Floats:
    """The age of each set's latest row that has this level or, with None, is below zero; else NaN."""
    back, starts = [], sets.offsets[:-1]
    if level is None:
        pieces = ((values < 0, a, b) for values, a, b in _numbers(sets, sets.rows.columns[field], starts))
    else:
        labels = _levels(sets, field, ignoring, np.arange(len(starts)), starts)
        pieces = ((codes == _code(sets.rows, field, level, ignoring, names), a, b) for codes, a, b, names in labels)
    for flags, first, last in pieces:
        having = np.append(-1, np.flatnonzero(flags))
        latest = having[having.searchsorted(last) - 1]
        back.append(np.where(latest >= first, last - latest, 0))
    steps, ages = np.concatenate(back), np.full(len(sets.sizes), np.nan)
    if sets.rows.ages is not None:
        ages[steps > 0] = sets.rows.ages_at((sets.offsets[1:] - steps)[steps > 0])
    return ages


def _code(rows: Forest, field: int, level: str, ignoring: Ignoring, names: list[str]) -> int:
    if ignoring != "nothing":
        return rows.levels(field, ignoring).code(level)
    return names.index(level) if level in names else len(names)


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
