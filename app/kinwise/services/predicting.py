"""Predictions for the examples that a request names."""

from collections.abc import Sequence
from typing import Any

from kinwise.engine.measures import nearest
from kinwise.learn.calibration import Estimates
from kinwise.services.explaining import check_explainable, explanations
from kinwise.services.targets import Outcome
from kinwise.services.views import Subjects, View, shown_key
from kinwise.services.what_if import changed_example, changed_rows, check_changes
from kinwise.store.keys import Key
from kinwise.store.nested import nested_examples
from kinwise.store.time_warnings import inline_warnings
from kinwise_schemas.queries import Example, Prediction, PredictReply, PredictRequest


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
    predictor, warnings = view.predictor, check_changes(view, request.set)
    if not (asked := request.keys or request.examples):
        return PredictReply(predictions=[])
    if request.explain:
        check_explainable(len(asked), "predictions")
    subjects = _subjects(view, request)
    estimates = predictor.predict(subjects.examples, subjects.own)
    answers = predicted(view.model.outcome, estimates)
    if request.explain:
        for answer, explanation in zip(answers, explanations(view, subjects, estimates), strict=True):
            answer["explanation"] = explanation
    found = zip(subjects.keys, subjects.own, answers, _nearest_prototypes(view, subjects), strict=True)
    return PredictReply(
        predictions=[
            Prediction(key=shown_key(key), **answer, prototype=shown_key(prototype), in_training=bool(own >= 0))
            for key, own, answer, prototype in found
        ],
        warnings=[*warnings, *(inline_warnings(subjects.reached) if request.examples else ())],
    )


def _subjects(view: View, request: PredictRequest) -> Subjects:
    if request.examples is None:
        stored = view.by_keys(request.keys or [])
        return changed_rows(view, stored, request.set) if request.set else stored
    examples, note = request.examples, ""
    if request.set:
        examples, note = [changed_example(view, example, request.set) for example in examples], " with `set`"
    return view.inline(examples, [f"examples[{n}]{note}" for n in range(len(examples))])


def _nearest_prototypes(view: View, subjects: Subjects) -> Sequence[Key]:
    model = view.model
    assert model.prototypes is not None
    anchors = model.prototypes.anchors()
    found, _ = nearest(model.measure.between, anchors, subjects.examples.side(model.measure.encoder), 1)
    return view.training_keys(model.prototypes.positions[found[:, 0]])


def example(view: View, key: list[str]) -> Example:
    """The nested example as the model sees it."""
    subjects = view.by_keys([key])
    return nested_examples(subjects.reached, subjects.examples.rows)[0]
