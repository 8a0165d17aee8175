"""The training examples of a question about the future: each root row at each cut-off, with what then happened."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.errors import InvalidInput
from kinwise.examples.conditions.population import members_at, nobody, population_of
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.future.cutoffs import choose_cutoffs
from kinwise.examples.future.history import history_of
from kinwise.examples.future.labels import arrivals_of, count_early, headcounts, roots_at
from kinwise.examples.future_target import Future
from kinwise.examples.plan import Plan
from kinwise.examples.targets import MOST_CLASSES, Outcome
from kinwise.storage.sql import first_row
from kinwise.tables.keys import Key
from kinwise.tables.layout import Column
from kinwise.tables.times import shown_time
from kinwise.tables.values import text_of
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Headcount, Question

_RARE = 5  # With fewer examples, a class is all but impossible to learn.
_NAMES = {"first": "first value", "mode": "most frequent value"}


def future_examples(
    tables: Tables, plan: Plan, question: Question, keys: Sequence[Key] | None, cutoffs: Indices | None = None
) -> tuple[pa.Table, Column, list[Headcount], list[Notice]]:
    """The root rows that have a `target`, with its `spelling`; a column that stands for it; the population's sizes;
    and warnings.

    `cutoffs` stand in for those that the question asks for.
    """
    future = plan.future
    assert future is not None
    warnings: list[Notice] = []
    if cutoffs is None:
        cutoffs, warnings = choose_cutoffs(question.cutoffs, future.within, history_of(tables, plan))
    arrivals, members, counts = arrivals_of(tables, plan), None, []
    if plan.where:
        members = members_at(tables, population_of(plan), cutoffs)
        counts = headcounts(tables, plan, cutoffs, members)
    everyone = roots_at(tables, plan, cutoffs, keys, target=True, arrivals=arrivals, members=members)
    is_excluded = keys is not None or not any(each.rows for each in counts)
    if not len(everyone) and is_excluded and any(each.of for each in counts):
        raise nobody(population_of(plan), among_keys=keys is not None)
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
            f"{_NAMES.get(future.aggregate, future.aggregate)}. They are not learnt from, and predictions assume that "
            "there will be a row. "
            "A `count` with a `where` has a value for all."
        )
        warnings.append(Notice(code="empty_windows", detail=detail))
    column = Column(future.name, "numeric", "DOUBLE", 0)
    if future.has_classes:
        column = Column(future.name, "boolean", "BOOLEAN", 0)
    elif future.picks_value:
        column = replace(tables.layout.table(future.links[-1].table).column(future.column or ""), name=future.name)
        if column.kind != "numeric" or question.task == "classification":
            warnings += _check_classes(future, roots["target"])
    roots = roots.append_column("spelling", roots["target"].cast(pa.string()))
    rows = tables.layout.table(question.root).rows
    if arrivals is not None and (early := count_early(arrivals, rows, cutoffs, members)):
        detail = (
            f"Table {question.root!r} has no time, and its rows seem to be added with their first event. Each is "
            f"learnt from only once it has a history, which leaves out {early:,} examples. Any row can be asked about."
        )
        warnings.append(Notice(code="untimed_root", detail=detail))
    return roots, column, counts, [*warnings, *_untimed(tables, plan)]


def _check_classes(future: Future, targets: pa.ChunkedArray) -> list[Notice]:
    sizes = indices(pc.value_counts(targets).field("counts"))
    if len(sizes) > MOST_CLASSES:
        raise InvalidInput(
            f"The target {future.name!r} has {len(sizes):,} classes, and at most {MOST_CLASSES} are allowed. To choose "
            'among so many, end the `path` in their look-up, with "aggregate": "list". Or narrow its `where`.',
            code="too_many_classes",
            table=future.links[-1].table,
            column=future.column,
        )
    if not (rare := int(np.sum(sizes < _RARE))):
        return []
    detail = (
        f"{rare:,} of the {len(sizes):,} values of {future.column!r} are the outcome of fewer than {_RARE} examples. "
        "They stay classes, but will seldom be predicted. The target's `where` can leave them out."
    )
    return [Notice(code="rare_classes", detail=detail)]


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
