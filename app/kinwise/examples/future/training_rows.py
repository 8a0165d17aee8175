"""The training examples of a question about the future: each root row at each cut-off, with what then happened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.errors import InvalidInput
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.future.cutoffs import choose_cutoffs
from kinwise.examples.future.history import history_of
from kinwise.examples.future.labels import arrivals_of, roots_at
from kinwise.examples.future_target import Future
from kinwise.examples.plan import Plan
from kinwise.examples.targets import Outcome
from kinwise.storage.sql import first_row
from kinwise.tables.keys import Key
from kinwise.tables.layout import Column
from kinwise.tables.times import shown_time
from kinwise.tables.values import text_of
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Question


def future_examples(
    tables: Tables, plan: Plan, question: Question, keys: Sequence[Key] | None, cutoffs: Indices | None = None
) -> tuple[pa.Table, Column, list[Notice]]:
    """The root rows that have a `target`, with its `spelling`; a column that stands for it; and warnings.

    `cutoffs` stand in for those that the question asks for.
    """
    future = plan.future
    assert future is not None
    warnings: list[Notice] = []
    if cutoffs is None:
        cutoffs, warnings = choose_cutoffs(question.cutoffs, future.within, history_of(tables, plan))
    arrivals = arrivals_of(tables, plan, cutoffs)
    everyone = roots_at(tables, plan, cutoffs, keys, target=True, arrivals=arrivals)
    if not len(everyone):
        time = plan.root.time_column
        raise InvalidInput(
            f"No row of table {question.root!r} has {f'a {time!r}' if time else 'any history'} before the last "
            f"cut-off, {shown_time(cutoffs[-1])}. Give later `cutoffs`, or if that is not when a row came to be, "
            f"declare the table's `time_column`{' as null' if time else ''}.",
            code="no_examples",
            table=question.root,
        )
    roots = everyone.filter(pc.is_valid(everyone["target"]))
    _refuse_constant(future, pc.unique(roots["target"]).to_pylist(), len(everyone))
    if empty := len(everyone) - len(roots):
        detail = (
            f"In {empty:,} of {len(everyone):,} examples no row falls in the window, so there is no "
            f"{future.aggregate}. They are not learnt from, and predictions assume that there will be a row. "
            "A `count` with a `where` has a value for all."
        )
        warnings.append(Notice(code="empty_windows", detail=detail))
    column = (
        Column(future.name, "boolean", "BOOLEAN", 0)
        if future.has_classes
        else Column(future.name, "numeric", "DOUBLE", 0)
    )
    roots = roots.append_column("spelling", roots["target"].cast(pa.string()))
    if arrivals is not None:
        detail = (
            f"Table {question.root!r} has no time, and its rows seem to be added with their first event. Each is "
            "learnt from only once it has a history. If rows came earlier, declare a `time_column` that says when."
        )
        warnings.append(Notice(code="untimed_root", detail=detail))
    return roots, column, [*warnings, *_untimed(tables, plan)]


def _refuse_constant(future: Future, values: list[Any], examples: int) -> None:
    if len(values) < 2:
        found = f"is never other than {text_of(values[0])!r}" if values else "has no value"
        advice = "`above` or `below`, its `where`" if future.has_classes else "its `where`"
        raise InvalidInput(
            f"The target {future.name!r} {found} in {examples:,} examples, so there is nothing to learn. "
            f"Check {advice}, `within` and the `cutoffs`.",
            code="constant_target",
            table=future.links[-1].table,
        )


def _untimed(tables: Tables, plan: Plan) -> list[Notice]:
    root, time = tables.layout.table(plan.root.table), plan.root.time_column
    query = time and f"SELECT count(*) FROM {tables.source(root)} t WHERE {root.column(time).value_sql('t')} IS NULL"
    if not query or not (count := first_row(tables.cursor, query)[0]):
        return []
    detail = f"{count:,} rows of {root.name!r} have no {time!r}, so they exist at no cut-off."
    return [Notice(code="untimed_rows", detail=detail)]


def by_cutoff(cutoffs: Indices, outcome: Outcome, targets: Floats) -> list[dict[str, Any]]:
    """The number of examples at each cut-off, and the balance of their classes or their mean."""

    def describe(at: int) -> dict[str, Any]:
        own = targets[cutoffs == at]
        counts = np.bincount(indices(own), minlength=len(outcome.classes)).tolist() if outcome.classes else None
        classes = counts and dict(zip(outcome.classes, counts, strict=True))
        mean = None if classes else float(own.mean())
        return {"at": shown_time(at), "examples": len(own), "classes": classes, "mean": mean}

    return list(map(describe, np.unique(cutoffs)))


def shown_outcomes(outcome: Outcome, targets: pa.ChunkedArray) -> pa.Array:
    """Aggregates as replies give them: as labels, if the model has classes."""
    if not outcome.classes:
        return targets.combine_chunks()
    values = targets.combine_chunks().dictionary_encode()
    labels = [outcome.label_of(value) or text_of(value) for value in values.dictionary.to_pylist()]
    return pa.array(labels, pa.string()).take(values.indices)
