"""Examples with other values in their root row."""

from collections.abc import Sequence

import numpy as np

from kinwise.errors import InvalidInput
from kinwise.examples.budget import CellBudget
from kinwise.examples.fetch.cuts import cut
from kinwise.examples.fetch.references import dangling
from kinwise.examples.plan import Step
from kinwise.ingest.json_rows import typed_rows
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import read_inline
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.tables.layout import ForeignKey
from kinwise_schemas.common import Row
from kinwise_schemas.queries import Example


def with_values(step: Step, row: Example, changes: Row) -> Example:
    """Return an inline row with the changes, and without the look-ups and sets that hung on a changed key."""
    moved = {name for name, value in changes.items() if row.get(name) != value}
    stale = {below.path[-1] for below in step.steps if below.link and moved.intersection(below.link.near_columns)}
    return {name: value for name, value in row.items() if name not in stale} | changes


def check_own_key(served: ServedModel, rows: Sequence[Example], locations: Sequence[str], changes: Row) -> None:
    """A stored row's own key leads to its sets, so if it is changed, it too must name a row."""
    root = served.root
    own_key = ForeignKey(root.name, root.primary_key, root.name, root.primary_key, "", "")
    _check_reference(served, own_key, rows, locations, changes)


def read_changed(served: ServedModel, rows: Sequence[Example], locations: Sequence[str], changes: Row) -> Batch:
    """Read changed rows, and refuse a changed key that names no row, or none at the example's time."""
    batch = read_inline(served, rows, locations)
    for key in served.tables.layout.foreign_keys:
        if served.fits and key.table == served.root.name:
            _check_reference(served, key, rows, locations, changes)
    root = batch.reached
    for below in root.below:
        link = below.step.link
        if link and not link.is_set and below.cut_by and (chosen := _rows_setting(link.key, rows, changes)):
            index, ranges = cut(below, root.all_rows, root.as_of, CellBudget(root.max_cells))
            for first in np.flatnonzero(np.diff(ranges.offsets)[index[chosen]] == 0)[:1]:
                when = f" at the example's time, going by its {below.cut_by!r}"
                raise no_such_row(link.key, rows[chosen[first]], locations[chosen[first]], when)
    return batch


def _rows_setting(key: ForeignKey, rows: Sequence[Example], changes: Row) -> list[int]:
    """Return the rows in which `changes` set this key, whole, and that bring no look-up of their own for it."""
    if changes.keys().isdisjoint(key.columns):
        return []
    return [n for n, row in enumerate(rows) if key.name not in row and None not in map(row.get, key.columns)]


def _check_reference(
    served: ServedModel, key: ForeignKey, rows: Sequence[Example], locations: Sequence[str], changes: Row
) -> None:
    if chosen := _rows_setting(key, rows, changes):
        cells = [{name: rows[n][name] for name in key.columns} for n in chosen]
        typed = typed_rows(served.tables.cursor, served.root, cells, [locations[n] for n in chosen].__getitem__)
        for first in dangling(served.tables, key, typed)[:1]:
            raise no_such_row(key, rows[chosen[first]], locations[chosen[first]])


def no_such_row(key: ForeignKey, row: Example, location: str, when: str = "") -> InvalidInput:
    values = [row[name] for name in key.columns]
    shown = values if len(values) > 1 else values[0]
    return InvalidInput(
        f"{location}: {', '.join(map(repr, key.columns))} is {shown!r}, and table {key.references!r} has no such "
        f"row{when}. Give the key of one that exists, or null for none.",
        code="unknown_reference",
        table=key.references,
        columns=list(key.columns),
        key=shown,
    )
