"""Tastes: what a row's sets point at, such as products or genres, as a few numbers. No target is read."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from kinwise.engine.arrays import Indices, sample
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.levels import pairs_of, what_to_ignore
from kinwise.engine.deferred import Deferred
from kinwise.engine.features.habits import describes, is_own
from kinwise.engine.features.scores import Taste, TokenWeights, Vocabulary
from kinwise.engine.features.tokens import Bag

extmath = Deferred("sklearn.utils.extmath")

_MOST_ROWS = 1024  # The latest rows of each set that are read.
_MOST_TOKENS = 2**15  # The tokens of one vocabulary. Those that the fewest rows hold give way.
_ENTRIES = 2_000_000  # About this many rows of sets are read to learn from.
_FEW_LEVELS = 12  # A column with no more levels than this has a share for each, which says it all.
_NAME = 0.5  # A looked-up column with a level for over this share of its rows only names them.


def bags_of(forest: Forest, trail: tuple[int, ...], rows: Indices) -> Iterator[tuple[str, Bag]]:
    """The keys and the columns of many levels in these rows' set at the end of `trail`, and in the sets below it.

    Each comes with the name of what it points at.
    """
    sets = forest.sets[trail[-1]]
    reached, node = sets.some_members(forest.held_by(trail[-1], rows)[0]), sets.rows.node
    keys = {key.path: n for n, key in enumerate(node.identifiers)}
    yield from ((node.identifiers[n].table, Bag(trail, n, "key", _MOST_ROWS)) for n in keys.values())
    for n, field in enumerate(node.fields):
        if field.kind == "nominal" and len(counts := sets.rows.labels(n, reached).counts()) > _FEW_LEVELS:
            key = keys.get(field.path)
            named = np.inf if key is None else len(np.unique(sets.rows.numbers_in(sets.rows.identifiers[key], reached)))
            if len(counts) < _NAME * named:
                yield field.column, Bag(trail, n, "level", _MOST_ROWS, what_to_ignore(counts, pairs_of(field)))
    for below in range(len(node.sets)):
        if is_own(sets.rows, below) or describes(sets.rows, below):
            yield from bags_of(sets.rows, (*trail, below), reached)


def read_holdings(bag: Bag, forest: Forest, rows: Indices, rng: np.random.Generator) -> tuple[Vocabulary, csr_array]:
    """The tokens that some of these rows share, and those rows' TF-IDF vectors."""
    size, below = 1.0, forest
    for position in bag.trail:
        sets = below.sets[position]
        size, below = size * np.minimum(sets.sizes, bag.most).mean(), sets.rows
    rows = sample(rows, int(max(_ENTRIES / max(size, 10), 2000)), rng)
    counts = bag.counts(forest, rows)
    holders = np.bincount(counts.matrix.indices, minlength=len(counts.tokens))
    kept = np.lexsort((counts.tokens, -holders))[:_MOST_TOKENS]
    kept = kept[holders[kept] > 1]
    kept = kept[np.argsort(counts.tokens[kept])]
    vocabulary = Vocabulary(bag, counts.tokens[kept], np.log1p(len(rows) / holders[kept]).astype(np.float32))
    return vocabulary, vocabulary.weigh(counts).sorted_indices() if len(kept) else csr_array((len(rows), 0))


def learn_taste(vocabulary: Vocabulary, holdings: csr_array, width: int, rng: np.random.Generator) -> Taste:
    """Latent semantic analysis, with at most `width` axes.

    They are turned at random, so that all vary alike and the sum of their gaps follows the angle between two rows.
    """
    width = min(width, *holdings.shape)
    axes = extmath.randomized_svd(holdings, width, n_iter=3, random_state=int(rng.integers(2**31)))[2].T
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    return Taste(TokenWeights((vocabulary,), np.ascontiguousarray(axes @ turn, np.float32)))
