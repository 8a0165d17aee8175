"""How far each example lies from all others, and in which attributes.

    score = log₂(1 + remoteness²) + log₂(1 + excess)

The remoteness is the mean distance to its nearest examples, over the mean of that for all. A distance counts each
attribute only up to a limit, so it misses one absurd value among ordinary ones. The excess does not: it is how far
the example's wildest number lies beyond the range of nearly all, in widths of that range.
"""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, sample
from kinwise.engine.data.shape import Node
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import NumberScale
from kinwise.engine.features.summaries import Feature, Own, Summary, values_of
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, Measure, nearest
from kinwise.engine.measures.pairs import attribute_distances

NEIGHBOURS = 8  # Enough that a twin, or a few, hide no outlier.
_TAIL = 0.02  # The range of nearly all leaves out this share at each end, and at least two values.
_USUAL = 256  # The examples that show how much each attribute usually adds to a distance.


@dataclass(frozen=True)
class Range:
    """Where nearly all of a feature's values lie."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> "Range":
        present = np.sort(values[np.isfinite(values)])
        tail = min(max(int(_TAIL * len(present)), 2), len(present) // 4)
        return cls(float(present[tail]), float(present[-tail - 1])) if len(present) else cls(0, 0)

    def wildness(self, values: Floats) -> Floats:
        """log₂(1 + excess). It is 0 for a missing value, and where nearly all values are one.

        >>> Range(10, 20).wildness(np.array([15, 30, -20, np.nan])).round(9).tolist()
        [0.0, 1.0, 2.0, 0.0]
        """
        if self.low == self.high:
            return np.zeros(len(values))
        # Halves, because the difference of two finite numbers can overflow.
        beyond, width = np.maximum(values / 2 - self.high / 2, self.low / 2 - values / 2), self.high / 2 - self.low / 2
        return np.log2(np.where(np.isfinite(beyond) & (beyond > 0), beyond, 0) + width) - np.log2(width)


@dataclass(frozen=True)
class Isolation:
    """Each example's `neighbours`, its `remoteness` and its `score`; the `ranges` of the numbers."""

    neighbours: Indices
    remoteness: Floats
    score: Floats
    ranges: dict[Feature, Range]

    @property
    def novelty(self) -> Floats:
        """The share of the other examples that have a lower score."""
        return np.searchsorted(np.sort(self.score), self.score) / max(len(self.score) - 1, 1)

    def surplus(self, measure: Measure, anchors: Side, positions: Indices) -> Floats:
        """The (positions, attributes) terms of their distances less the usual ones, on the scale of scores."""
        usual = sample(np.arange(len(anchors)), _USUAL, np.random.default_rng(0))
        baseline = self._terms(measure, anchors, usual).mean(axis=0)
        terms, remoteness = self._terms(measure, anchors, positions), self.remoteness[positions, None]
        return (terms - baseline) / np.maximum(terms.sum(axis=1, keepdims=True), 1e-30) * np.log2(1 + remoteness**2)

    def _terms(self, measure: Measure, anchors: Side, positions: Indices) -> Floats:
        encoder, weights = measure.encoder, np.atleast_2d(measure.weights)
        terms = np.zeros((len(positions), encoder.width))
        for neighbours in self.neighbours[positions].T:
            theirs = anchors[neighbours]
            parts = attribute_distances(encoder, theirs, Side(anchors.rows, positions), weights)
            terms += parts * weights[theirs.owner_rows(), encoder.span]
        return terms


def isolate(measure: Measure, examples: Examples, anchors: Side, compared: int) -> Isolation:
    """Measure the examples, which are the `anchors`, against at most `compared` of themselves."""
    count = len(examples)
    some = sample(np.arange(count), compared, np.random.default_rng(0))
    own = np.full(count, -1)
    own[some] = np.arange(len(some))
    # In a small table, the farther half would be no neighbours.
    if k := min(NEIGHBOURS, len(some) // 2):
        found, gaps = nearest(measure.between, anchors[some], Side.of(anchors.rows), k, own)
        distance = np.nan_to_num(gaps).astype(np.float64).mean(axis=1)
    else:
        found, distance = np.zeros((count, 0), np.int64), np.zeros(count)
    ranges, wildest = {}, np.zeros(count)
    for feature in _numbers(measure.encoder, np.atleast_2d(measure.weights)[:, measure.encoder.span].max(axis=0) > 0):
        values = values_of(examples.forest, feature, examples.rows)
        ranges[feature] = Range.of(values)
        wildest = np.maximum(wildest, ranges[feature].wildness(values))
    remoteness = distance / (distance.sum() / max(count, 1) or 1)
    return Isolation(some[found], remoteness, np.log2(1 + remoteness**2) + wildest, ranges)


def _numbers(encoder: Encoder, weighted: Flags) -> list[Feature]:
    """The columns and summaries that the measure weighs; and the numbers of the row and its own sets, in any case.

    Sets of other root rows are left out, or one wild row would make outliers of all that are linked to it.
    """
    root = encoder.node
    found: list[Feature] = [
        feature
        for feature, scale, counts in zip(encoder.features, encoder.scales, weighted, strict=False)
        if counts and isinstance(scale, NumberScale) and isinstance(feature, Own | Summary)
    ]
    found += _own_numbers(root, ("numeric", "datetime"))
    for position, child in enumerate(root.sets):
        if len(child.path) == 1:
            found += [Summary(position, op, own) for own in _own_numbers(child, ("numeric",)) for op in ("max", "min")]
            found.append(Summary(position, "count"))
    return [
        each
        for each in dict.fromkeys(found)
        if not (isinstance(each, Summary) and root.sets[each.set].table == root.table)
    ]


def _own_numbers(node: Node, kinds: tuple[str, ...]) -> list[Own]:
    return [Own(n) for n, field in enumerate(node.fields) if field.kind in kinds and field.path == node.path]
