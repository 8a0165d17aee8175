"""A target column as classes or numbers."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Floats
from kinwise.errors import InvalidInput, suggest
from kinwise.learn.scoring import Decision
from kinwise.store.layout import Column
from kinwise.store.values import text_of
from kinwise_schemas.models import Question, Task

MOST_CLASSES = 500


@dataclass(frozen=True)
class Outcome:
    """What a model predicts. `spellings` gives the class of each way in which the file spelt one."""

    task: Task | None
    classes: tuple[str, ...]
    spellings: dict[str, str]
    decision: Decision

    @property
    def positive(self) -> str | None:
        return None if self.decision.positive is None else self.classes[self.decision.positive]

    def shown(self, target: float) -> str | float | None:
        """A target as replies give it: a class's label, or the number."""
        if np.isnan(target):
            return None
        return self.classes[int(target)] if self.classes else float(target)


def read_targets(question: Question, column: Column | None, roots: pa.Table) -> tuple[Outcome, Floats]:
    """The outcome, and each row's number or class position. Every row has a target, unless there is no column."""
    if column is None:
        _refuse_decision(question)
        return Outcome(question.task, (), {}, Decision()), np.full(len(roots), np.nan)
    values = roots["target"].combine_chunks().dictionary_encode()
    task = question.task or (
        "regression" if column.kind == "numeric" and len(values.dictionary) > 2 else "classification"
    )
    _check(question, column, task, values.dictionary)
    if task == "regression":
        _refuse_decision(question)
        return Outcome(task, (), {}, Decision()), roots["target"].to_numpy()
    distinct = values.dictionary.to_pylist()
    ranked = sorted(distinct, key=column.levels.index if column.levels else None)
    targets = np.array([ranked.index(value) for value in distinct])[values.indices.to_numpy()]
    counts = Counter(zip(targets.tolist(), roots["spelling"].to_pylist(), strict=True))
    # A class goes by its most frequent spelling, which comes last here.
    labels = dict(sorted(counts, key=lambda each: (counts[each], each)))
    classes = tuple(labels[position] for position in range(len(ranked)))
    spellings = {spelling: labels[position] for position, spelling in sorted(counts)}
    decision = _decision(question, classes, ranked, np.bincount(targets).tolist())
    return Outcome(task, classes, spellings, decision), targets.astype(np.float64)


def _check(question: Question, column: Column, task: Task, distinct: pa.Array) -> None:
    def refuse(fault: str, code: str) -> InvalidInput:
        detail = f"The target {column.name!r} of table {question.root!r} {fault}"
        return InvalidInput(detail, code=code, table=question.root, column=column.name)

    if column.kind == "datetime":
        raise refuse("holds times. Predict a number or a class, such as the days until then.", "invalid_target")
    if task == "regression" and column.kind != "numeric":
        raise refuse(f"is {column.kind}, and regression needs numbers. Declare it numeric.", "invalid_target")
    if len(distinct) < 2:
        fault = f"is {text_of(distinct[0].as_py())!r} in every training row. Give rows with at least two values."
        raise refuse(fault, "one_class" if task == "classification" else "constant_target")
    if task == "classification" and len(distinct) > MOST_CLASSES:
        fault = (
            f"has {len(distinct):,} classes, and at most {MOST_CLASSES} are allowed. Is it a number or an identifier?"
        )
        raise refuse(fault, "too_many_classes")
    if task == "regression" and np.abs(distinct.to_numpy()).max() > 1e100:
        raise refuse("holds numbers beyond 1e100, whose squares overflow. Rescale it.", "invalid_target")


def _decision(question: Question, classes: tuple[str, ...], values: list[Any], sizes: list[int]) -> Decision:
    if question.positive is None:
        if len(classes) == 2:
            return Decision(0 if sizes[0] < sizes[1] else 1, question.threshold)
        if question.threshold is not None:
            raise InvalidInput("With more than two classes, `threshold` needs `positive`.", code="invalid_threshold")
        return Decision()
    named = text_of(question.positive)
    for names in (classes, tuple(map(text_of, values))):
        if named in names:
            return Decision(names.index(named), question.threshold)
    raise InvalidInput(
        f"`positive` is {named!r}, which is not a class of {question.target!r}. {suggest(named, classes)}",
        code="unknown_class",
        column=question.target,
        value=question.positive,
    )


def _refuse_decision(question: Question) -> None:
    if question.positive is not None or question.threshold is not None:
        raise InvalidInput(
            "`positive` and `threshold` are for classification. Leave them out.", code="invalid_threshold"
        )
