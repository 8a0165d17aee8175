"""The split on which timed examples make every choice, and are calibrated.

A model of timed examples predicts later ones. One customer is also an example at many times, with nearly the same
inputs and often the same outcome. Leaving one out, or folds at random, would reward remembering the customer.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.learn.protocol import Training
from kinwise.learn.validation.folds import Split, by_time, time_edges

# Examples that are learnt from for each one that is scored.
_RATIO = 3
# With fewer examples in either part, a choice or a calibration is chance.
_FEWEST = 10
# Calibration would make up for a class that was never learnt, so at most this share of those scored may be of one.
_UNLEARNT = 0.05
# The splits by time that are tried: those at as many evenly spread examples.
_TRIED = 200


def inner_split(training: Training) -> Split | None:
    """By time if it can be, else by root row. None for examples with no time, and where neither can be made."""
    if training.times is None:
        return None

    def will_do(split: Split) -> bool:
        learnt, scored = training.targets[split.train], training.targets[split.test]
        varied = all(len(part) >= _FEWEST and np.ptp(part) for part in (learnt, scored))
        return varied and (not training.classes or np.isin(scored, learnt, invert=True).mean() <= _UNLEARNT)

    splits = _by_time(training.times, training.ends)
    if training.ends is not None:
        splits = chain(splits, _by_row(training.times, training.rng("inner rows")))
    return next(filter(will_do, splits), None)


def _by_time(times: Floats, ends: Floats | None) -> Iterator[Split]:
    """The examples from a time on, against those whose target was known by then. The best proportions come first."""
    starts = np.unique(time_edges(times, _TRIED))
    earlier = np.searchsorted(np.sort(times), starts)
    known = earlier if ends is None else np.searchsorted(np.sort(ends), starts, "right")
    for position in np.argsort(-np.minimum(known, _RATIO * (len(times) - earlier)), kind="stable"):
        yield from by_time(times, starts[position : position + 1], ends)


def _by_row(times: Floats, rng: np.random.Generator) -> Iterator[Split]:
    """Some root rows against the others. If each is one example, leaving one out does that better."""
    # Examples are in order of key and then cut-off, so a row's own are within one run of rising times.
    runs = np.cumsum(np.diff(times, prepend=times[:1]) <= 0) - 1
    if runs[-1] + 1 < len(times):
        folds = rng.permutation(runs[-1] + 1)[runs] % (_RATIO + 1)
        for fold in range(_RATIO + 1):
            yield Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))


def apart(training: Training, positions: Indices) -> Indices:
    """Those at the latest of their cut-offs, and at earlier ones so far apart that no windows overlap."""
    if training.times is None or training.ends is None:
        return positions
    times, kept = training.times[positions], [np.inf]
    starts, first = np.unique(times, return_index=True)
    for start, end in zip(starts[::-1], training.ends[positions[first]][::-1], strict=True):
        if end <= kept[-1]:
            kept.append(start)
    return positions[np.isin(times, kept)]


def balanced(training: Training, positions: Indices, size: int, rng: np.random.Generator) -> Indices:
    """At most `size` of the positions, in order, with the classes as equal as their numbers allow."""
    if not training.classes:
        return sample(positions, size, rng)
    shuffled = rng.permutation(positions)
    labels, turns = training.labels[shuffled], np.empty(len(positions), np.int64)
    for label, count in enumerate(np.bincount(labels)):
        turns[labels == label] = np.arange(count)
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:size]])


def sampled(split: Split, size: int, rng: np.random.Generator) -> tuple[Indices, Split]:
    """At most `size` examples of each part, and the split by positions among those."""
    train, test = sample(split.train, size, rng), sample(split.test, size, rng)
    some = np.union1d(train, test)
    return some, Split(np.searchsorted(some, train), np.searchsorted(some, test))
