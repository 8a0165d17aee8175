"""Finding the nearest rows to one example without reading most of their columns.

No column's part of a distance is negative. So a row that is too far on a few telling columns is too far.
"""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles, blocks
from kinwise.engine.data.rows import Rows
from kinwise.engine.kernels.nearest import STEP, prune
from kinwise.engine.kernels.rows import paired_distances
from kinwise.engine.kernels.trees import Leaves
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Measure, Weighted
from kinwise.engine.measures.trees import Likeness

_COLUMNS = 24  # The most columns that are copied. Each costs memory for every row, and tells less than the last.
_PAIRS = 1024  # Random pairs of rows that rank the columns. A wrong order costs only time.
_BLOCK = 4096  # Rows that are transposed at once, to stay in cache.
# With fewer rows, measuring them all is as quick.
FEWEST_ROWS = 2048


@dataclass(frozen=True)
class Pruner:
    """`head` is a column-major copy of the `columns` that add the most to a typical distance, the most first.

    For a measure with trees, `leaves` are the rows'.
    """

    values: Singles
    columns: Indices
    head: Singles
    leaves: Leaves | None

    def __len__(self) -> int:
        return len(self.values)

    @staticmethod
    def suits(measure: Measure, rows: Rows) -> bool:
        return type(measure) in (Weighted, Likeness) and len(rows) >= FEWEST_ROWS and not (rows.texts or rows.sets)

    @classmethod
    def of(cls, measure: Measure, rows: Rows) -> "Pruner":
        values, width = rows.values, rows.values.shape[1]
        left, right = np.random.default_rng(0).integers(len(rows), size=(2, _PAIRS))
        parts = np.empty((_PAIRS, width), np.float32)
        paired_distances(values, left, values, right, parts)
        columns = np.argsort(-parts.mean(axis=0) * _weights(measure))[: min(_COLUMNS, width // STEP * STEP)]
        head = np.empty((len(columns), len(rows)), np.float32)
        for block in blocks(len(rows), _BLOCK):
            head[:, block] = values[block, columns].T
        return cls(
            values, columns, head, measure.trees.leaves(Side.of(rows)) if isinstance(measure, Likeness) else None
        )

    def shortlist(self, measure: Measure, query: Rows, allowed: Flags, k: int, own: int) -> Indices:
        """In order, some allowed rows other than `own`: among them the k nearest, and all that tie with those.

        The measure may have other weights than the one that the pruner was made for.
        """
        known, weights = np.zeros(0, np.float32), _weights(measure)
        if isinstance(measure, Likeness) and self.leaves is not None:
            known = measure.of_leaves(measure.trees.leaves(Side.of(query)), self.leaves)[0]
            weights = weights * np.float32(1 - measure.share)
        return np.sort(prune(self.values, self.head, self.columns, query.values[0], weights, known, allowed, k, own))


def _weights(measure: Measure) -> Singles:
    return np.atleast_2d(measure.weights)[0, measure.encoder.span] / np.float32(max(measure.encoder.width, 1))
