"""Examples with other values in their root row."""

from dataclasses import replace

from kinwise.services.views import Subjects, View
from kinwise.store.layout import unknown_column
from kinwise.store.nested import seen_rows
from kinwise.store.reach import needed_columns
from kinwise_schemas.common import Notice, Row
from kinwise_schemas.queries import Example


def check_changes(view: View, changes: Row) -> list[Notice]:
    """Refuse a column that the root does not have, and warn of one that the model does not read."""
    known = [column.name for column in view.root.shown_columns]
    read = {column.name for column in needed_columns(view.model.plan.root, view.root)}
    for name in changes:
        if name not in known:
            raise unknown_column(view.root.name, name, known)
    return [
        Notice(code="unused_column", detail=f"The model does not read {name!r}, so setting it changes nothing.")
        for name in changes
        if name not in read
    ]


def changed_rows(view: View, stored: Subjects, changes: Row) -> Subjects:
    """Stored examples, with all below them read again from their changed root rows."""
    rows = [row | changes for row in seen_rows(stored.reached, stored.examples.rows)]
    subjects = view.inline(rows, [f"keys[{n}] with `set`" for n in range(len(rows))])
    return replace(subjects, keys=stored.keys, own=stored.own)


def changed_example(view: View, example: Example, changes: Row) -> Example:
    """An inline example, without the look-ups and sets that hung on a key that has changed."""
    moved = {name for name, value in changes.items() if example.get(name) != value}
    steps = view.model.plan.root.steps
    stale = {step.path[-1] for step in steps if step.link and moved.intersection(step.link.near_columns)}
    return {name: value for name, value in example.items() if name not in stale} | changes
