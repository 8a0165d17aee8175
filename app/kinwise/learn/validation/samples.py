"""Samples of training examples, drawn with regard to their targets or times."""

import numpy as np

from kinwise.engine.arrays import Indices, sample
from kinwise.learn.protocol import Training
from kinwise.learn.validation.splits import Split


def stratified_sample(training: Training, count: int, purpose: str) -> Indices:
    """At most `count` positions, in order of target, with each class or range in proportion."""
    order = np.lexsort((training.rng(purpose).permutation(len(training)), training.targets))
    count = min(count, len(order))
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]


def balanced(training: Training, positions: Indices, size: int, rng: np.random.Generator) -> Indices:
    """At most `size` of the positions, in order, with the classes as equal as their numbers allow."""
    if not training.classes:
        return sample(positions, size, rng)
    shuffled = rng.permutation(positions)
    labels, turns = training.labels[shuffled], np.empty(len(positions), np.int64)
    for label, count in enumerate(np.bincount(labels)):
        turns[labels == label] = np.arange(count)
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:size]])


def sampled_split(split: Split, size: int, rng: np.random.Generator) -> tuple[Indices, Split]:
    """At most `size` examples of each part, and the split by positions among those."""
    train, test = sample(split.train, size, rng), sample(split.test, size, rng)
    some = np.union1d(train, test)
    return some, Split(np.searchsorted(some, train), np.searchsorted(some, test))
