"""Scoring candidates, and listing the best."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, blocks, indices, offsets_of
from kinwise.engine.sparse import BLOCK, Sparse, rows_of, sizes, transposed, values_at, without
from kinwise.engine.threads import parallel_map
from kinwise.learn.recommend.candidates import Block, audience_candidates
from kinwise.learn.recommend.odds import Odds
from kinwise.learn.recommend.past import Pace
from kinwise.learn.recommend.scene import Scene

_AT_ONCE = 8 * BLOCK  # The rows whose lists are made side by side, and held at one time.


@dataclass(frozen=True)
class Lists:
    """Entry e puts `chosen[e]` at place `ranks[e]`, from 0, of list `owners[e]`. They are in that order."""

    owners: Indices
    ranks: Indices
    chosen: Indices
    scores: Floats
    seen: Flags

    @classmethod
    def best(cls, owners: Indices, chosen: Indices, scores: Floats, seen: Flags, ties: Floats, k: int) -> "Lists":
        """Each owner's k best. Of equal scores, the one with more in `ties` comes first."""
        order = np.lexsort((chosen, -ties, -scores, owners))
        ranks = np.arange(len(order)) - offsets_of(np.bincount(owners))[owners[order]]
        kept = order[ranks < k]
        return cls(owners[kept], ranks[ranks < k], chosen[kept], scores[kept], seen[kept])


@dataclass(frozen=True)
class Ranker:
    """A score is the chance that a row chooses anything, by `activity`, times that of this item then, by `choice`.

    A ranker that `fills_links` scores what is missing, so a link that is there has the score 1.
    """

    pace: Pace
    choice: Odds
    activity: Odds
    fills_links: bool

    def scores(self, block: Block, pairs: Sparse) -> tuple[Floats, Flags]:
        """Each pair's score, and whether the row has had the item."""
        own = {name: values[block.rows] for name, values in block.scene.habits.of_rows.items()}
        scores = self.activity.chances(own)[rows_of(pairs)] * self.choice.chances(block.attributes(pairs))
        seen = values_at(block.had, pairs) > 0
        return np.where(seen & self.fills_links, 1.0, scores), seen

    def items_for(self, scene: Scene, rows: Indices, allowed: Flags, k: int, *, new_only: bool) -> Iterator[Lists]:
        """The rows' lists, some at a time. An owner is a position among the `rows`."""

        def listed(part: slice) -> Lists:
            block = Block(scene, rows[part])
            pairs = block.candidates(allowed, k)
            pairs = without(pairs, block.had) if new_only else pairs
            items = indices(pairs.indices)
            scores, seen = self.scores(block, pairs)
            return Lists.best(rows_of(pairs) + part.start, items, scores, seen, scene.habits.popularity[items], k)

        parts = blocks(len(rows), BLOCK)
        # The first goes alone, so that the others find the scene worked out.
        yield from map(listed, parts[:1])
        for wave in blocks(len(parts) - 1, _AT_ONCE // BLOCK):
            yield from parallel_map(listed, parts[1:][wave])

    def rows_for(self, scene: Scene, items: Indices, allowed: Flags, k: int, *, new_only: bool) -> Lists:
        """The likeliest rows for each of the items, which are distinct. An owner is a position among the `items`."""
        found = audience_candidates(scene, items, allowed, k)
        by_row = transposed(without(found, scene.takers[items]) if new_only else found)
        rows = np.flatnonzero(sizes(by_row))

        def scored(part: slice) -> tuple[Floats, Flags]:
            own = by_row[rows[part]]
            pairs = Sparse((own.data, items[own.indices], own.indptr), (own.shape[0], len(scene.past.items)))
            return self.scores(Block(scene, rows[part]), pairs)

        parts = [scored(part) for part in blocks(len(rows), BLOCK) or [slice(0)]]
        scores, seen = map(np.concatenate, zip(*parts, strict=True))
        chosen = rows_of(by_row)
        return Lists.best(indices(by_row.indices), chosen, scores, seen, scene.habits.of_rows["fresh items"][chosen], k)
