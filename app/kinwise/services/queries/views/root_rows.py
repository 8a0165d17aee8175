"""The stored root rows behind a model's examples, by position, for one version of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.services.cache import Cache, Lazy
from kinwise.tables.keys import Key
from kinwise.tables.layout import Table
from kinwise.tables.rows import Row, all_keys, all_rows, numbers_passing, rows_by_key, rows_from_arrow
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Condition

# A root table with at most this many cells, and no column of text, is kept in memory.
KEPT_CELLS = 2**24
_KEPT_FILTERS = 16


@dataclass
class RootRows:
    """Position p is the row with keys[p], which may repeat. Every snapshot given must be of the same version."""

    table: Table
    keys: Sequence[Key | None]
    _numbers: Lazy[Indices] = field(default_factory=Lazy)
    _cells: Lazy[tuple[pa.Table, Indices]] = field(default_factory=Lazy)
    _filters: Cache[str, Flags] = field(default_factory=lambda: Cache(_KEPT_FILTERS))

    @cached_property
    def positions(self) -> dict[Key | None, int]:
        return {key: position for position, key in enumerate(self.keys)}

    def shown(self, snapshot: Snapshot, positions: Indices) -> Sequence[Row | None]:
        table, columns = self.table, self.table.shown_columns
        if table.rows * len(columns) > KEPT_CELLS or any(column.kind == "text" for column in columns):
            return rows_by_key(snapshot, table, [key for p in positions if (key := self.keys[p]) is not None])
        cells, places = self._cells.get(lambda: self._read(snapshot))
        return rows_from_arrow(table, cells.take(places[positions]))

    def passing(self, snapshot: Snapshot, where: Sequence[Condition]) -> Flags:
        """Whether each row meets all the conditions."""
        if not where:
            return np.ones(len(self.keys), bool)
        return self._filters.get(
            repr(where), lambda: np.isin(self._row_numbers(snapshot), numbers_passing(snapshot, self.table, where))
        )

    def _read(self, snapshot: Snapshot) -> tuple[pa.Table, Indices]:
        """All the rows, and each position's place among them."""
        numbers, cells = all_rows(snapshot, self.table)
        order = np.argsort(numbers, kind="stable")
        return cells, order[np.searchsorted(numbers, self._row_numbers(snapshot), sorter=order)]

    def _row_numbers(self, snapshot: Snapshot) -> Indices:
        def read() -> Indices:
            numbers, keys = all_keys(snapshot, self.table)
            places = {key: place for place, key in enumerate(keys)}
            return numbers[indices([places[key] for key in self.keys if key is not None])]

        return self._numbers.get(read)
