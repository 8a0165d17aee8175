"""Which pairs of rows are worth comparing: a few dozen for each row, however many rows there are.

Each pass puts the tokens in a random order, the rare ones likelier first, and sorts the rows by their first few
(weighted MinHash, as in an LSH forest). Rows that share most of their tokens then often lie side by side.
"""

from collections.abc import Sequence

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.threads import parallel_map
from kinwise.learn.duplicates.columns import Column

_PASSES = 24
_DEPTH = 6  # The tokens that a pass sorts by: enough to tell a million rows apart.
_ORDERED = 8  # This many columns, the most telling, also get a pass in their own order.
# With few columns, all passes give much the same order. So one in `_WIDE_EVERY` pairs each row with the next few.
_WIDE, _WIDE_EVERY = 4, 7
_ALL_PAIRS = 200  # Up to this many rows, every pair is compared.


def candidates(columns: Sequence[Column], rows: Indices) -> tuple[Indices, Indices]:
    """Pairs of places among these rows, each once and the earlier first."""
    if len(rows) <= _ALL_PAIRS:
        first, second = np.triu_indices(len(rows), 1)
        return first, second
    tables, weights, count = [], [], 0
    for column in columns:
        table, bits = column.tokens()
        held = np.vstack([table, np.full(table.shape[1], -1)])[column.codes[rows]]
        tables.append(np.where(held < 0, -1, held + count).astype(np.int32))
        weights.append(bits)
        count += len(bits)
    tokens, rates = np.hstack(tables), np.maximum(np.concatenate(weights), 1e-3)
    telling = sorted(columns, key=lambda column: -len(column.bits))[:_ORDERED]

    def beside(number: int) -> Indices:
        keys = [telling[number % len(telling)].codes[rows]]
        if number >= len(telling):
            draws = np.append(np.random.default_rng(number).exponential(size=count) / rates, np.inf).astype(np.float32)
            keys += list(np.sort(draws[tokens], axis=1)[:, :_DEPTH].T[::-1])
        order = np.lexsort(keys)
        steps = range(1, _WIDE + 1) if number % _WIDE_EVERY == 0 else [1]
        first, second = np.hstack([(order[:-step], order[step:]) for step in steps])
        return np.minimum(first, second) * len(rows) + np.maximum(first, second)

    pairs = np.sort(np.concatenate(parallel_map(beside, range(len(telling) + _PASSES))))
    return np.divmod(pairs[np.append(True, pairs[1:] != pairs[:-1])], len(rows))
