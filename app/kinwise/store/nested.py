"""Reached rows as nested examples: what a model sees, in the form that it also accepts inline."""

from itertools import pairwise
from typing import Any

from kinwise.engine.arrays import Indices, expand
from kinwise.store.layout import Column
from kinwise.store.reach import Reached, needed_columns
from kinwise.store.values import json_value


def nested_examples(reached: Reached, rows: Indices) -> list[dict[str, Any]]:
    """These rows with all below them. A look-up that is absent or cut is null."""
    examples = seen_rows(reached, rows)
    for below in reached.below:
        sets = below.index[rows]
        members, offsets = expand(below.offsets[sets], below.offsets[sets + 1])
        children = nested_examples(below, members)
        for example, (start, stop) in zip(examples, pairwise(offsets), strict=True):
            found = children[start:stop]
            example[below.step.path[-1]] = next(iter(found), None) if below.step.is_lookup else found
    return examples


def seen_rows(reached: Reached, rows: Indices) -> list[dict[str, Any]]:
    """The columns that the model reads of these rows."""
    columns = sorted(needed_columns(reached.step, reached.table), key=reached.table.shown_columns.index)
    cells = [_cells(reached, column, rows) for column in columns]
    return [dict(zip((column.name for column in columns), row, strict=True)) for row in zip(*cells, strict=True)]


def _cells(reached: Reached, column: Column, rows: Indices) -> list[Any]:
    values = reached.values(column).take(reached.take[rows]).to_pylist()
    if column.storage != "TIMESTAMP":
        return list(map(json_value, values))
    hourless = reached.data[f"h{column.slot}"].take(reached.take[rows]).to_pylist()
    times = [
        time and (time.date() if alone else time).isoformat() for time, alone in zip(values, hourless, strict=True)
    ]
    if reached.step.link and any(field.column == column.name and field.is_age for field in reached.step.fields):
        return [
            time if known else None for time, known in zip(times, reached.is_earlier(column.name)[rows], strict=True)
        ]
    return times
