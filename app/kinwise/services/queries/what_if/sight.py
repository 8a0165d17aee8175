"""Whether an example sees the rows that were changed for it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from kinwise.engine.arrays import Indices, expand
from kinwise.examples.budget import CellBudget
from kinwise.examples.fetch.cuts import cut
from kinwise.examples.fetch.reach import Reached
from kinwise.examples.fetch.roots import keys_in
from kinwise.services.queries.what_if.changes import Change
from kinwise.services.queries.what_if.scenario import Touched
from kinwise.tables.keys import Key
from kinwise_schemas.common import Notice


def unseen_warnings(
    made: Sequence[tuple[Change, Touched | None]], after: Reached, read_before: Callable[[], Reached]
) -> Iterator[Notice]:
    """Warn of each change to a row that one example sees neither with the changes nor without."""
    before = cache(read_before)

    def is_seen(change: Change, key: Key) -> bool:
        name = change.table.name
        return key in _keys_seen(after, name) or (change.action != "add" and key in _keys_seen(before(), name))

    for change, touched in made:
        if touched is None:
            why = "it has no row on that path"
        elif touched.key is None or is_seen(change, touched.key):
            continue
        else:
            why = f"it does not see that row of table {change.table.name!r}"
            why += ", which belongs to another, or is not from before its time" if after.dated else ""
            why += " and within the model's window" if any(each.window for each in after.walk()) else ""
        yield Notice(code="unseen_row", detail=f"For at least one example, {change.place} changes nothing: {why}.")


def _keys_seen(root: Reached, table: str) -> set[Key]:
    return {
        key
        for reached, rows in _seen(root, root.all_rows, root.as_of)
        if reached.table.name == table
        for key in keys_in(reached.table, reached.data.take(rows))
    }


def _seen(reached: Reached, rows: Indices, as_of: Indices | None) -> Iterator[tuple[Reached, Indices]]:
    """The rows of each step that are seen from these, at the one time in `as_of`."""
    yield reached, rows
    for below in reached.below:
        times = None if as_of is None else np.repeat(as_of, len(rows))
        index, ranges = cut(below, rows, times, CellBudget(reached.max_cells))
        sets = np.unique(index)
        members, _ = expand(ranges.offsets[sets], ranges.offsets[sets + 1])
        yield from _seen(below, np.unique(ranges.originals(members)[0]), as_of)
