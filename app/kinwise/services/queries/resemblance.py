"""Why a neighbour is near: the parts of its distance, and the child rows that were paired."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.data.shape import Path, WeightRule
from kinwise.engine.measures.measure import Measure
from kinwise.examples.fetch.nested import seen_rows
from kinwise.learn.explain.parts import distance_parts, matched_rows
from kinwise.learn.explain.values import attribute_at, feature_at
from kinwise.services.attributes import named, shown_values
from kinwise.services.queries.views.view import Subjects, View
from kinwise_schemas.explanations import Match, Part


def parts_of(view: View, measure: Measure, query: Subjects, neighbours: Indices) -> list[list[Part]]:
    """For each neighbour, the largest first."""
    encoder, everyone = measure.encoder, view.neighbours()
    terms = distance_parts(measure, everyone.anchors[neighbours], query.examples.side(encoder))
    examples = everyone.subjects.examples.take(neighbours)
    groups = defaultdict(list)
    for k in range(encoder.width):
        groups[attribute_at(encoder, k)].append(k)
    found: list[list[Part]] = [[] for _ in neighbours]
    for attribute, group in groups.items():
        (value,), theirs = (shown_values(encoder, group[0], each) for each in (query.examples, examples))
        if any(feature_at(encoder, k) != feature_at(encoder, group[0]) for k in group[1:]):
            # Many landmarks under one name have no one value.
            value, theirs = None, [None] * len(theirs)
        for parts, term, their in zip(found, terms[:, group].sum(axis=1), theirs, strict=True):
            parts.append(Part(**named(attribute), distance=term, value=value, neighbor_value=their))
    return [sorted(parts, key=lambda part: -part.distance) for parts in found]


def matches_of(
    view: View, measure: Measure, rules: Sequence[WeightRule], query: Subjects, neighbours: Indices
) -> list[list[Match]]:
    """For each neighbour, the heaviest first."""
    everyone, matcher = view.neighbours(), view.model.matcher
    anchors = everyone.anchors[neighbours]
    if matcher is not None:
        measure = matcher.reweighted(matcher.encoder.weights(rules))
        anchors = everyone.subjects.examples.take(neighbours).side(matcher.encoder)

    def matches(n: int) -> list[Match]:
        found = [
            Match(path=list(pairs.path), row=row, neighbor_row=their, distance=distance, weight=stake)
            for pairs in matched_rows(measure, anchors[indices([n])], query.examples.side(measure.encoder))
            for row, their, distance, stake in zip(
                _rows_at(query, pairs.path, pairs.others),
                _rows_at(everyone.subjects, pairs.path, pairs.anchors),
                pairs.distances,
                pairs.stakes,
                strict=True,
            )
        ]
        return sorted(found, key=lambda match: -np.float32(match.weight))

    return list(map(matches, range(len(neighbours))))


def _rows_at(subjects: Subjects, path: Path, rows: Indices) -> list[dict[str, Any]]:
    """Rows of one node of the subjects' forest, as the tables have them."""
    reached = next(each for each in subjects.reached.walk() if each.step.path == path)
    ranges = next(sets.rows.ranges for sets in subjects.examples.forest.walk() if sets.rows.node.path == path)
    return seen_rows(reached, rows) if ranges is None else seen_rows(reached, *ranges.originals(rows))
