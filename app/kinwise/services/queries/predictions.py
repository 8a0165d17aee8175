"""Predictions for the examples that a request names."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from kinwise.engine.arrays import indices
from kinwise.engine.features.encoder import matching_work
from kinwise.engine.measures.measure import nearest
from kinwise.examples.fetch.nested import nested_examples
from kinwise.examples.targets import Outcome
from kinwise.learn.calibration import Estimates
from kinwise.model.deleted_rows import NO_KEY
from kinwise.services.queries.explanations import FILE_REMEDY, check_explainable, explanations
from kinwise.services.queries.prototypes import prototype_identities
from kinwise.services.queries.serving.batch import Batch, Precomputed
from kinwise.services.queries.serving.reader import prefetch, read_inline, read_keys
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.what_if import changed_batches
from kinwise.services.queries.what_if.changes import Changes, changes_of
from kinwise.tables.keys import canonical_keys
from kinwise_schemas.common import Notice
from kinwise_schemas.explanations import MOST_EXPLAINED
from kinwise_schemas.queries import Example, Prediction, PredictReply, PredictRequest

# A cached reply is put together on the event loop, which more keys would hold up.
_MOST_CACHED_KEYS = 100
# All rows are predicted ahead if that takes at most this many attribute comparisons: a few tenths of a second.
_MOST_WORK = 4e9
# Handling a pair of rows at all costs as much as this many attributes.
_PAIR_WORK = 100
# Comparing two texts costs as much as this many attributes.
_TEXT_WORK = 1000
# The most probabilities that are cached for one model, since the cache's budget does not count them.
_MOST_CACHED_NUMBERS = 100_000
# A prediction takes the room of at least this many of those.
_NUMBERS_PER_PREDICTION = 20
# As objects, predictions take eight times the room of their JSON, so only this many are held at once.
_HELD_PREDICTIONS = 256
_PREDICTIONS, _NOTICES = TypeAdapter(list[Prediction]), TypeAdapter(list[Notice])


def predict(served: ServedModel, request: PredictRequest) -> PredictReply:
    """Read the request's examples, score them, and explain the scores if it asks."""
    warnings: list[Notice] = []
    return PredictReply(predictions=list(_answers(served, request, warnings)), warnings=warnings)


def predict_as_json(served: ServedModel, request: PredictRequest) -> bytes:
    """Return the JSON of what `predict` does, written a few predictions at a time."""
    warnings: list[Notice] = []
    answers, text, comma = _answers(served, request, warnings), BytesIO(), b""
    text.write(b'{"predictions":[')
    while some := list(islice(answers, _HELD_PREDICTIONS)):
        text.write(comma + _PREDICTIONS.dump_json(some, by_alias=True)[1:-1])
        comma = b","
    text.write(b'],"warnings":' + _NOTICES.dump_json(warnings, by_alias=True) + b"}")
    return text.getvalue()


def _answers(served: ServedModel, request: PredictRequest, warnings: list[Notice]) -> Iterator[Prediction]:
    """Yield the predictions, and add to `warnings` meanwhile."""
    served = served.at(request.at)
    predictor, changes = served.predictor, changes_of(served, request)
    warnings += changes.warnings
    if not (asked := request.keys or request.examples):
        warnings += served.time_warnings()
        return
    if request.explain:
        check_explainable(len(asked), MOST_EXPLAINED, "predictions", FILE_REMEDY)
    for batch in _read_examples(served, request, changes):
        rows = _precompute(served) if _is_cacheable(request) else None
        if rows and (positions := rows.index.last(batch.keys)).min() >= 0:
            # Scored alone, a row could differ in its last digits from the cached replies that will follow.
            estimates = estimates_of_all(served, rows).take(positions)
        else:
            estimates = predictor.predict(batch.examples, batch.own)
        predictions = _predictions(served, batch, estimates)
        if request.explain:
            for prediction, explanation in zip(predictions, explanations(served, batch, estimates), strict=True):
                prediction.explanation = explanation
                yield prediction
        else:
            yield from predictions
        warnings += [warning for warning in served.warnings(batch) if warning not in warnings]


def cached_reply(rows: Batch | None, request: PredictRequest) -> PredictReply | None:
    """Return what `predict` would, if it has predicted all the `rows` ahead. It opens no dataset, and never waits."""
    if rows is None or not (known := rows.precomputed.value) or not known.predictions or not _is_cacheable(request):
        return None
    positions = rows.index.last(canonical_keys(rows.reached.table, request.keys or []))
    if -1 in (listed := positions.tolist()):
        return None
    unseen = known.levels.warnings(rows.examples.take(positions))
    return PredictReply(predictions=[known.predictions[p] for p in listed], warnings=[*known.warnings, *unseen])


