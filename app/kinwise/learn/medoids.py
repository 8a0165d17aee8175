"""A short list of real examples that stand for all the others."""

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, indices, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.measures.measure import Measure, nearest
from kinwise.learn.protocol import Prototypes, Training

_SHORT_LIST = 12  # About this many prototypes in all: few enough to read.
_SAMPLE = 800  # Medoids are sought among this many of a class, since all their distances are held.


def medoids(distances: Singles, count: int) -> Indices:
    """At most `count` rows of a square matrix that leave each column near one of them.

    They are added greedily, then each moves to the middle of its members until none moves.
    """
    chosen = [int(distances.sum(axis=1).argmin())]
    gaps = distances[chosen[0]]
    while len(chosen) < count:
        gains = np.maximum(gaps - distances, 0).sum(axis=1)
        if gains.max() <= 0:
            break
        chosen.append(int(gains.argmax()))
        gaps = np.minimum(gaps, distances[chosen[-1]])
    for _ in range(10):
        regions = distances[chosen].argmin(axis=0)
        regions[chosen] = np.arange(len(chosen))
        members = [np.flatnonzero(regions == region) for region in range(len(chosen))]
        moved = [int(rows[distances[np.ix_(rows, rows)].sum(axis=1).argmin()]) for rows in members]
        if moved == chosen:
            break
        chosen = moved
    return np.sort(chosen)


def gather_around(measure: Measure, rows: Rows, positions: Indices) -> Indices:
    """For each row, which of the rows at `positions` is nearest. Each of those is its own."""
    side = measure.anchor(rows)
    regions = np.ascontiguousarray(nearest(measure.between, side[positions], side, 1)[0][:, 0])
    regions[positions] = np.arange(len(positions))
    return regions


def region_labels(training: Training, regions: Indices, count: int) -> Floats:
    """Each region's most frequent class, or its mean target."""
    sums = np.zeros((count, training.classes or 1))
    np.add.at(sums, regions, training.outputs())
    if training.classes:
        return sums.argmax(axis=1).astype(np.float64)
    return sums[:, 0] / np.bincount(regions, minlength=count)


def short_list(measure: Measure, training: Training) -> Prototypes:
    """About a dozen medoids. Each class has its own, in proportion to the square root of its size."""
    rows = training.examples().encoded(measure.encoder)
    side, rng = measure.anchor(rows), training.rng("short list")
    groups = [np.flatnonzero(training.targets == c) for c in range(training.classes)] or [np.arange(len(training))]
    roots = np.sqrt([len(group) for group in groups])
    chosen: list[int] = []
    for group, share in zip(groups, roots / roots.sum(), strict=True):
        some = sample(group, _SAMPLE, rng)
        count = max(1, min(round(_SHORT_LIST * share), len(group) // 5))
        chosen.extend(some[medoids(measure.between(side[some], side[some]), count)] if len(group) else ())
    positions = np.sort(indices(chosen))
    regions = gather_around(measure, rows, positions)
    labels = training.targets[positions] if training.classes else region_labels(training, regions, len(positions))
    return Prototypes(positions, rows.take(positions), labels, regions, np.atleast_2d(measure.weights))
