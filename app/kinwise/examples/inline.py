"""Nested examples that come inline, as typed rows for each step of a plan."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kinwise.engine.arrays import Flags, indices
from kinwise.errors import InvalidInput, suggest
from kinwise.examples.fetch.reach import Given, Reached, Tables, needed_columns
from kinwise.examples.places import links_of
from kinwise.examples.plan import Plan, Step
from kinwise.ingest.json_rows import typed_rows
from kinwise_schemas.common import Notice

Example = dict[str, Any]


def given_examples(tables: Tables, plan: Plan, examples: Sequence[Example], places: Sequence[str]) -> Given:
    """Check and type nested examples for each step of the plan. `places` name the examples in errors."""
    return _given(tables, plan, plan.root, examples, places, range(len(examples)), np.ones(len(examples), bool))


def _given(
    tables: Tables,
    plan: Plan,
    step: Step,
    rows: Sequence[Example],
    places: Sequence[str],
    parents: Sequence[int],
    stated: Flags,
) -> Given:
    table = tables.layout.table(step.table)
    _check_names(tables, plan, step, rows, places)
    # A hidden target, ignored columns and paths that the model does not follow are accepted, and not even read.
    read = [column.name for column in needed_columns(step, table)]
    cells = [{name: row[name] for name in read if name in row} for row in rows]
    below = {}
    for child in step.steps:
        name = child.path[-1]
        gave = np.array([name in row for row in rows], bool)
        if gave.any():
            found = [(n, *each) for n in np.flatnonzero(gave).tolist() for each in _children(child, rows[n], places[n])]
            owners, children, names = zip(*found, strict=True) if found else ((), (), ())
            below[name] = _given(tables, plan, child, children, names, owners, gave)
    return Given(typed_rows(tables.cursor, table, cells, places.__getitem__), indices(parents), stated, below)


def _check_names(tables: Tables, plan: Plan, step: Step, rows: Sequence[Example], places: Sequence[str]) -> None:
    known: dict[str, None] = {}
    for layout in (plan.layout, tables.layout):
        known |= dict.fromkeys(column.name for column in layout.table(step.table).shown_columns)
        known |= dict.fromkeys(link.name for link in links_of(layout, step.table))
    for row, place in zip(rows, places, strict=True):
        for name in row:
            if name not in known:
                raise InvalidInput(
                    f"{place}: table {step.table!r} has no column, look-up or set {name!r}. {suggest(name, known)}",
                    code="unknown_column",
                    table=step.table,
                    column=name,
                )


def _children(step: Step, parent: Example, place: str) -> list[tuple[Example, str]]:
    """The rows that `parent` gives for a step. They need not repeat the key that joins them to it."""
    assert step.link is not None
    value, place = parent[step.path[-1]], f"{place}.{step.path[-1]}"
    if value is None:
        return []
    joined = zip(step.link.near_columns, step.link.far_columns, strict=True)
    key = {far: parent[near] for near, far in joined if near in parent}
    if step.is_lookup and isinstance(value, dict):
        return [(key | value, place)]
    if not step.is_lookup and isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return [(key | row, f"{place}[{position}]") for position, row in enumerate(value)]
    expected = "a look-up: give one object" if step.is_lookup else "a set: give a list of objects"
    raise InvalidInput(
        f"{place} is {expected}, or leave it out to read it from the tables.",
        code="invalid_example",
        table=step.table,
        path=list(step.path),
    )


def inline_warnings(root: Reached) -> Iterator[Notice]:
    """Rows sent inline with no time are cut like stored ones, but here that is more likely an oversight."""
    for reached in root.walk():
        time = reached.step.time_column
        if reached.dated and time is not None:
            times = reached.values(reached.table.column(time))
            if count := times.filter(reached.data["given"].to_numpy() >= 0).null_count:
                yield Notice(
                    code="untimed_rows",
                    detail=f"Under {'.'.join(reached.step.path)!r}, {count} inline rows have no {time!r}. "
                    "Under `as_of` they do not count, and nor does anything below them. Give them a time.",
                )
