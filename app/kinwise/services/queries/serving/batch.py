"""The examples that a query is about, with their keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.data.shape import Path
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples
from kinwise.engine.measures.pruning import Pruner
from kinwise.examples.fetch.nested import seen_rows
from kinwise.examples.fetch.reach import Reached
from kinwise.learn.calibration import Estimates
from kinwise.learn.isolation import Isolation
from kinwise.model.known_levels import KnownLevels
from kinwise.services.cache import Cache, Lazy
from kinwise.tables.keys import Key
from kinwise_schemas.common import Notice
from kinwise_schemas.queries import Prediction

# Enough for the `where` lists that one application repeats. Each takes a byte for every example.
_CACHED_FILTERS = 16


class KeyIndex:
    """The positions of examples by key. A row that is an example at several cut-offs has them one after another."""

    def __init__(self, keys: Sequence[Key | None]) -> None:
        self._keys = keys
        self._last = {key: position for position, key in enumerate(keys)}

    def last(self, keys: Sequence[Key | None]) -> Indices:
        """Return the position of each row's last example, or −1 if it has none."""
        return indices([self._last.get(key, -1) for key in keys])

    def span(self, key: Key | None) -> slice:
        """Return the positions of all of a row's examples."""
        start = stop = self._last.get(key, -1) + 1
        while start > 0 and self._keys[start - 1] == key:
            start -= 1
        return slice(start, stop)


@dataclass(frozen=True)
class Precomputed:
    """Every row's prediction, or none; the `warnings` that go with any; and the `levels` to check a few rows by."""

    predictions: list[Prediction]
    warnings: list[Notice]
    levels: KnownLevels


@dataclass
class Batch:
    """Encodable `examples`, and the rows that they were made from.

    `own` is each one's position among the training examples, or −1. In a question about the future each has a
    cut-off, and `actuals` are their targets if the data tells them. `warnings` are about how inline rows were read.
    `outside` flags those that are not in the model's population, if any may not be. The other fields cache what queries
    compute for a batch of all the rows.
    """

    examples: Examples
    reached: Reached
    keys: Sequence[Key | None]
    own: Indices
    cutoffs: Indices | None = None
    actuals: pa.Array | None = None
    warnings: Sequence[Notice] = ()
    outside: Flags | None = None
    estimates: Lazy[Estimates] = field(default_factory=Lazy, init=False)
    precomputed: Lazy[Precomputed] = field(default_factory=Lazy, init=False)
    anchors: Lazy[Side] = field(default_factory=Lazy, init=False)
    pruner: Lazy[Pruner] = field(default_factory=Lazy, init=False)
    isolation: Lazy[Isolation] = field(default_factory=Lazy, init=False)
    root_rows: Lazy[pa.Table] = field(default_factory=Lazy, init=False)
    row_numbers: Lazy[Indices] = field(default_factory=Lazy, init=False)
    filters: Cache[str, Flags] = field(default_factory=lambda: Cache(_CACHED_FILTERS), init=False)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def lasts(self) -> Indices:
        """The position of the last example of each example's row."""
        return np.arange(len(self)) if self.cutoffs is None else self.index.last(self.keys)

    @cached_property
    def cells(self) -> int:
        """How many stored values were read for it."""
        return sum(len(step.data) * step.data.num_columns for step in self.reached.walk())

    def rows_at(self, path: Path, rows: Indices) -> list[dict[str, Any]]:
        """Return rows of one node of the forest, as the tables have them."""
        ranges = next(sets.rows.ranges for sets in self.examples.forest.walk() if sets.rows.node.path == path)
        return seen_rows(self.reached.at(path), *((rows,) if ranges is None else ranges.originals(rows)))

    def take(self, positions: Indices) -> "Batch":
        keys, cutoffs = [self.keys[p] for p in positions], None if self.cutoffs is None else self.cutoffs[positions]
        outside = None if self.outside is None else self.outside[positions]
        return Batch(self.examples.take(positions), self.reached, keys, self.own[positions], cutoffs, outside=outside)