def estimates_of_all(served: ServedModel, rows: Batch) -> Estimates:
    """Score a batch of all the rows, once."""
    return rows.estimates.get(lambda: served.predictor.predict(rows.examples, rows.own))


def predicted(outcome: Outcome, estimates: Estimates) -> list[dict[str, Any]]:
    """Return the `prediction`, `probabilities` and `interval` of each example."""
    if estimates.interval is not None:
        pairs = zip(estimates.values[:, 0].tolist(), estimates.interval.tolist(), strict=True)
        return [{"prediction": value, "probabilities": None, "interval": interval} for value, interval in pairs]
    decided = outcome.decision.of(estimates.values)
    return [
        {
            "prediction": outcome.classes[c],
            "probabilities": None if outcome.task == "clustering" else dict(zip(outcome.classes, p, strict=True)),
            "interval": None,
        }
        for c, p in zip(decided, estimates.values.tolist(), strict=True)
    ]


def example(served: ServedModel, key: list[str]) -> tuple[Example, list[Notice]]:
    """Return the nested example as the model sees it, and its warnings."""
    batch = read_keys(served, [key])
    return nested_examples(batch.reached, batch.examples.rows)[0], served.warnings(batch)


def _read_examples(served: ServedModel, request: PredictRequest, changes: Changes) -> Iterable[Batch]:
    if changes.own or changes.related:
        return changed_batches(served, request, changes)
    if request.examples is None:
        return [read_keys(served, request.keys or [])]
    batch = read_inline(served, request.examples, [f"examples[{n}]" for n in range(len(request.examples))])
    # As objects they take four times the body, and whoever parsed them still holds them. So the request is used up.
    for each in request.examples:
        each.clear()
    return [batch]


def _is_cacheable(request: PredictRequest) -> bool:
    is_plain = not (request.set or request.edits or request.explain) and request.at is None
    return is_plain and 0 < len(request.keys or ()) <= _MOST_CACHED_KEYS


def _precompute(served: ServedModel) -> Batch | None:
    """Predict all the rows ahead for `cached_reply`, and return them; or None, if they are too many."""
    if (rows := prefetch(served)) is None:
        return None

    def compute() -> Precomputed:
        predictions = _predictions(served, rows, estimates_of_all(served, rows)) if _is_affordable(served, rows) else ()
        return Precomputed(list(predictions), served.time_warnings(), served.levels)

    return rows if rows.precomputed.get(compute).predictions else None


def _is_affordable(served: ServedModel, rows: Batch) -> bool:
    """Return whether predicting all these rows takes little room, and would not hold up a request."""
    model, examples = served.model, rows.examples
    if len(rows) * max(len(model.outcome.classes), _NUMBERS_PER_PREDICTION) > _MOST_CACHED_NUMBERS:
        return False
    work = sum(
        _PAIR_WORK
        + encoder.width
        + _TEXT_WORK * len(encoder.texts)
        + (matching_work(examples.forest, examples.rows, encoder.recipe.max_set_size) if encoder.sets else 0)
        for encoder in served.encoders
    )
    return len(rows) * len(model.keys) * work <= _MOST_WORK


def _predictions(served: ServedModel, batch: Batch, estimates: Estimates) -> Iterator[Prediction]:
    blocks = np.split(np.arange(len(batch)), range(_HELD_PREDICTIONS, len(batch), _HELD_PREDICTIONS))
    answers = (answer for block in blocks for answer in predicted(served.model.outcome, estimates.take(block)))
    prototypes, at = _nearest_prototypes(served, batch), served.time
    found = zip(batch.keys, served.in_training(batch).tolist(), answers, prototypes, strict=True)
    return (
        Prediction(
            key=shown_key(key), at=at, **answer, prototype=near["key"], prototype_at=near["at"], in_training=seen
        )
        for key, seen, answer, near in found
    )


def _nearest_prototypes(served: ServedModel, batch: Batch) -> list[dict[str, Any]]:
    """Return the `key` and `at` of each example's nearest prototype."""
    measure, held, identities = served.model.measure, served.shown.prototypes, prototype_identities(served)
    assert held is not None
    if not (numbers := list(identities)):
        return [{"key": shown_key(NO_KEY), "at": None}] * len(batch)
    found, _ = nearest(measure.between, held.anchors()[indices(numbers)], batch.examples.side(measure.encoder), 1)
    return [identities[numbers[n]] for n in found[:, 0].tolist()]
