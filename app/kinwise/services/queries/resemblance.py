"""Why a neighbour is near: the parts of its distance, and the child rows that were paired."""

from collections import defaultdict
from typing import Any

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.data.shape import Path
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Measure
from kinwise.examples.fetch.nested import seen_rows
from kinwise.learn.explain.parts import distance_parts, matched_rows
from kinwise.learn.explain.values import attribute_at, feature_at
from kinwise.services.attributes import named, shown_values
from kinwise.services.queries.serving.batch import Batch
from kinwise_schemas.explanations import Match, Part


def parts_of(measure: Measure, query: Batch, neighbours: Batch, anchors: Side) -> list[list[Part]]:
    """Split each neighbour's distance into one part for each attribute, the largest first."""
    encoder = measure.encoder
    terms = distance_parts(measure, anchors, query.examples.side(encoder))
    groups = defaultdict(list)
    for k in range(encoder.width):
        groups[attribute_at(encoder, k)].append(k)
    found: list[list[Part]] = [[] for _ in neighbours.keys]
    for attribute, group in groups.items():
        (value,), theirs = (shown_values(encoder, group[0], each.examples) for each in (query, neighbours))
        if any(feature_at(encoder, k) != feature_at(encoder, group[0]) for k in group[1:]):
            # Many landmarks under one name have no one value.
            value, theirs = None, [None] * len(theirs)
        for parts, term, their in zip(found, terms[:, group].sum(axis=1), theirs, strict=True):
            parts.append(Part(**named(attribute), distance=term, value=value, neighbor_value=their))
    return [sorted(parts, key=lambda part: -part.distance) for parts in found]


def matches_of(measure: Measure, query: Batch, neighbours: Batch, anchor: Side) -> list[Match]:
    """Pair the rows of the query's sets with those of the neighbour at `anchor`, the heaviest pair first."""
    found = [
        Match(path=list(pairs.path), row=row, neighbor_row=their, distance=distance, weight=stake)
        for pairs in matched_rows(measure, anchor, query.examples.side(measure.encoder))
        for row, their, distance, stake in zip(
            _rows_at(query, pairs.path, pairs.others),
            _rows_at(neighbours, pairs.path, pairs.anchors),
            pairs.distances,
            pairs.stakes,
            strict=True,
        )
    ]
    return sorted(found, key=lambda match: -np.float32(match.weight))


def _rows_at(batch: Batch, path: Path, rows: Indices) -> list[dict[str, Any]]:
    """Return rows of one node of the batch's forest, as the tables have them."""
    reached = next(each for each in batch.reached.walk() if each.step.path == path)
    ranges = next(sets.rows.ranges for sets in batch.examples.forest.walk() if sets.rows.node.path == path)
    return seen_rows(reached, rows) if ranges is None else seen_rows(reached, *ranges.originals(rows))
