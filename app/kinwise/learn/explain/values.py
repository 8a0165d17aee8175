"""The values of attributes as the tables had them, before any scaling."""

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.data.forest import Forest, Labels
from kinwise.engine.data.shape import Attribute, Field, Node
from kinwise.engine.features.derived import Indicator
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Feature, Own, Summary, describe, values_of

# None is missing.
Raw = float | str | None


def feature_at(encoder: Encoder, k: int) -> Feature | None:
    """What the root's attribute k reads; None for a matched set.

    A level's indicator, and the score of one of the root's columns, are shown as that column.
    """
    flat = len(encoder.features)
    if k < flat:
        feature = encoder.features[k]
        if isinstance(feature, Score) and (field := feature.scorer.bag.own_field) is not None:
            return Own(field)
        return Own(feature.field) if isinstance(feature, Indicator) else feature
    return Own(encoder.texts[k - flat]) if k - flat < len(encoder.texts) else None


def attribute_at(encoder: Encoder, k: int) -> Attribute:
    """The name that goes with `feature_at`."""
    feature = feature_at(encoder, k)
    return describe(encoder.node, feature) if isinstance(feature, Own) else encoder.attributes[k]


def raw_values(forest: Forest, feature: Feature | None, rows: Indices) -> list[Raw]:
    if feature is None:
        return [None] * len(rows)
    if isinstance(feature, Own) and isinstance(labels := forest.gather(forest.columns[feature.field], rows), Labels):
        return [None if code < 0 else labels.values[code] for code in labels.codes.tolist()]
    return [value if np.isfinite(value) else None for value in values_of(forest, feature, rows).tolist()]


def decoded(scale: NumberScale | LevelScale, encoded: np.float32) -> Raw:
    """A training example's value from its encoded one, which keeps about six digits."""
    if isinstance(scale, LevelScale):
        return scale.levels[int(encoded)] if 0 <= encoded < len(scale.levels) else None
    value, size = float(scale.decode(np.array([encoded]))[0]), scale.high / 2 - scale.low / 2
    return round(value, 5 - int(np.log10(size or 1))) + 0.0 if np.isfinite(value) else None


def source_field(node: Node, feature: Feature | None) -> Field | None:
    """The field in whose units a feature is: the minimum of times is a time, but their deviation is not."""
    if isinstance(feature, Own):
        return node.fields[feature.field]
    if isinstance(feature, Summary) and feature.op in ("min", "max", "mean"):
        field = source_field(node.sets[feature.set], feature.of)
        return None if field and field.kind == "ordinal" and feature.op == "mean" else field
    return None
