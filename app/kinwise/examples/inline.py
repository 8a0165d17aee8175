"""Nested examples that come inline, as typed rows for each step of a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from kinwise.engine.arrays import Flags, Indices
from kinwise.errors import InvalidInput, suggest
from kinwise.examples.fetch.reach import Given, Reached, Tables, needed_columns
from kinwise.examples.places import links_of
from kinwise.examples.plan import Plan, Step
from kinwise.ingest.json_rows import RowLabel, typed_columns
from kinwise_schemas.common import Notice

Example = dict[str, Any]


@dataclass(frozen=True)
class _Rows:
    """The rows that a request gives for one step, as they were parsed: copies would double its memory.

    Each has its parent's position in `parents`. One that lacks the key that joins it to that has the `inherited` one.
    """

    rows: Sequence[Example]
    label: RowLabel
    parents: Indices
    inherited: Mapping[str, Sequence[Any]]

    def values(self, name: str) -> list[Any]:
        if (of_parents := self.inherited.get(name)) is None:
            return [row.get(name) for row in self.rows]
        return [row.get(name, of_parents[parent]) for row, parent in zip(self.rows, self.parents, strict=True)]


def given_examples(tables: Tables, plan: Plan, examples: Sequence[Example], places: Sequence[str]) -> Given:
    """Check and type nested examples for each step of the plan. `places` name the examples in errors."""
    roots = _Rows(examples, places.__getitem__, np.arange(len(examples)), {})
    return _given(tables, plan, plan.root, roots, np.ones(len(examples), bool))


def _given(tables: Tables, plan: Plan, step: Step, own: _Rows, stated: Flags) -> Given:
    table = tables.layout.table(step.table)
    names = set(chain.from_iterable(own.rows))
    _check_names(tables, plan, step, own, names)
    below = {}
    for child in step.steps:
        if (name := child.path[-1]) in names:
            gave = np.array([name in row for row in own.rows], bool)
            below[name] = _given(tables, plan, child, _children(child, own), gave)
    # A hidden target, ignored columns and paths that the model does not follow are accepted, and not even read.
    read = (names | own.inherited.keys()) & {column.name for column in needed_columns(step, table)}
    typed = typed_columns(tables.cursor, table, {name: own.values(name) for name in read}, len(own.rows), own.label)
    return Given(typed, own.parents, stated, below)


def _check_names(tables: Tables, plan: Plan, step: Step, own: _Rows, names: set[str]) -> None:
    known: dict[str, None] = {}
    for layout in (plan.layout, tables.layout):
        known |= dict.fromkeys(column.name for column in layout.table(step.table).shown_columns)
        known |= dict.fromkeys(link.name for link in links_of(layout, step.table))
    if names <= known.keys():
        return
    position, name = next((at, name) for at, row in enumerate(own.rows) for name in row if name not in known)
    raise InvalidInput(
        f"{own.label(position)}: table {step.table!r} has no column, look-up or set {name!r}. {suggest(name, known)}",
        code="unknown_column",
        table=step.table,
        column=name,
    )


def _children(step: Step, parents: _Rows) -> _Rows:
    """The rows that the `parents` give for a step."""
    assert step.link is not None
    name = step.path[-1]
    rows: list[Example] = []
    counts = np.zeros(len(parents.rows), np.int64)
    for at, parent in enumerate(parents.rows):
        if (value := parent.get(name)) is None:
            continue
        listed = [value] if step.is_lookup else value
        if not (isinstance(listed, list) and all(isinstance(row, dict) for row in listed)):
            expected = "a look-up: give one object" if step.is_lookup else "a set: give a list of objects"
            raise InvalidInput(
                f"{parents.label(at)}.{name} is {expected}, or leave it out to read it from the tables.",
                code="invalid_example",
                table=step.table,
                path=list(step.path),
            )
        rows += listed
        counts[at] = len(listed)
    owners = np.repeat(np.arange(len(counts)), counts)

    def label(position: int) -> str:
        owner = int(owners[position])
        place = f"{parents.label(owner)}.{name}"
        return place if step.is_lookup else f"{place}[{position - counts[:owner].sum()}]"

    joined = zip(step.link.near_columns, step.link.far_columns, strict=True)
    return _Rows(rows, label, owners, {far: parents.values(near) for near, far in joined})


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
