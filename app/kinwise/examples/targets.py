"""A target column as classes or numbers."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats, indices
from kinwise.engine.data.forest import Labels
from kinwise.engine.data.levels import Ignoring, level_key, merged_levels, what_to_ignore
from kinwise.errors import InvalidInput, suggest
from kinwise.learn.held_out import Decision
from kinwise.tables.layout import Column
from kinwise.tables.values import Scalar, text_of
from kinwise_schemas.models import EventTarget, Question, Task

MOST_CLASSES = 500  # Each class is a column of every layer. A target with more is likely a number or an identifier.


@dataclass(frozen=True)
class Outcome:
    """What a model predicts. `spellings` gives the class of each spelling: the file's, and the plain one."""

    task: Task | None
    classes: tuple[str, ...]
    spellings: dict[str, str]
    decision: Decision
    ignoring: Ignoring = "nothing"

    @property
    def positive(self) -> str | None:
        return None if self.decision.positive is None else self.classes[self.decision.positive]

    def label_of(self, value: Scalar) -> str | None:
        """The class that a value in a request names: 1 names "1.0", and true names "Yes"."""
        text = text_of(value)
        if text in self.classes or text in self.spellings:
            return text if text in self.classes else self.spellings[text]
        key = level_key(text, self.ignoring)
        return next((label for label in self.classes if level_key(label, self.ignoring) == key), None)

    def shown(self, target: float) -> str | float | None:
        """A target as replies give it: a class's label, or the number."""
        if np.isnan(target):
            return None
        return self.classes[int(target)] if self.classes else float(target)


def read_targets(
    question: Question, column: Column | None, roots: pa.Table, positive: str | None = None
) -> tuple[Outcome, Floats]:
    """The outcome, and each row's number or class position. Every row has a target, unless there is no column.

    `positive` is an earlier version's class of interest, which stays unless the question names one.
    """
    if question.task == "clustering" and column is not None:
        raise InvalidInput(
            "Clustering takes no `target`. Leave it out, and `ignore` that column if it should not count.",
            code="unsupported_task",
        )
    if column is None:
        _refuse_decision(question)
        return Outcome(question.task, (), {}, Decision()), np.full(len(roots), np.nan)
    stored = roots["target"].combine_chunks()
    # Arrow tells −0.0 from 0.0. Adding zero makes them one.
    values = (pc.add(stored, 0.0) if column.storage == "DOUBLE" else stored).dictionary_encode()
    ignoring: Ignoring = "nothing"
    if column.kind == "nominal":
        values, ignoring = _as_levels(values, column)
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
    spellings = dict(zip(map(text_of, ranked), classes, strict=True))
    spellings |= {spelling: labels[position] for position, spelling in sorted(counts)}
    outcome = Outcome(task, classes, spellings, Decision(), ignoring)
    decision = _decision(question, column.name, outcome, np.bincount(targets).tolist(), positive)
    return replace(outcome, decision=decision), targets.astype(np.float64)


def _as_levels(values: pa.DictionaryArray, column: Column) -> tuple[pa.DictionaryArray, Ignoring]:
    """The values with one spelling for each level, so that `Yes` and `yes` are one class."""
    labels = Labels(indices(values.indices), values.dictionary.to_pylist())
    counts = labels.counts()
    ignoring = what_to_ignore(counts, column.similarity.pairs if column.similarity else ())
    names = {level_key(name, ignoring): name for name in merged_levels(counts, ignoring)}
    spelt = pa.array([names[level_key(each, ignoring)] for each in labels.values], pa.string())
    return spelt.take(values.indices).dictionary_encode(), ignoring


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


def _decision(question: Question, name: str, outcome: Outcome, sizes: list[int], earlier: str | None) -> Decision:
    if question.positive is None and earlier is not None:
        if (kept := outcome.label_of(earlier)) is None:
            raise InvalidInput(
                f"The model's class of interest, {earlier!r}, is no longer a class of {name!r}. Send the request with "
                f"another `positive` and ?replace=true. {suggest(earlier, outcome.classes)}",
                code="unknown_class",
                column=name,
                value=earlier,
            )
        return Decision(outcome.classes.index(kept), question.threshold)
    if question.positive is None:
        if isinstance(question.target, EventTarget) and "true" in outcome.classes:
            return Decision(outcome.classes.index("true"), question.threshold)
        if len(sizes) == 2:
            return Decision(0 if sizes[0] < sizes[1] else 1, question.threshold)
        if question.threshold is not None:
            raise InvalidInput("With more than two classes, `threshold` needs `positive`.", code="invalid_threshold")
        return Decision()
    label = known_label(outcome, question.positive, "`positive`", name)
    return Decision(outcome.classes.index(label), question.threshold)


def known_label(outcome: Outcome, value: Scalar, place: str, column: str | None) -> str:
    """The class that `value` names. `place` says where the request gave it."""
    if (label := outcome.label_of(value)) is None:
        raise InvalidInput(
            f"{place} is {value!r}, which is not a class of {column!r}. {suggest(text_of(value), outcome.classes)}",
            code="unknown_class",
            column=column,
            value=value,
        )
    return label


def _refuse_decision(question: Question) -> None:
    if question.positive is not None or question.threshold is not None:
        raise InvalidInput(
            "`positive` and `threshold` are for classification. Leave them out.", code="invalid_threshold"
        )
