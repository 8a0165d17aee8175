"""The examples that a query is about, with their keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kinwise.engine.arrays import Flags, Indices
from kinwise.engine.data.shape import Path
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples
from kinwise.examples.fetch.nested import seen_rows
from kinwise.examples.fetch.reach import Reached
from kinwise.learn.calibration import Estimates
from kinwise.learn.isolation import Isolation
from kinwise.model.known_levels import KnownLevels
from kinwise.services.cache import Lazy
from kinwise.tables.key_index import KeyIndex
from kinwise.tables.keys import Key
from kinwise_schemas.common import Notice
from kinwise_schemas.queries import Prediction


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
    cut-off. `warnings` are about how inline rows were read. `outside` flags those that are not in the model's
    population, if any may not be. The other fields cache what queries compute for a batch of all the rows.
    """

    examples: Examples
    reached: Reached
    keys: Sequence[Key | None]
    own: Indices
    cutoffs: Indices | None = None
    warnings: Sequence[Notice] = ()
    outside: Flags | None = None
    estimates: Lazy[Estimates] = field(default_factory=Lazy, init=False)
    precomputed: Lazy[Precomputed] = field(default_factory=Lazy, init=False)
    anchors: Lazy[Side] = field(default_factory=Lazy, init=False)
    isolation: Lazy[Isolation] = field(default_factory=Lazy, init=False)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def cells(self) -> int:
        """How many stored values were read for it."""
        return sum(len(step.data) * step.data.num_columns for step in self.reached.walk())

    def rows_at(self, path: Path, rows: Indices) -> list[dict[str, Any]]:
        """Return rows of one node of the forest, as the tables have them."""
        ranges = next(sets.rows.ranges for sets in self.examples.forest.walk() if sets.rows.node.path == path)
        return seen_rows(self.reached.at(path), *((rows,) if ranges is None else ranges.originals(rows)))

    def take(self, positions: Indices) -> "Batch":
        keys, cutoffs = (
            [self.keys[p] for p in positions.tolist()],
            None if self.cutoffs is None else self.cutoffs[positions],
        )
        outside = None if self.outside is None else self.outside[positions]
        return Batch(self.examples.take(positions), self.reached, keys, self.own[positions], cutoffs, outside=outside)
