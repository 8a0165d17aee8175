"""Checks of a model that came from outside: its plan reaches SQL, and its arrays reach kernels that check no bounds."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, get_args

import numpy as np
from pydantic import TypeAdapter

from kinwise.engine.arrays import Indices
from kinwise.engine.data.forest import Sets
from kinwise.engine.data.rows import Bags, Rows
from kinwise.engine.features.encoder import Encoder, Recipe
from kinwise.engine.measures.landmarks import Landmarks
from kinwise.engine.measures.measure import LocallyWeighted, Weighted
from kinwise.engine.measures.similarity import Normalised
from kinwise.examples.future_target import Future
from kinwise.examples.plan import MOST_STEPS, Plan
from kinwise.learn.auto.network import Regional, Whole
from kinwise.learn.explain.reasons import Background
from kinwise.learn.knn import Neighbours
from kinwise.learn.papers.lfw_rnpc import Classifier
from kinwise.learn.papers.snn import Network
from kinwise.learn.segments import Segments
from kinwise.model.conformity import Unsound, typed_parts
from kinwise.model.trained import Trained
from kinwise.tables.layout import Spelling, Table
from kinwise_schemas.models import Duration, EventTarget, SetDistance

_DURATION: TypeAdapter[str | None] = TypeAdapter(Duration | None)


def check_sound(model: object) -> Trained:
    """Raises a ValueError, or whatever else reading a malformed part does."""
    for part in typed_parts(model, Trained):
        if not (_is_plain(part) and _is_consistent(part)):
            raise Unsound(f"its {type(part).__name__} is inconsistent")
    assert isinstance(model, Trained)
    return model


def _is_plain(part: Any) -> bool:
    """What SQL is made from, beyond the storages and slots that their types settle."""
    match part:
        case Table():
            slots = {column.slot for column in part.columns if column.slot > 0}
            return bool(re.fullmatch(r"\w+", part.physical)) and len(slots) == len(part.columns) and part.rows >= 0
        case Spelling():
            return part.decimal in (".", ",")
        case Future():
            asked = {name: getattr(part, name) for name in ("aggregate", "column", "within", "above", "below")}
            EventTarget(path=[link.name for link in part.links], where=part.conditions, **asked)
            return 0 <= part.timed < len(part.links)
        case Plan():
            _DURATION.validate_python(part.window)
            return not any(islice(part.root.walk(), MOST_STEPS, None)) and part.misfit(part.layout) is None
    return True


def _is_consistent(part: Any) -> bool:
    """Shapes agree, and indices point inside what they index."""
    match part:
        case Bags():
            return _divides(part.offsets, len(part.words))
        case Sets():
            return _divides(part.offsets, len(part.rows)) and _within(part.index, len(part.offsets) - 1)
        case Rows():
            lengths = {len(bags.offsets) - 1 for bags in part.texts} | {len(sets.index) for sets in part.sets}
            return part.values.shape == (len(part.origin), *part.guarded.shape) and lengths <= {len(part)}
        case Recipe():
            return part.set_distance in get_args(SetDistance) and part.max_set_size > 0
        case Encoder():
            matched = all(0 <= each.attribute < part.width for each in part.sets)
            return matched and part.first >= 0 and len(part.scales) == len(part.features)
        case Weighted():
            return _weighs(part.weights, part.encoder)
        case LocallyWeighted():
            each_has_weights = len(part.weights) == len(part.prototypes)
            return each_has_weights and _weighs(part.weights, part.encoder) and _encodes(part.encoder, part.prototypes)
        case Landmarks():
            return _weighs(part.weights, part.encoder) and _encodes(part.encoder, part.rows)
        case Normalised():
            return _weighs(part.weights, part.encoder) and bool((part.table_starts <= part.tables.size).all())
        case Neighbours():
            return _encodes(part.measure.encoder, part.rows) and len(part.outputs) == len(part.rows) and part.k > 0
        case Classifier():
            return len(part.labels) == len(part.measure.prototypes) and _within(part.labels, part.classes)
        case Network():
            return _encodes(part.similarity.encoder, part.leaders) and len(part.positions) == len(part.leaders)
        case Whole():
            return _encodes(part.neurons.measure.encoder, part.rows)
        case Regional():
            inside = _within(part.centres, len(part.rows)) and _within(part.members, len(part.rows))
            divided = _divides(part.offsets, len(part.members)) and len(part.offsets) == len(part.centres) + 1
            return inside and divided and _encodes(part.neurons.measure.encoder, part.rows)
        case Segments():
            return _encodes(part.measure.encoder, part.held.rows)
        case Background():
            return len(part.encoders) == len(part.rows) and all(map(_encodes, part.encoders, part.rows))
        case Trained():
            return all(_about_examples(part))
    return True


def _about_examples(model: Trained) -> Iterator[bool]:
    count, encoder = len(model.keys), model.measure.encoder
    owners = len(model.measure.weights) if isinstance(model.measure, Weighted | LocallyWeighted) else count
    yield (model.plan.future is None) == (model.cutoffs is None)
    for column in (model.targets, model.fingerprints, model.cutoffs):
        yield column is None or column.shape == (count,)
    for part in (model.prototypes, model.background, model.held_out, model.map, model.reference):
        yield part is None or _within(part.positions, count)
    if (held := model.prototypes) is not None:
        yield _encodes(encoder, held.rows) and len(held.rows) == len(held.positions) == len(model.prototype_rows)
        yield _within(held.regions, len(held.rows)) and (len(held.weights) == 1 or len(held.rows) <= owners)
    if (cases := model.cases) is not None:
        yield _encodes(encoder, cases.rows) and len(cases.rows) == count
        yield cases.owners is None or (len(cases.owners) == count and _within(cases.owners, owners))


def _within(positions: Indices, count: int) -> bool:
    return positions.ndim == 1 and bool(((positions >= 0) & (positions < count)).all())


def _divides(offsets: Indices, count: int) -> bool:
    return len(offsets) > 0 and _within(offsets, count + 1) and bool((np.diff(offsets) >= 0).all())


def _weighs(weights: np.ndarray, encoder: Encoder) -> bool:
    covered = len(weights) > 0 and weights.shape[-1] >= encoder.first + encoder.width
    return covered and all(_weighs(weights, matched.encoder) for matched in encoder.sets)


def _encodes(encoder: Encoder, rows: Rows) -> bool:
    shape = len(encoder.features), len(encoder.texts), len(encoder.sets)
    return (rows.values.shape[1], len(rows.texts), len(rows.sets)) == shape and all(
        _encodes(matched.encoder, sets.rows) for matched, sets in zip(encoder.sets, rows.sets, strict=True)
    )
