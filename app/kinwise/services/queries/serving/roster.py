"""Which examples there are, without all that they reach; and what is worked out once for all of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.data.shelf import Shelf
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.pruning import Pruner
from kinwise.learn.calibration import Estimates
from kinwise.services.cache import Cache, Lazy
from kinwise.services.queries.serving.batch import Batch
from kinwise.tables.keys import Key, keys_from_arrow, keys_to_arrow
from kinwise.tables.layout import Layout, Table

# Enough for the `where` lists that one application repeats. Each takes a byte for every example.
_CACHED_FILTERS = 16


@dataclass(frozen=True)
class Scores:
    """Some examples' estimates, whether each was `trained` on, and whether it holds a level that training never saw."""

    estimates: Estimates
    trained: Flags
    unseen: Flags

    def take(self, positions: Indices) -> "Scores":
        return Scores(self.estimates.take(positions), self.trained[positions], self.unseen[positions])


@dataclass(frozen=True)
class Anchors:
    """A roster's examples as a measure reads them, with ages that count back from `end`.

    The `side` picks them among the rows of a `shelf`, which also has those of other versions of the dataset. The
    `pruner` knows the first of its rows. `unseen` is as in `Scores`.
    """

    shelf: Shelf
    side: Side
    unseen: Flags
    end: int | None
    pruner: Lazy[Pruner] = field(default_factory=Lazy)

    @cached_property
    def positions(self) -> Indices:
        """The example that each of the shelf's rows is, or −1."""
        found = np.full(len(self.side.rows), -1)
        found[self.side.chosen] = np.arange(len(self.side))
        return found


@dataclass(frozen=True, eq=False)
class Roster:
    """Examples of one `version` of a dataset, in order of key and then of cut-off.

    Each is the row of the `root` with one of the `numbers`, whose key is in the `key_columns`. In a question about the
    future each has a cut-off, and `actuals` are their targets if the data tells them. The other fields are caches:
    `whole` has all the examples as one batch, and `shown` counts the times that some of their rows were.
    """

    version: int
    layout: Layout
    root: Table
    numbers: Indices
    key_columns: list[pa.Array]
    cutoffs: Indices | None = None
    actuals: pa.Array | None = None
    anchors: Lazy[Anchors] = field(default_factory=Lazy)
    whole: Lazy[Batch] = field(default_factory=Lazy, init=False)
    scores: Lazy[Scores] = field(default_factory=Lazy, init=False)
    root_rows: Lazy[pa.Table] = field(default_factory=Lazy, init=False)
    shown: Iterator[int] = field(default_factory=lambda: count(1), init=False)
    filters: Cache[str, Flags] = field(default_factory=lambda: Cache(_CACHED_FILTERS), init=False)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def cells(self) -> int:
        """How many values it holds. An encoded one takes half the room."""
        whole, anchors = self.whole.value, self.anchors.value
        return 3 * len(self) + (whole.cells if whole else 0) + (anchors.side.rows.values.size // 2 if anchors else 0)

    def keys_at(self, positions: Indices) -> list[Key]:
        return keys_from_arrow(self.root, [column.take(positions) for column in self.key_columns])

    @cached_property
    def lasts(self) -> Indices:
        """The position of the last example of each example's row."""
        if self.cutoffs is None:
            return np.arange(len(self))
        ends = np.flatnonzero(np.diff(self.numbers, append=-1))
        return np.repeat(ends, np.diff(ends, prepend=-1))

    def last(self, keys: Sequence[Key | None]) -> Indices:
        """Return the position of each row's last example, or −1 if it has none."""
        return indices([span.stop - 1 if span.start < span.stop else -1 for span in self.spans(keys)])

    def spans(self, keys: Sequence[Key | None]) -> list[slice]:
        """Return the positions of all of each row's examples."""
        parts = keys_to_arrow(self.root, [key for key in keys if key is not None])
        spans = (self.span_of(key) for key in zip(*(part.to_pylist() for part in parts), strict=True))
        return [slice(0, 0) if key is None else next(spans) for key in keys]

    def span_of(self, stored: tuple[Any, ...]) -> slice:
        """Return where the examples with these values of the key columns lie, or would lie."""
        if None in stored:
            return slice(0, 0)

        def key_at(position: int) -> tuple[Any, ...]:
            return tuple(column[position].as_py() for column in self.key_columns)

        start = bisect_left(everyone := range(len(self)), stored, key=key_at)
        most = len(self) if self.cutoffs is not None else min(start + 1, len(self))
        return slice(start, bisect_right(everyone, stored, start, most, key=key_at))
