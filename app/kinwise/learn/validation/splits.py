"""Every way to split examples into a part to learn from and a part to score: folds, by time, and the inner split."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.deferred import Deferred
from kinwise.learn.protocol import Training

model_selection = Deferred("sklearn.model_selection")

# With more examples, one fifth of them gives precise enough metrics.
LARGE = 5000
_FOLDS = 5  # Each is a whole fit, and learns from four fifths of the examples.
_PRECISE = 20_000  # No more are held out, where a smaller part than a fifth has so many,
_PRECISE_RARE = 2000  # and so many outside the commonest class.
# With fewer examples, no part can be held out and still leave two to learn from.
_FEWEST = 4
# Examples that are learnt from for each one that is scored.
_RATIO = 3
# With fewer examples in either part of the inner split, a choice or a calibration is chance.
_FEWEST_INNER = 15
# Calibration would make up for a class that was never learnt, so at most this share of those scored may be of one.
_UNLEARNT = 0.05
# The splits by time that are tried: those at as many evenly spread examples.
_TRIED = 200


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
    kind = model_selection.StratifiedGroupKFold if by_class else model_selection.GroupKFold
    splitter = kind(count, shuffle=True, random_state=rng.integers(2**32))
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
            np.flatnonzero(times < start if ends is None else (times < start) & (ends <= start)),
            np.flatnonzero((times >= start) & (times < stop)),
        )
        for start, stop in zip(starts, np.append(starts[1:], np.inf), strict=True)
    ]
    usable = (split for split in found if len(split.train) and len(split.test))
    return [Split(split.train, split.test, fold) for fold, split in enumerate(usable)]


def time_edges(times: Floats, blocks: int) -> Floats:
    """The times that cut the examples into blocks of about equal size."""
    return np.sort(times)[np.arange(1, blocks) * len(times) // blocks]


def parts_of(training: Training) -> int:
    """The number of folds, of which a large table holds out one: five, or more if each still gives precise figures."""
    count = len(training) // _PRECISE
    if training.classes:
        count = min(count, int(len(training) - np.bincount(training.labels).max()) // _PRECISE_RARE)
    return _FOLDS if training.times is not None else max(count, _FOLDS)


def holds_out_little(training: Training) -> bool:
    """Whether a fold lacks so few of these examples that what is chosen on it will do for all."""
    return parts_of(training) > _FOLDS


def held_out(training: Training, originals: Indices) -> tuple[str, list[Split]]:
    """The splits behind a model's own metrics, and their description."""
    large = len(training) > LARGE
    if training.times is not None:
        splits = _latest(training, training.times, 1 if large else 3)
        if training.at_cutoffs:
            cutoffs = len(np.unique(training.times[np.concatenate([split.test for split in splits] or [indices([])])]))
            return f"by time: the last {cutoffs} cut-offs, each predicted from windows that were over before it", splits
        # Stratified folds are no way out where targets are inputs: the rows learnt from would hold those tested.
        if splits or training.ends is not None:
            share = sum(len(split.test) for split in splits) / len(training)
            parts = "" if len(splits) == 1 else f", in {len(splits)} parts,"
            past = "earlier rows" if training.ends is None else "rows whose target was known by then"
            return f"by time: the latest {share:.0%} of the rows{parts} predicted from {past}", splits
    firsts = np.flatnonzero(originals == np.arange(len(training)))
    if len(firsts) < _FEWEST:
        return "", []
    count = min(parts_of(training.take(firsts)), len(firsts))
    folds = stratified(training, count, training.rng("held out"), originals)
    splits = splits_of(np.minimum(folds, 1))[:1] if large else splits_of(folds)
    part = "fifth" if count == _FOLDS else f"{1 / count:.0%} of the rows"
    method = f"a stratified {part} held out" if large else f"{len(splits)} stratified folds"
    return method + (", with copies kept together" if len(firsts) < len(training) else ""), splits


def _latest(training: Training, times: Floats, fifths: int) -> list[Split]:
    """Splits that test the last fifths in time, less those whose past has one target and would judge a constant.

    If that leaves none, it is the later half of the time since there were two targets, or else the last time.
    """
    order = np.argsort(times, kind="stable")
    since = times[order][np.argmax(training.targets[order] != training.targets[order[0]]) :]
    for edges in (time_edges(times, _FOLDS)[-fifths:], time_edges(since, 2), since[-1:]):
        splits = [split for split in by_time(times, edges, training.ends) if np.ptp(training.targets[split.train])]
        if splits and len(training) >= _FEWEST:
            return splits
    return []


def inner_split(training: Training) -> Split | None:
    """The split on which timed examples make every choice: by time if it can be, else by root row.

    One customer is an example at many times, with nearly the same inputs and outcome, so leaving one out would reward
    remembering the customer. None for examples with no time, and where neither split can be made.
    """
    if training.times is None:
        return None

    def will_do(split: Split) -> bool:
        learnt, scored = training.targets[split.train], training.targets[split.test]
        varied = all(len(part) >= _FEWEST_INNER and np.ptp(part) for part in (learnt, scored))
        return varied and (not training.classes or np.isin(scored, learnt, invert=True).mean() <= _UNLEARNT)

    splits = _inner_by_time(training.times, training.ends)
    if training.at_cutoffs:
        splits = chain(splits, _inner_by_row(training.times, training.rng("inner rows")))
    return next(filter(will_do, splits), None)


def _inner_by_time(times: Floats, ends: Floats | None) -> Iterator[Split]:
    """The examples from a time on, against those whose target was known by then. The best proportions come first."""
    starts = np.unique(time_edges(times, _TRIED))
    earlier = np.searchsorted(np.sort(times), starts)
    known = earlier if ends is None else np.searchsorted(np.sort(ends), starts, "right")
    for position in np.argsort(-np.minimum(known, _RATIO * (len(times) - earlier)), kind="stable"):
        yield from by_time(times, starts[position : position + 1], ends)


def _inner_by_row(times: Floats, rng: np.random.Generator) -> list[Split]:
    """Some root rows against the others. None if each is one example, since leaving one out does that better."""
    # Examples are in order of key and then cut-off, so the next row begins where the times stop rising.
    rows = np.cumsum(np.diff(times, prepend=times[:1]) <= 0) - 1
    return splits_of(rng.permutation(rows[-1] + 1)[rows] % (_RATIO + 1)) if rows[-1] + 1 < len(times) else []
