"""Reached rows as nested examples: what a model sees, in the form that it also accepts inline."""

from itertools import pairwise
from typing import Any

from kinwise.engine.arrays import Indices, expand
from kinwise.examples.budget import CellBudget
from kinwise.examples.fetch.cuts import cut
from kinwise.examples.fetch.reach import Reached, needed_columns
from kinwise.tables.layout import Column
from kinwise.tables.values import json_value


def nested_examples(reached: Reached, rows: Indices) -> list[dict[str, Any]]:
    """These rows with all below them. A look-up that is absent or cut is null."""
    return _nested(reached, rows, None if reached.as_of is None else reached.as_of[rows], CellBudget(reached.max_cells))


def _nested(reached: Reached, rows: Indices, as_of: Indices | None, budget: CellBudget) -> list[dict[str, Any]]:
    examples = seen_rows(reached, rows, as_of)
    for below in reached.below:
        index, ranges = cut(below, rows, as_of, budget)
        starts, stops = ranges.offsets[index], ranges.offsets[index + 1]
        budget.show(below.step, int((stops - starts).sum()))
        members, offsets = expand(starts, stops)
        children = _nested(below, *ranges.originals(members), budget)
        for example, (start, stop) in zip(examples, pairwise(offsets), strict=True):
            found = children[start:stop]
            example[below.step.path[-1]] = next(iter(found), None) if below.step.is_lookup else found
    return examples


def seen_rows(reached: Reached, rows: Indices, as_of: Indices | None = None) -> list[dict[str, Any]]:
    """The columns that the model reads of these rows. Below the root, each is seen at its `as_of`."""
    columns = sorted(needed_columns(reached.step, reached.table), key=reached.table.shown_columns.index)
    cells = [_cells(reached, column, rows, as_of) for column in columns]
    return [dict(zip((column.name for column in columns), row, strict=True)) for row in zip(*cells, strict=True)]


def _cells(reached: Reached, column: Column, rows: Indices, as_of: Indices | None) -> list[Any]:
    step, name, cells = reached.step, column.name, _as_json(reached, column, rows)
    is_age = any(field.column == name and field.is_age for field in step.fields)
    dates_target = step.known_after is not None and name == step.known_after.as_of != step.time_column
    if step.waits_for_target(name) or ((is_age or dates_target) and reached.hides(name)):
        as_of = as_of if reached.as_of is None else reached.as_of[rows]
        assert as_of is not None
        shown = reached.shown_from(name)[rows] <= as_of
        return [cell if known else None for cell, known in zip(cells, shown, strict=True)]
    return [None] * len(cells) if name == step.end_column and not is_age else cells


def _as_json(reached: Reached, column: Column, rows: Indices) -> list[Any]:
    values = reached.values(column).take(rows).to_pylist()
    if column.storage != "TIMESTAMP":
        return list(map(json_value, values))
    hourless = reached.hourless(column.name).take(rows).to_pylist()
    return [time and (time.date() if alone else time).isoformat() for time, alone in zip(values, hourless, strict=True)]
