"""The stored root rows behind a model's examples, by position, for one version of a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.services.cache import Cache, Lazy
from kinwise.store.datasets import Snapshot
from kinwise.store.keys import Key
from kinwise.store.layout import Table
from kinwise.store.rows import Row, all_rows, numbers_passing, row_numbers, rows_by_key, rows_from_arrow
from kinwise_schemas.common import Condition

# A root table with at most this many cells, and no column of text, is kept in memory.
KEPT_CELLS = 2**24
_KEPT_FILTERS = 16


@dataclass
class RootRows:
    """Position p is the row with keys[p]. Every snapshot given must be of the same version."""

    table: Table
    keys: Sequence[Key | None]
    _places: Lazy[tuple[Indices, Indices]] = field(default_factory=Lazy)
    _cells: Lazy[pa.Table] = field(default_factory=Lazy)
    _filters: Cache[str, Flags] = field(default_factory=lambda: Cache(_KEPT_FILTERS))

    def shown(self, snapshot: Snapshot, positions: Indices) -> Sequence[Row | None]:
        table, columns = self.table, self.table.shown_columns
        if table.rows * len(columns) > KEPT_CELLS or any(column.kind == "text" for column in columns):
            return rows_by_key(snapshot, table, [key for p in positions if (key := self.keys[p]) is not None])
        cells = self._cells.get(lambda: all_rows(snapshot, table))
        return rows_from_arrow(table, cells.take(self._located(snapshot)[1][positions]))

    def passing(self, snapshot: Snapshot, where: Sequence[Condition]) -> Flags:
        """Whether each row meets all the conditions."""
        if not where:
            return np.ones(len(self.keys), bool)
        return self._filters.get(
            repr(where), lambda: np.isin(self._located(snapshot)[0], numbers_passing(snapshot, self.table, where))
        )

    def _located(self, snapshot: Snapshot) -> tuple[Indices, Indices]:
        """Each position's row number, and its place in order of arrival."""

        def locate() -> tuple[Indices, Indices]:
            keys, numbers = row_numbers(snapshot, self.table)
            place_of: Mapping[Key | None, int] = dict(zip(keys, range(len(keys)), strict=True))
            places = indices([place_of[key] for key in self.keys])
            return numbers[places], places

        return self._places.get(locate)
