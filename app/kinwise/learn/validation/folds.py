"""Ways to split examples into a part to learn from and a part to score."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.learn.protocol import Training

# With more examples, one fifth of them gives precise enough metrics.
LARGE = 5000
_FOLDS = 5  # Each is a whole fit, and learns from four fifths of the examples.
# With fewer examples, no part can be held out and still leave two to learn from.
_FEWEST = 4


class Targets(Protocol):
    """Each example's number or, if there are `classes`, its class's position."""

    @property
    def targets(self) -> Floats: ...

    @property
    def classes(self) -> int: ...


@dataclass(frozen=True)
class Split:
    """Positions among the examples."""

    train: Indices
    test: Indices
    fold: int = 0


def stratified(training: Targets, count: int, rng: np.random.Generator, originals: Indices | None = None) -> Indices:
    """Each example's fold. Examples are dealt out in order of their target, so any class or range spreads evenly.

    Copies go where their `originals` go.
    """
    dealt, places = np.unique(np.arange(len(training.targets)) if originals is None else originals, return_inverse=True)
    targets = training.targets[dealt]
    strata: Floats | Indices = targets
    if not training.classes:
        # Numbers are dealt within bands, or every repeat would give the same folds.
        strata = np.argsort(np.argsort(targets, kind="stable")) // (4 * count)
    folds = np.empty(len(targets), np.int64)
    folds[np.lexsort((rng.permutation(len(targets)), strata))] = np.arange(len(targets)) % count
    return folds[places]


def grouped(training: Targets, groups: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Each example's fold, with each group whole in one. Classes are spread too, unless the groups are very many."""
    by_class = training.classes and groups.max() < LARGE and np.bincount(indices(training.targets)).max() >= count
    splitter = (StratifiedGroupKFold if by_class else GroupKFold)(count, shuffle=True, random_state=rng.integers(2**32))
    folds = np.empty(len(groups), np.int64)
    for fold, (_, test) in enumerate(splitter.split(groups, training.targets, groups)):
        folds[test] = fold
    return folds


def splits_of(folds: Indices) -> list[Split]:
    """Each fold against all the others. An example of fold −1 takes no part."""
    return [
        Split(np.flatnonzero((folds != fold) & (folds >= 0)), np.flatnonzero(folds == fold), int(fold))
        for fold in np.unique(folds[folds >= 0])
    ]


def by_time(times: Floats, edges: Floats, ends: Floats | None = None) -> list[Split]:
    """The examples from each edge to the next, against all those before it. Equal times stay together.

    Where targets are known only at their `ends`, those are learnt from that were known when the test part begins.
    """
    starts = np.unique(edges)
    found = [
        Split(
            np.flatnonzero(times < start if ends is None else ends <= start),
            np.flatnonzero((times >= start) & (times < stop)),
        )
        for start, stop in zip(starts, np.append(starts[1:], np.inf), strict=True)
    ]
    usable = (split for split in found if len(split.train) and len(split.test))
    return [Split(split.train, split.test, fold) for fold, split in enumerate(usable)]


def time_edges(times: Floats, blocks: int) -> Floats:
    """The times that cut the examples into blocks of about equal size."""
    return np.sort(times)[np.arange(1, blocks) * len(times) // blocks]


def held_out(training: Training, originals: Indices) -> tuple[str, list[Split]]:
    """The splits behind a model's own metrics, and their description."""
    large = len(training) > LARGE
    if training.times is not None:
        splits = _latest(training, training.times, 1 if large else 3)
        if training.ends is not None:
            cutoffs = len(np.unique(training.times[np.concatenate([split.test for split in splits] or [indices([])])]))
            return f"by time: the last {cutoffs} cut-offs, each predicted from windows that were over before it", splits
        if splits:
            share = sum(len(split.test) for split in splits) / len(training)
            parts = "" if len(splits) == 1 else f", in {len(splits)} parts,"
            return f"by time: the latest {share:.0%} of the rows{parts} predicted from earlier rows", splits
    distinct = len(np.unique(originals))
    if distinct < _FEWEST:
        return "", []
    splits = splits_of(stratified(training, min(_FOLDS, distinct), training.rng("held out"), originals))
    method = "a stratified fifth held out" if large else f"{len(splits)} stratified folds"
    return method + (", with copies kept together" if distinct < len(training) else ""), splits[: 1 if large else None]


def _latest(training: Training, times: Floats, fifths: int) -> list[Split]:
    """The last fifths in time. One whose past has a single target would judge a constant, and not the model.

    If that leaves none, it is the later half of the time since there were two targets, or else the last time.
    """
    order = np.argsort(times, kind="stable")
    since = times[order][np.argmax(training.targets[order] != training.targets[order[0]]) :]
    for edges in (time_edges(times, _FOLDS)[-fifths:], time_edges(since, 2), since[-1:]):
        splits = [split for split in by_time(times, edges, training.ends) if np.ptp(training.targets[split.train])]
        if splits and len(training) >= _FEWEST:
            return splits
    return []
