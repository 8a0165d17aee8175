"""One example's distances to a few others, taken apart: by attribute, and into the child rows that were paired."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.engine.data.shape import Path
from kinwise.engine.features.encoder import Recipe, learn_encoder, matching_work
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Dissimilarity, Measure, Weighted
from kinwise.engine.measures.pairs import attribute_distances, walk_pairs
from kinwise.engine.measures.trees import Likeness
from kinwise.learn.protocol import Params, Training

MATCHES = 20  # The pairs of rows that a reply shows for one set: few enough to read.
MATCHER_SAMPLE = 500  # The examples that the matcher's scales are learnt on. It decides no prediction.
# The most work for pairing the rows of two examples.
_PAIRING_BUDGET = 1e8


@dataclass(frozen=True)
class Matches:
    """Pairs of rows of one node, by their positions in the two forests. `stakes` are their weights in the distance."""

    path: Path
    anchors: Indices
    others: Indices
    distances: Floats
    stakes: Floats


def learn_matcher(measure: Measure, training: Training, params: Params) -> Weighted | None:
    """A measure that pairs child rows, for a model whose own only summarises them."""
    if measure.encoder.sets or not training.forest.sets:
        return None
    rows, size = sample(training.rows, MATCHER_SAMPLE, training.rng("matcher")), params.max_set_size
    while size > 1 and matching_work(training.forest, rows, size) > _PAIRING_BUDGET:
        size //= 2
    encoder = learn_encoder(training.forest, rows, Recipe("chamfer", max_set_size=size, seed=training.seed))
    return Weighted(encoder, encoder.weights(training.rules))


def distance_parts(measure: Measure, anchors: Side, other: Side) -> Floats:
    """The (anchors, root attributes) terms that add up to each anchor's distance to the one other."""
    if isinstance(measure, Dissimilarity):
        return measure.similarity.shares - measure.similarity.parts(anchors, other)[:, :, 0].T
    encoder, weights = measure.encoder, np.atleast_2d(measure.weights)
    parts = attribute_distances(encoder, anchors, other[np.zeros(len(anchors), np.int64)], weights)
    terms = parts.astype(np.float64) * weights[anchors.owner_rows(), encoder.span] / max(encoder.width, 1)
    return (1 - measure.share) * terms + measure.tree_parts(anchors, other) if isinstance(measure, Likeness) else terms


def matched_rows(measure: Measure, anchor: Side, other: Side) -> Iterator[Matches]:
    """For each set below two examples, its pairs of rows that weigh most and, of equals, are closest."""
    weights = np.atleast_2d(measure.weights)
    pieces = defaultdict(list)
    for pairs in walk_pairs(measure.encoder, anchor, other, weights):
        node, a, b = pairs.encoder, pairs.anchors, pairs.others
        distances = pairs.parts @ weights[anchor.owner_rows()[0], node.span] / max(node.width, 1)
        pieces[node].append((a.rows.origin[a.chosen], b.rows.origin[b.chosen], distances, pairs.stake))
    for node in measure.encoder.walk():
        if node is not measure.encoder and node in pieces:
            ours, theirs, gaps, stakes = map(np.concatenate, zip(*pieces[node], strict=True))
            # Two rows that chose each other are one pair.
            _, first, pair = np.unique(ours * (theirs.max() + 1) + theirs, return_index=True, return_inverse=True)
            totals = np.bincount(pair, stakes).astype(np.float64)
            top = np.lexsort((gaps[first], -totals.astype(np.float32)))[:MATCHES]
            kept = first[top]
            yield Matches(node.node.path, ours[kept], theirs[kept], gaps[kept].astype(np.float64), totals[top])
