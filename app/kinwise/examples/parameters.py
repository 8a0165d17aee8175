"""Which parameters and tasks each algorithm takes."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from kinwise.engine.data.shape import Node, WeightRule
from kinwise.engine.features import sentences
from kinwise.engine.features.encoder import PROFILE, Recipe
from kinwise.engine.threads import watched_by
from kinwise.errors import InvalidInput
from kinwise.examples.targets import Outcome
from kinwise.learn.protocol import Params
from kinwise_schemas.models import Question, Task

_OF_SETS = ("set_distance", "max_set_size")
PARAMETERS = {
    "auto": (*_OF_SETS, "text_encoder"),
    "knn": (*_OF_SETS, "paper", "k"),
    "lfw-rnpc": (*_OF_SETS, "paper", "z", "iterations", "max_prototypes"),
    "snn": (*_OF_SETS, "paper", "s0", "lambda", "max_prototypes", "alpha", "beta", "a", "p"),
}
# These serve a target. The others shape the measure, which clustering uses too.
_OF_LEARNING = ("k", "s0", "lambda", "max_prototypes", "p", "z", "iterations", "text_encoder")
# How long a request waits for an encoder's download to fail. One that is still going is left to the job.
_PATIENCE_SECONDS = 15.0


def _parameters(algorithm: str, task: Task | None) -> tuple[str, ...]:
    if task != "clustering":
        return PARAMETERS[algorithm]
    return (*(name for name in PARAMETERS[algorithm] if name not in _OF_LEARNING), "segments", "s0")


def params_of(question: Question) -> Params:
    allowed = _parameters(question.algorithm, question.task)
    for name in question.params.model_dump(exclude_none=True):
        if name not in allowed:
            raise InvalidInput(
                f"Algorithm {question.algorithm!r} has no parameter {name!r} for this task. "
                f"It takes {', '.join(allowed)}.",
                code="unknown_parameter",
                parameter=name,
            )
    if question.params.text_encoder and question.target is None:
        raise InvalidInput("`text_encoder` needs a `target`.", code="invalid_parameter", parameter="text_encoder")
    return Params(**question.params.model_dump(exclude_none=True, by_alias=False))


def params_used(algorithm: str, params: Params, chosen: dict[str, Any], task: Task | None = None) -> dict[str, Any]:
    """The algorithm's parameters as they were given, defaulted or chosen. A request may send them back."""
    values = vars(params) | {"lambda": params.penalty} | chosen
    return {name: values[name] for name in _parameters(algorithm, task) if values[name] is not None}


def check_weights(params: Params | Recipe, root: Node, rules: Sequence[WeightRule]) -> None:
    """Refuse a weight for a set that, under `paper`, shares one attribute with the other sets of its key."""
    weighted = {rule.path for rule in rules if rule.column is None}
    for node in root.walk() if params.paper and params.set_distance != PROFILE else ():
        keys = [child.referenced_key for child in node.sets]
        for child in node.sets:
            if child.path in weighted and keys.count(child.referenced_key) > 1:
                raise InvalidInput(
                    f"With `paper`, the set {'.'.join(child.path)!r} shares one attribute with the other sets of its "
                    "key, so it cannot be weighted alone. Weight its columns, or leave out `paper`.",
                    code="unused_weight",
                    path=list(child.path),
                )


def check_texts(params: Params, root: Node) -> None:
    """Refuse an encoder that would have nothing to read."""
    if params.text_encoder and not any(field.kind == "text" for node in root.walk() for field in node.fields):
        raise InvalidInput(
            "`text_encoder` reads columns of the kind 'text', and this model sees none. "
            "Give a column that kind in the schema, or leave the parameter out.",
            code="no_text_column",
            parameter="text_encoder",
        )


def check_encoder(params: Params, root: Node) -> None:
    """Refuse an encoder that is of no use, or that the server cannot run. Hold nothing meanwhile: it may wait."""
    check_texts(params, root)
    deadline = time.monotonic() + _PATIENCE_SECONDS

    def give_up() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    if params.text_encoder:
        with suppress(TimeoutError), watched_by(give_up):
            sentences.require(params.text_encoder)


def check_algorithm(question: Question, outcome: Outcome, examples: int) -> None:
    if (segments := question.params.segments) and (segments > examples or question.params.s0 is not None):
        fault = (
            f"{examples} examples cannot make {segments} segments."
            if segments > examples
            else "Give `segments` or `s0`, not both."
        )
        raise InvalidInput(fault, code="invalid_parameter", parameter="segments")
    if question.target is None and question.task not in (None, "clustering"):
        raise InvalidInput(f"The task {question.task!r} needs a `target`.", code="missing_target")
    if question.algorithm != "lfw-rnpc":
        return
    if outcome.task != "classification":
        raise InvalidInput(
            "Algorithm 'lfw-rnpc' only classifies. Give a target with classes, or use 'auto', 'snn' or 'knn'.",
            code="unsupported_task",
        )
    if (question.params.max_prototypes or len(outcome.classes)) < len(outcome.classes):
        raise InvalidInput(
            f"`max_prototypes` must be at least the number of classes, {len(outcome.classes)}.",
            code="invalid_parameter",
            parameter="max_prototypes",
        )
