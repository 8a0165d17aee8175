"""Why a neighbour is near: the parts of its distance, and the child rows that were paired."""

from collections import defaultdict

import numpy as np

from kinwise.engine.features.scores import Score, Taste
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.landmarks import Nearest
from kinwise.engine.measures.measure import Measure
from kinwise.learn.explain.parts import distance_parts, matched_rows
from kinwise.learn.explain.values import attribute_at, feature_at
from kinwise.services.attributes import named_at, shown_values
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.shared_tastes import shared_taste
from kinwise_schemas.explanations import Match, Part


def parts_of(served: ServedModel, measure: Measure, query: Batch, neighbours: Batch, anchors: Side) -> list[list[Part]]:
    """Split each neighbour's distance into one part for each attribute, the largest first."""
    encoder = measure.encoder
    terms = distance_parts(measure, anchors, query.examples.side(encoder))
    groups = defaultdict(list)
    for k in range(encoder.width):
        groups[attribute_at(encoder, k)].append(k)
    found: list[list[Part]] = [[] for _ in neighbours.keys]
    for group in groups.values():
        identity = named_at(served.model.labels, encoder, group[0])
        (value,), theirs = (shown_values(encoder, group[0], each.examples) for each in (query, neighbours))
        if isinstance(feature := feature_at(encoder, group[0]), Score) and isinstance(feature.scorer, Taste):
            value, told = shared_taste(served, feature.scorer, query, neighbours)
            theirs = [*told]
        elif isinstance(feature, Nearest | Score):
            # Their numbers mean nothing outside the model.
            value, theirs = None, [None] * len(theirs)
        for parts, term, their in zip(found, terms[:, group].sum(axis=1), theirs, strict=True):
            parts.append(Part(**identity, distance=term, value=value, neighbor_value=their))
    return [sorted(parts, key=lambda part: -part.distance) for parts in found]


def matches_of(measure: Measure, query: Batch, neighbours: Batch, anchor: Side) -> list[Match]:
    """Pair the rows of the query's sets with those of the neighbour at `anchor`, the heaviest pair first."""
    found = [
        Match(path=list(pairs.path), row=row, neighbor_row=their, distance=distance, weight=stake)
        for pairs in matched_rows(measure, anchor, query.examples.side(measure.encoder))
        for row, their, distance, stake in zip(
            query.rows_at(pairs.path, pairs.others),
            neighbours.rows_at(pairs.path, pairs.anchors),
            pairs.distances,
            pairs.stakes,
            strict=True,
        )
    ]
    return sorted(found, key=lambda match: -np.float32(match.weight))
