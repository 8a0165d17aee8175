"""The facts that speak for an item in a row's list. Each is counted anew from all the events, with nothing cut."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kinwise.engine.arrays import Indices, indices
from kinwise.engine.sparse import Sparse, columns_in
from kinwise.learn.recommend.scene import Scene

Kind = Literal["own", "similar_rows", "common_links", "related_item", "shared_trait", "popular"]

_FEWEST = 2  # One other row is an anecdote.
_MOST_NAMED = 100
_ENOUGH = 2  # A row's own history and its similar rows say more than any further fact.


@dataclass(frozen=True)
class Fact:
    """It names some `rows` or some `items`. A shared trait is column `label` of the items' `trait`."""

    kind: Kind
    count: int
    of: int | None = None
    days: float | None = None
    rows: Indices = field(default_factory=lambda: indices([]))
    items: Indices = field(default_factory=lambda: indices([]))
    trait: str = ""
    label: int = 0


class Evidence:
    """For some distinct rows of a scene, in order."""

    def __init__(self, scene: Scene, rows: Indices) -> None:
        self._scene, self._rows, self._similar = scene, rows, scene.similar(rows)

    def facts(self, row: int, item: int) -> list[Fact]:
        """The most telling first. There is always one."""
        own, takers = columns_in(self._scene.habits.had, row), columns_in(self._scene.takers, item)
        found = [*self._own(row, item, own), *self._similar_rows(row, takers), *self._common_links(row, item)]
        for more in (self._related_item(item, own, takers), self._shared_trait(item, own)):
            found += more if len(found) < _ENOUGH or found[0].kind != "own" else ()
        habits = self._scene.habits
        recent = int(habits.recent_takers[item])
        if len(found) < _ENOUGH and (len(takers) or not found):
            found.append(Fact("popular", recent or len(takers), days=habits.pace.window if recent else None))
        return found

    def _own(self, row: int, item: int, own: Indices) -> Iterator[Fact]:
        habits = self._scene.habits
        for pair in habits.had.indptr[row] + np.flatnonzero(own == item):
            yield Fact("own", int(habits.events[pair]), days=float(habits.since_last[pair]))

    def _similar_rows(self, row: int, takers: Indices) -> Iterator[Fact]:
        similar, nearness = _entries(self._similar, int(self._rows.searchsorted(row)))
        similar = similar[np.argsort(-nearness, kind="stable")]
        if len(found := similar[_among(similar, takers)]) >= _FEWEST:
            yield Fact("similar_rows", len(found), len(similar), rows=found)

    def _common_links(self, row: int, item: int) -> Iterator[Fact]:
        if self._scene.past.are_rows:
            shared = np.intersect1d(columns_in(self._scene.links, row), columns_in(self._scene.links, item))
            if len(shared):
                yield Fact("common_links", len(shared), rows=shared[:_MOST_NAMED])

    def _related_item(self, item: int, own: Indices, takers: Indices) -> Iterator[Fact]:
        related, strength = _entries(self._scene.related, item)
        if (had := _among(related, own)).any():
            best = related[had][[strength[had].argmax()]]
            others = columns_in(self._scene.takers, best[0])
            if (both := int(_among(others, takers).sum())) >= _FEWEST:
                yield Fact("related_item", both, len(others), items=best)

    def _shared_trait(self, item: int, own: Indices) -> Iterator[Fact]:
        """The one for which the row's items that have it, times its rarity, are most."""
        scene, own, best, found = self._scene, own[own != item], 0.0, None
        for name, traits in scene.item_traits.items():
            for label in columns_in(traits, item).tolist():
                bearers = columns_in(scene.all_bearers[name], label)
                if not len(sharing := own[_among(own, bearers)]):
                    continue
                # It must be at least twice as common among the row's items as among all.
                lift = (len(sharing) / len(own)) / (len(bearers) / scene.known_items)
                if (merit := len(sharing) * np.log(lift / 2)) > best:
                    best, named = merit, sharing[:_MOST_NAMED]
                    found = Fact("shared_trait", len(sharing), len(own), items=named, trait=name, label=label)
        yield from [found] if found else ()


def _entries(entries: Sparse, row: int) -> tuple[Indices, np.ndarray]:
    return columns_in(entries, row), entries.data[entries.indptr[row] : entries.indptr[row + 1]]


def _among(some: Indices, ordered: Indices) -> np.ndarray:
    return ordered.searchsorted(some, "right") > ordered.searchsorted(some)
