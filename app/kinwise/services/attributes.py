"""Attributes as replies give them."""

from datetime import datetime, timedelta
from typing import Any

from kinwise.engine.data.shape import Attribute, Field
from kinwise.engine.features.derived import Indicator
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Own
from kinwise.engine.measures.measure import Examples
from kinwise.learn.explain.values import Raw, attribute_at, feature_at, raw_values, source_field
from kinwise.model.wording.labels import Label, Labels
from kinwise.model.wording.names import capitalised
from kinwise.tables.values import json_value
from kinwise_schemas.models import Input

# An input lists its levels for a form to offer, and no form can offer more.
_MOST_LEVELS = 200
# A forest holds times as days since this one.
_EPOCH = datetime(1970, 1, 1)


def named(attribute: Attribute, label: Label) -> dict[str, Any]:
    """Return the fields that name an attribute in a reply, for programs and for people."""
    return located(attribute) | {"name": capitalised(str(label)), "unit": label.unit}


def located(attribute: Attribute) -> dict[str, Any]:
    """Return those for programs."""
    return {
        "attribute": attribute.name,
        "path": list(attribute.path),
        "column": attribute.column,
        "summary": attribute.summary,
        "level": attribute.level,
        "window": attribute.window,
    }


def named_at(labels: Labels, encoder: Encoder, k: int) -> dict[str, Any]:
    """Name attribute k of any node's encoder."""
    attribute, feature = attribute_at(encoder, k), feature_at(encoder, k)
    if feature is None or encoder.node.path:
        return named(attribute, labels.of_column(attribute.path, attribute.column))
    return named(attribute, labels.of(feature))


def shown_value(field: Field | None, value: Raw) -> Raw:
    """Return a value from a forest as people know it: an ordinal's level, or a time that is not an age."""
    if field is None or not isinstance(value, float):
        return value
    if field.kind == "ordinal":
        return field.levels[int(value)]
    if field.kind == "datetime" and not field.is_age:
        # Rounding can carry the last moment of 9999, which often stands for "never", past the last date there is.
        since_epoch = min(timedelta(seconds=round(value * 86_400, 3)), datetime.max - _EPOCH)
        return json_value(_EPOCH + since_epoch)
    return value


def value_field(encoder: Encoder, k: int) -> Field | None:
    return source_field(encoder.node, feature_at(encoder, k))


def shown_values(encoder: Encoder, k: int, examples: Examples) -> list[Raw]:
    """Return each example's value of the root's attribute k."""
    field = value_field(encoder, k)
    return [shown_value(field, value) for value in raw_values(examples.forest, feature_at(encoder, k), examples.rows)]


def node_inputs(encoder: Encoder) -> list[Input]:
    """Describe one node's attributes, with their levels or ranges. A column's indicators and scores are one input."""
    found: dict[Attribute, Input] = {}
    for k, (feature, scale) in enumerate(zip(encoder.features, encoder.scales, strict=True)):
        attribute = attribute_at(encoder, k)
        if isinstance(feature, Score) and isinstance(feature_at(encoder, k), Own):
            continue
        entry = found.setdefault(attribute, Input(**located(attribute), kind=attribute.kind))
        field = encoder.node.fields[feature.field] if isinstance(feature, Own) else None
        if isinstance(feature, Indicator):
            entry.levels = list(dict.fromkeys([*(entry.levels or ()), feature.level]))
        elif isinstance(scale, LevelScale):
            entry.levels = list(scale.levels[:_MOST_LEVELS])
        elif field is not None and field.levels:
            entry.levels = list(field.levels[:_MOST_LEVELS])
        else:
            entry.min, entry.max = shown_value(field, float(scale.low)), shown_value(field, float(scale.high))
    structured = encoder.attributes[len(encoder.features) :]
    return [*found.values(), *(Input(**located(attribute), kind=attribute.kind) for attribute in structured)]


def inputs_of(encoder: Encoder) -> list[Input]:
    return [entry for node in encoder.walk() for entry in node_inputs(node)]
