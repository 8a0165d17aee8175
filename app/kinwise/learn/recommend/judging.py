"""How good lists are: the ranker's, and those of two plain rules."""

from collections import defaultdict

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, blocks, indices
from kinwise.engine.sparse import BLOCK, Sparse, rows_of, sizes, values_at, without
from kinwise.engine.threads import checkpoint
from kinwise.learn.recommend.candidates import Block
from kinwise.learn.recommend.ranker import Lists, Ranker
from kinwise.learn.recommend.scene import Scene

RANKER, POPULAR, OWN = "ranker", "most popular", "own most chosen"
MEASURES = ("map", "recall", "hit_rate")


def measures(owners: Indices, ranks: Indices, hits: Flags, wanted: Indices, k: int) -> Floats:
    """(lists, MEASURES) for the lists whose owner `wanted` any item. With h(r) the hits up to place r, from 1:

        average precision = Σ over the hits' places r of h(r) / r, over min(k, wanted)

    >>> measures(indices([0, 0, 0]), indices([0, 1, 2]), np.array([True, False, True]), indices([4, 0]), 3).round(3)
    array([[0.556, 0.5  , 1.   ]])
    """
    owners, ranks = owners[hits], ranks[hits]
    so_far = np.arange(len(owners)) - owners.searchsorted(owners) + 1
    precision, found = (np.bincount(owners, each, len(wanted))[wanted > 0] for each in (so_far / (ranks + 1), None))
    wanted = wanted[wanted > 0]
    return np.column_stack([precision / np.minimum(wanted, k), found / wanted, found > 0])


class Judge:
    """Gathers each row's measures at k, over all the items that it chose, and over those that were new to it."""

    def __init__(self, ranker: Ranker, k: int) -> None:
        self._ranker, self._k = ranker, k
        self._found: dict[tuple[str, str], list[Floats]] = defaultdict(list)

    def add(self, scene: Scene, rows: Indices, wanted: Sparse) -> None:
        habits = scene.habits
        popularity = habits.recent_takers + habits.popularity / (1 + habits.popularity.max())
        for part in blocks(len(rows), BLOCK):
            checkpoint()
            block, chosen = Block(scene, rows[part]), wanted[rows[part]]
            pairs, plain = (
                block.candidates(scene.past.items.known, self._k),
                block.plain_candidates(popularity, self._k),
            )
            self._add(RANKER, block, pairs, self._ranker.scores(block, pairs)[0], habits.popularity, chosen)
            self._add(POPULAR, block, plain, popularity[plain.indices], popularity, chosen)
            self._add(OWN, block, plain, values_at(block.had, plain).astype(float), popularity, chosen)

    def _add(self, name: str, block: Block, pairs: Sparse, scores: Floats, ties: Floats, wanted: Sparse) -> None:
        owners, items = rows_of(pairs), indices(pairs.indices)
        hits, new = values_at(wanted, pairs) > 0, values_at(block.had, pairs) == 0
        # A link that is there cannot be missing, so no list spends a place on it.
        ways = ("", new | (not self._ranker.fills_links), wanted), ("new_", new, without(wanted, block.had))
        for prefix, among, truth in ways:
            best = Lists.best(owners[among], items[among], scores[among], hits[among], ties[items[among]], self._k)
            self._found[name, prefix].append(measures(best.owners, best.ranks, best.seen, sizes(truth), self._k))

    def of_rows(self) -> Floats:
        """(rows, MEASURES) of the ranker's lists, in the order that the rows were added."""
        return np.concatenate(self._found[RANKER, ""])

    def figures(self, name: str) -> dict[str, float | None]:
        found = {prefix: np.concatenate(self._found[name, prefix]) for prefix in ("", "new_")}
        return {
            prefix + measure: float(each[:, n].mean()) if len(each) else None
            for prefix, each in found.items()
            for n, measure in enumerate(MEASURES)
        }
