"""The few pairs of a row and an item that are worth scoring, and their attributes."""

from functools import cached_property, reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array

from kinwise.engine.arrays import Flags, Floats, Indices, expand, indices
from kinwise.engine.sparse import (
    Sparse,
    filled,
    only,
    rows_of,
    sizes,
    top,
    top_of_product,
    values_at,
    without,
    without_own,
)
from kinwise.learn.recommend.habits import Columns, ratio
from kinwise.learn.recommend.scene import Scene

_OWN = 200  # Of the items that a row has had.
_POPULAR = 50
_SUGGESTED = {"similar rows": 80}  # The new items that a source may add.
_USUALLY_SUGGESTED = 30
_AUDIENCE = 400  # The rows that each way of finding an item's takers may add.


class Block:
    """Some rows of a scene. A matrix of pairs has a row for each of them, and a column for every item."""

    def __init__(self, scene: Scene, rows: Indices) -> None:
        self.scene, self.rows = scene, rows
        self.had = scene.habits.had[rows]

    @cached_property
    def _sources(self) -> dict[str, Sparse]:
        return self.scene.sources(self.rows)

    @cached_property
    def _own(self) -> Indices:
        """The position among the scene's pairs of each entry of `had`."""
        offsets = indices(self.scene.habits.had.indptr)
        return expand(offsets[self.rows], offsets[self.rows + 1])[0]

    def candidates(self, allowed: Flags, k: int) -> Sparse:
        """Of the `allowed` items, each row's own, and at least k new ones if there are so many."""
        strength = self.scene.habits.of_pairs["long memory"][self._own] + 1e-9
        found = [top(self._among(filled(self.had, strength), allowed), max(_OWN, k))]
        found.append(first_new(self.scene.habits.popularity, allowed, self._barred, max(_POPULAR, k)))
        for name, source in self._sources.items():
            strength = source.data * allowed[source.indices] * (values_at(self._barred, source) == 0)
            found.append(top(filled(source, strength), _SUGGESTED.get(name, _USUALLY_SUGGESTED)))
        return union(found)

    def plain_candidates(self, popularity: Floats, k: int) -> Sparse:
        """All of each row's own items, and the k most popular new ones."""
        known = self.scene.past.items.known
        return union([self._among(self.had, known), first_new(popularity, known, self._barred, k)])

    @cached_property
    def _barred(self) -> Sparse:
        """What is no new item: a row's own, and the row itself."""
        if not self.scene.past.are_rows:
            return self.had
        count = len(self.rows)
        return self.had + csr_array((np.ones(count, np.float32), self.rows, np.arange(count + 1)), self.had.shape)

    @staticmethod
    def _among(pairs: Sparse, allowed: Flags) -> Sparse:
        return only(pairs, allowed[pairs.indices])

    def attributes(self, pairs: Sparse) -> Columns:
        """Those of a pair do not depend on which other pairs are asked for."""
        scene, habits, local, items = self.scene, self.scene.habits, rows_of(pairs), indices(pairs.indices)
        rows = self.rows[local]
        # Single precision counts exactly only so far, so places are counted within each row.
        within = np.arange(self.had.nnz) - self.had.indptr[rows_of(self.had)] + 1
        places = indices(values_at(filled(self.had, within), pairs))
        seen, columns = np.flatnonzero(places), {}
        own = habits.had.indptr[rows[seen]] + places[seen] - 1
        for name, values in habits.of_pairs.items():
            columns[f"pair: {name}"] = column = np.full(pairs.nnz, np.nan)
            column[seen] = values[own]
        columns |= {f"row: {name}": values[rows] for name, values in habits.of_rows.items()}
        columns |= {f"item: {name}": values[items] for name, values in habits.of_items.items()}
        for name, usual in habits.usual_numbers.items():
            columns[f"above its usual: {name}"] = scene.past.items.numbers[name][items] - usual[rows]
        for name, source in self._sources.items():
            columns[f"source: {name}"] = strength = values_at(source, pairs).astype(float)
            columns[f"share of the best: {name}"] = ratio(strength, top(source, 1).sum(axis=1)[local])
        fresh = scene.fresh[self.rows]
        for name, traits in scene.item_traits.items():
            columns[f"liking: {name}"] = ratio(_dots(fresh @ traits, traits, pairs), fresh.sum(axis=1)[local])
        return columns


def _dots(profiles: Sparse, traits: Sparse, pairs: Sparse) -> Floats:
    """profiles[r] · traits[i] for each pair (r, i)."""
    held = traits[pairs.indices]
    asked = csr_array((held.data, held.indices, held.indptr[pairs.indptr]), profiles.shape)
    return np.bincount(rows_of(held), values_at(profiles, asked) * held.data, pairs.nnz).astype(float)


def union(parts: list[Sparse]) -> Sparse:
    return reduce(add, (filled(part, np.ones(part.nnz)) for part in parts)).sorted_indices()


def first_new(merit: Floats, allowed: Flags, barred: Sparse, k: int) -> Sparse:
    """For each row of `barred`, the k allowed columns of most merit that it lacks."""
    needed, best = k + sizes(barred), np.flatnonzero(allowed)
    if len(best) > (most := int(needed.max(initial=k))):
        best = best[merit[best] >= np.partition(merit[best], -most)[-most]]
    best = best[np.argsort(-merit[best], kind="stable")]
    places, offsets = expand(0 * needed, np.minimum(needed, len(best)))
    offered = csr_array((np.ones(len(places), np.float32), best[places], offsets), barred.shape)
    return top(without(offered, barred), k)


def audience_candidates(scene: Scene, items: Indices, allowed: Flags, k: int) -> Sparse:
    """For each item, of the `allowed` rows: its takers, those of related and of alike items, and the most active."""
    count, activity = max(_AUDIENCE, 2 * k), scene.habits.of_rows["fresh items"] + 1e-9
    takers = filled(scene.takers, scene.takers.data * allowed[scene.takers.indices])
    own, takers = scene.takers[items], top(takers, count)
    found = [takers[items], first_new(activity, allowed, own, count)]
    found += [top_of_product(near, takers, count) for near in (scene.related[items], scene.alike(items))]
    if not scene.past.are_rows:
        return union(found)
    near = scene.links[items] + scene.links[items] @ scene.links
    found.append(top(filled(near, near.data * allowed[near.indices]), count))
    return without_own(union(found), items)
