"""Profiles: the few summaries that stand for a set where all attributes weigh the same.

There, each weak attribute blurs the strong ones. `candidates.py` lists many more, for a learner that chooses.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.data.forest import Forest, Sets
from kinwise.engine.data.levels import Ignoring, merged_levels, pairs_of, what_to_ignore
from kinwise.engine.features import tallies
from kinwise.engine.features.summaries import Own, Summary
from kinwise.engine.features.windows import LATEST, window_of

PROFILE_MOMENTS = ("mean", "min", "max", "spread")
_LEVELS = 12  # The levels of a column that have a share.
_WINDOW_DAYS = (1 / 24, 1, 7, 30, 90, 365, 1825)


def profile(forest: Forest, position: int, held: Indices, inner: Sequence[Own | Summary]) -> list[Summary]:
    """The profile of one set, given the sets that training examples hold and the features of its rows."""
    sets = forest.sets[position]
    found = [Summary(position, "count")]
    windows = _windows(sets, held)
    found += [Summary(position, "count", window=window) for window in windows if window != LATEST]
    for feature in inner:
        if isinstance(feature, Summary):
            found += [Summary(position, op, feature) for op in outer_ops(feature)]
            continue
        field = sets.rows.node.fields[feature.field]
        if field.kind in ("nominal", "boolean", "text"):
            levels, ignoring = frequent_levels(sets, feature.field, held)
            found += [Summary(position, "share", feature, level, None, ignoring) for level in levels[:_LEVELS]]
            continue
        found += [Summary(position, op, feature) for op in PROFILE_MOMENTS]
        for window in () if field.is_age else windows:
            found += [
                Summary(position, op, feature, window=window) for op in PROFILE_MOMENTS[: 1 if window == LATEST else 4]
            ]
    return found


def outer_ops(inner: Summary) -> Iterator[str]:
    """How to summarise a nested set's summary. Every way would quadruple a profile at each level, with noise."""
    if inner.op == "count":
        yield from ("mean", "min", "max", "sum")
    elif inner.op in ("min", "max", "sum"):
        yield from (inner.op, "mean")
    else:
        yield from ("mean", "max")


def _windows(sets: Sets[Forest], held: Indices) -> tuple[str, ...]:
    """`LATEST`, and the two longest windows that are well short of a usual history."""
    filled = held[sets.sizes[held] > 0]
    if sets.rows.ages is None or not len(filled):
        return ()
    if sets.sizes[filled].mean() < 4:
        return (LATEST,)
    history = np.median(sets.rows.ages_at(sets.offsets[filled]))
    return (LATEST, *[window_of(days) for days in _WINDOW_DAYS if days < 0.6 * history][-2:])


def frequent_levels(sets: Sets[Forest], field: int, held: Indices) -> tuple[list[str], Ignoring]:
    """The levels that at least 1 % of the sets have, those of most first; and how spellings are matched."""
    holders, uses, names = tallies.holders(sets, field, held, "nothing")
    ignoring: Ignoring = "nothing"
    if (column := sets.rows.node.fields[field]).kind != "text":
        counts = {names[code]: int(uses[code]) for code in np.flatnonzero(uses)}
        ignoring = what_to_ignore(counts, pairs_of(column))
        if len(merged := merged_levels(counts, ignoring)) < len(counts):
            holders, uses, _ = tallies.holders(sets, field, held, ignoring)
            levels = sets.rows.levels(field, ignoring)
            codes, names = [*map(levels.code, merged)], list(merged)
            holders, uses = holders[codes], uses[codes]
    total = sets.sizes[held].sum()
    common = holders >= max(min(2, len(held)), 0.01 * len(held))
    ranked = sorted(np.flatnonzero(common), key=lambda code: (-holders[code], -uses[code], names[code]))
    if len(ranked) == 2 and uses[ranked].sum() == total and column.kind != "text":
        # One share gives the other. The rarer level's also tells a set that has none of it from an empty one.
        ranked = ranked[1:]
    return [names[code] for code in ranked], ignoring
