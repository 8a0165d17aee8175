"""Ways to split examples into a part to learn from and a part to score."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices
from kinwise.learn.protocol import Training

LARGE = 5000
_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """Positions among the examples."""

    train: Indices
    test: Indices


def stratified(training: Training, count: int, rng: np.random.Generator) -> Indices:
    """Each example's fold. Examples are dealt out in order of their target, so any class or range spreads evenly."""
    targets = training.targets
    strata: Floats | Indices = targets
    if not training.classes:
        # Numbers are dealt within bands, or every repeat would give the same folds.
        strata = np.argsort(np.argsort(targets, kind="stable")) // (4 * count)
    folds = np.empty(len(targets), np.int64)
    folds[np.lexsort((rng.permutation(len(targets)), strata))] = np.arange(len(targets)) % count
    return folds


def splits_of(folds: Indices) -> list[Split]:
    """Each fold against all the others. An example of fold −1 takes no part."""
    return [
        Split(np.flatnonzero((folds != fold) & (folds >= 0)), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[folds >= 0])
    ]


def by_time(times: Floats, edges: Floats) -> list[Split]:
    """The examples from each edge to the next, against all those before it. Equal times stay together."""
    starts = np.unique(edges)
    found = [
        Split(np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < stop)))
        for start, stop in zip(starts, np.append(starts[1:], np.inf), strict=True)
    ]
    return [split for split in found if len(split.train) and len(split.test)]


def time_edges(times: Floats, blocks: int) -> Floats:
    """The times that cut the examples into blocks of about equal size."""
    return np.sort(times)[np.arange(1, blocks) * len(times) // blocks]


def held_out(training: Training) -> tuple[str, list[Split]]:
    """The splits behind a model's own metrics, and their description."""
    large = len(training) > LARGE
    if training.times is not None:
        splits = by_time(training.times, time_edges(training.times, _FOLDS)[-1 if large else -3 :])
        if splits:
            share = sum(len(split.test) for split in splits) / len(training)
            parts = "" if len(splits) == 1 else f", in {len(splits)} parts,"
            return f"by time: the latest {share:.0%} of the rows{parts} predicted from earlier rows", splits
    splits = splits_of(stratified(training, min(_FOLDS, len(training)), training.rng("held out")))
    return ("a stratified fifth held out", splits[:1]) if large else (f"{len(splits)} stratified folds", splits)
