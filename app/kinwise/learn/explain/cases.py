"""The training examples as a model's measure reads them: its precedents, and the yardstick of novelty."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, Measure, nearest
from kinwise.learn.knn import Neighbours
from kinwise.learn.protocol import Scorer, Training

PRECEDENTS = 3  # The nearest training examples that an explanation shows: few enough to read.
EVIDENCE = 25  # The nearest that it sums up: enough for a share to within about ten points.
_HELD = 2**23  # The distances that are held at once.
_BUDGET = 5e9  # Attribute comparisons for finding the nearest neighbours of the sample that novelty is ranked in.
_FEWEST = 50  # That sample's least size, so that novelty has steps of at most 2 %.
_MOST = 1000  # Its greatest size, since finer steps than 0.1 % tell nothing more.


@dataclass(frozen=True)
class Cases:
    """The encoded training `rows`. `owners` pick their weights, and `gaps` are a sample's nearest distances, sorted."""

    rows: Rows
    owners: Indices | None
    gaps: Singles

    def distances(self, measure: Measure, examples: Examples, own: Indices) -> Iterator[Floats]:
        """For each example, the distance from each training example to it, and ∞ from itself."""
        anchors, side = Side.of(self.rows, self.owners), examples.side(measure.encoder)
        for block in blocks(len(side), _HELD // len(anchors)):
            for column, position in zip(measure.between(anchors, side[block]).T, own[block].tolist(), strict=True):
                found = column.astype(np.float64)
                found[position : position + 1] = np.inf
                yield found

    def novelty(self, distances: Floats) -> float:
        """The share of training examples that are closer to their nearest neighbour."""
        return float(np.searchsorted(self.gaps, distances.min()) / len(self.gaps))


def closest(distances: Floats, count: int) -> Indices:
    """The positions of at most `count` finite distances: the least first, and the earlier of equals."""
    limit = np.partition(distances, min(count, len(distances)) - 1)[:count].max()
    among = np.flatnonzero((distances <= limit) & np.isfinite(distances))
    return among[np.argsort(distances[among], kind="stable")[:count]]


def learn_cases(scorer: Scorer, training: Training) -> Cases:
    measure = scorer.measure
    rows = training.examples().encoded(measure.encoder)
    if not (rows.sets or rows.texts):
        # What is shared is stored once.
        rows = next((held for _, held in scorer.exemplars if held is not None and _same_flat(held, rows)), rows)
    elif isinstance(scorer, Neighbours) and scorer.places is None:
        rows = scorer.rows
    anchors = measure.anchor(rows)
    count = int(np.clip(_BUDGET / (len(rows) * sum(training.pair_work([measure.encoder]))), _FEWEST, _MOST))
    some = sample(np.arange(len(rows)), count, training.rng("novelty"))
    _, gaps = nearest(measure.between, anchors, Side(rows, some), 1, some)
    return Cases(rows, anchors.owners, np.sort(gaps[:, 0]))


def _same_flat(held: Rows, rows: Rows) -> bool:
    return not (held.sets or held.texts) and np.array_equal(held.values, rows.values)
