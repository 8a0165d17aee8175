"""Predictions for the examples that a request names."""

from typing import Any

from kinwise.engine.arrays import indices
from kinwise.engine.features.encoder import matching_work
from kinwise.engine.measures.measure import Examples, nearest
from kinwise.examples.fetch.nested import nested_examples
from kinwise.examples.targets import Outcome
from kinwise.learn.calibration import Estimates
from kinwise.model.deleted_rows import NO_KEY
from kinwise.services.queries.explanations import check_explainable, explanations
from kinwise.services.queries.prototypes import prototype_keys
from kinwise.services.queries.views.view import Answers, Everyone, Subjects, View, shown_key
from kinwise.services.queries.what_if import changed_examples, changed_rows, check_changes
from kinwise.tables.keys import canonical_keys
from kinwise_schemas.common import Notice
from kinwise_schemas.queries import Example, Prediction, PredictReply, PredictRequest

_RECALLED_KEYS = 100
# All rows are predicted at the first query by key if that takes at most this many attribute comparisons: a few
# tenths of a second. A pair of rows, and a text, cost as much as this many attributes.
_MOST_WORK, _PAIR_WORK, _TEXT_WORK = 4e9, 100, 1000
# The most probabilities that are kept. A prediction takes the room of at least this many.
_KEPT_NUMBERS, _FIELDS = 100_000, 20


def predicted(outcome: Outcome, estimates: Estimates) -> list[dict[str, Any]]:
    """The `prediction`, `probabilities` and `interval` of each example."""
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


def predict(view: View, request: PredictRequest) -> PredictReply:
    view = view.at(request.at)
    predictor, warnings = view.predictor, check_changes(view, request.set)
    if not (asked := request.keys or request.examples):
        return PredictReply(predictions=[], warnings=[*warnings, *view.time_warnings()])
    if request.explain:
        check_explainable(len(asked), "predictions")
    subjects = _subjects(view, request)
    if _is_plain(request) and (everyone := view.everyone_if_cheap()):
        everyone.answers.get(lambda: Answers(_predict_all(view, everyone), view.time_warnings(), view.levels))
        if reply := recall(everyone, request):
            return reply
    estimates = predictor.predict(subjects.examples, subjects.own)
    predictions = _predictions(view, subjects, estimates)
    if request.explain:
        for prediction, explanation in zip(predictions, explanations(view, subjects, estimates), strict=True):
            prediction.explanation = explanation
    return PredictReply(predictions=predictions, warnings=[*warnings, *view.warnings(subjects)])


def recall(everyone: Everyone | None, request: PredictRequest) -> PredictReply | None:
    """The reply to a request for a few stored rows, if it is known already. It never waits."""
    if everyone is None or not (known := everyone.answers.value) or not known.predictions or not _is_plain(request):
        return None
    keys = canonical_keys(everyone.rows.table, request.keys or [])
    if not all(key in everyone.positions for key in keys):
        return None
    positions = [everyone.positions[key] for key in keys]
    unseen = known.levels.warnings(everyone.subjects.examples.take(indices(positions)))
    return PredictReply(predictions=[known.predictions[p] for p in positions], warnings=[*known.warnings, *unseen])


def _is_plain(request: PredictRequest) -> bool:
    return 0 < len(request.keys or ()) <= _RECALLED_KEYS and not (request.set or request.explain) and request.at is None


def _predict_all(view: View, everyone: Everyone) -> list[Prediction]:
    """Every row's prediction, or none if that would hold up the request."""
    subjects, model = everyone.subjects, view.model
    examples = subjects.examples
    if len(examples) * max(len(model.outcome.classes), _FIELDS) > _KEPT_NUMBERS:
        return []
    probe = Examples(examples.forest, examples.rows[:1])
    view.predictor.predict(probe)
    work = sum(
        _PAIR_WORK
        + encoder.width
        + _TEXT_WORK * len(encoder.texts)
        + (matching_work(examples.forest, examples.rows, encoder.recipe.max_set_size) if encoder.sets else 0)
        for encoder in probe.encoders
    )
    if len(examples) * len(model.keys) * work > _MOST_WORK:
        return []
    estimates = everyone.estimates.get(lambda: view.predictor.predict(examples, subjects.own))
    return _predictions(view, subjects, estimates)


def _predictions(view: View, subjects: Subjects, estimates: Estimates) -> list[Prediction]:
    answers = predicted(view.model.outcome, estimates)
    prototypes, at = _nearest_prototypes(view, subjects), view.time
    found = zip(subjects.keys, view.in_training(subjects).tolist(), answers, prototypes, strict=True)
    return [
        Prediction(key=shown_key(key), at=at, **answer, **prototype, in_training=seen)
        for key, seen, answer, prototype in found
    ]


def _subjects(view: View, request: PredictRequest) -> Subjects:
    if request.examples is None:
        stored = view.by_keys(request.keys or [])
        return changed_rows(view, stored, request.set) if request.set else stored
    if request.set:
        return changed_examples(view, request.examples, request.set)
    return view.inline(request.examples, [f"examples[{n}]" for n in range(len(request.examples))])


def _nearest_prototypes(view: View, subjects: Subjects) -> list[dict[str, Any]]:
    """The `prototype` and `prototype_at` of each example."""
    model, held, keys = view.shown, view.shown.prototypes, prototype_keys(view)
    assert held is not None
    if not keys:
        return [{"prototype": shown_key(NO_KEY)}] * len(subjects.keys)
    anchors = held.anchors()[indices(list(keys))]
    found, _ = nearest(model.measure.between, anchors, subjects.examples.side(model.measure.encoder), 1)
    numbers, times = list(keys), view.training_time
    return [
        {"prototype": shown_key(keys[numbers[n]]), "prototype_at": times(held.positions[numbers[n]])}
        for n in found[:, 0].tolist()
    ]


def example(view: View, key: list[str]) -> tuple[Example, list[Notice]]:
    """The nested example as the model sees it, and warnings."""
    subjects = view.by_keys([key])
    return nested_examples(subjects.reached, subjects.examples.rows)[0], view.warnings(subjects)
