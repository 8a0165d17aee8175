"""What a dataset's latest versions changed, so that what was worked out from an earlier one can be brought up to date.

It is held in memory only. Added rows need no entry: their numbers are above the `last_row` that their table had.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from kinwise.tables.layout import ROW_COLUMN, Column, Layout, Table

# After a larger change, or more versions, reading everything again costs little beside making them.
MOST_CHANGED = 10_000
_VERSIONS = 256

# By a table's name, the `linking_columns` that its updated and deleted rows had before.
Former = tuple[str, pa.Table]


def linking_columns(layout: Layout, table: Table) -> list[Column]:
    """A row's number, and the columns by which any foreign key joins it to others."""
    names = [name for key in layout.foreign_keys if key.table == table.name for name in key.columns]
    names += [name for key in layout.foreign_keys if key.references == table.name for name in key.referenced_columns]
    return list(dict.fromkeys([ROW_COLUMN, *map(table.column, names)]))


def differ_only_in_rows(before: Layout, after: Layout) -> bool:
    """Whether no table was replaced, and none has other columns, kinds or keys."""
    ours, theirs = ([replace(table, rows=0, last_row=0) for table in each.tables] for each in (before, after))
    return ours == theirs and before.foreign_keys == after.foreign_keys


class Journal:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[int, list[Former] | None] = {}

    def record(self, version: int, former: Iterable[Former]) -> None:
        """Call before the version is committed, so that no reader meets it unrecorded."""
        former = list(former)
        with self._lock:
            self._entries[version] = former if sum(len(rows) for _, rows in former) <= MOST_CHANGED else None
            self._entries.pop(version - _VERSIONS, None)

    def between(self, earlier: int, later: int) -> dict[str, list[pa.Table]] | None:
        """What each table's rows were before they changed. None if that is not known."""
        if not 0 <= later - earlier <= _VERSIONS:
            return None
        with self._lock:
            entries = [self._entries.get(version + 1) for version in range(earlier, later)]
        found = defaultdict(list)
        for entry in entries:
            if entry is None:
                return None
            for name, rows in entry:
                found[name].append(rows)
        return dict(found)
