"""The split on which a question about the future makes every choice, and is calibrated.

One root row is an example at many cut-offs, with nearly the same inputs and overlapping windows. Leaving one out, or
folds at random, would reward remembering the row.
"""

from collections.abc import Iterator

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.learn.folds import Split, by_time
from kinwise.learn.protocol import Training

# Examples that are learnt from for each one that is scored, and the fewest in either part.
_RATIO, _FEWEST = 3, 10


def inner_split(training: Training) -> Split | None:
    """By time if it can be, else by root row. None for other questions, and where neither can be made."""
    if training.times is None or training.ends is None:
        return None

    def will_do(part: Indices) -> bool:
        return len(part) >= _FEWEST and bool(np.ptp(training.targets[part]))

    for splits in (_by_cutoff(training.times, training.ends), _by_row(training.times, training.rng("inner rows"))):
        for split in splits:
            if will_do(split.train) and will_do(split.test):
                return split
    return None


def _by_cutoff(times: Floats, ends: Floats) -> Iterator[Split]:
    """The examples from a cut-off on, against those whose window was over by then. The best proportions come first."""
    starts = np.unique(times)
    known, later = np.searchsorted(np.sort(ends), starts, "right"), len(times) - np.searchsorted(np.sort(times), starts)
    for position in np.argsort(-np.minimum(known, _RATIO * later), kind="stable"):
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
    assert training.times is not None
    assert training.ends is not None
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
