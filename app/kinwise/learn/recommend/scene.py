"""Who is like whom, and what goes with what, at one time.

Every list that a product runs through is cut to its strongest entries. So the work for a row is bounded, however many
rows and items there are, and similar rows are the best that this search finds, not always the best of all.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from kinwise.engine.arrays import Indices
from kinwise.engine.sparse import (
    Sparse,
    filled,
    only,
    rows_of,
    top,
    top_of_product,
    transposed,
    unit_rows,
    without_own,
)
from kinwise.learn.recommend.habits import Habits
from kinwise.learn.recommend.past import Pace, Party, Past

_SIMILAR = 100  # The similar rows of a row.
_RELATED = 50  # The related items of an item.
_ITEMS = 100  # The items that stand for a row.
_ROWS = 150  # The rows that stand for an item.
_TRAITS = 30  # The traits that stand for a row or an item.


class Scene:
    """Each part is worked out when it is first needed."""

    def __init__(self, past: Past, pace: Pace) -> None:
        self.past, self.habits = past, Habits(past, pace)

    @cached_property
    def _taste(self) -> Sparse:
        """Rows of length 1, in which an item counts more if it is rare, recent and repeated."""
        habits = self.habits
        rarity = np.log((1 + np.count_nonzero(habits.by_row())) / habits.takers[habits.what])
        return unit_rows(habits.weighted(np.sqrt(habits.events**0.5 * habits.freshness(4)) * rarity))

    @cached_property
    def _fans(self) -> Sparse:
        """For each item, the rows in whose taste it weighs most."""
        return top(transposed(self._taste), _ROWS)

    @cached_property
    def fresh(self) -> Sparse:
        """Each row's latest items."""
        return top(self.habits.weighted(self.habits.freshness(1.5) ** 2), 2 * _ITEMS)

    @cached_property
    def takers(self) -> Sparse:
        """For each item, all the rows that had it; the larger, the more lately and often."""
        return transposed(self.habits.weighted(self.habits.freshness(1.5) * self.habits.events**0.5))

    def similar(self, rows: Indices) -> Sparse:
        """For each of these rows, the others whose taste is nearest, with the cosine of the two."""
        return top(without_own(top(self._taste[rows], _ITEMS) @ self._fans, rows), _SIMILAR)

    @cached_property
    def related(self) -> Sparse:
        """For each item, the others that the same rows had, with the cosine of the two."""
        by_item = unit_rows(transposed(self._taste))
        found = top_of_product(top(by_item, _ROWS), top(transposed(by_item), _ITEMS), _RELATED + 1)
        return without_own(found, np.arange(found.shape[0]))

    @cached_property
    def item_traits(self) -> dict[str, Sparse]:
        return _weighed(self.past.items)

    @cached_property
    def known_items(self) -> int:
        return int(self.past.items.known.sum())

    @cached_property
    def all_bearers(self) -> dict[str, Sparse]:
        """For each trait, every known item that has it."""
        known = self.past.items.known
        return {name: transposed(only(each, known[rows_of(each)])) for name, each in self.past.items.traits.items()}

    @cached_property
    def _all_item_traits(self) -> Sparse:
        return _side_by_side(self.item_traits, len(self.past.items))

    @cached_property
    def _all_row_traits(self) -> Sparse:
        return _side_by_side(_weighed(self.past.rows), len(self.past.rows))

    @cached_property
    def _bearers(self) -> Sparse:
        """For each trait, the known items that have it: if they are many, the most popular."""
        found = transposed(self._all_item_traits)
        popular = top(filled(found, (self.habits.popularity * self.past.items.known)[found.indices]), _ROWS)
        return csr_array(found.multiply(popular > 0))

    def alike(self, items: Indices) -> Sparse:
        """For each of these items, those that share most of its traits."""
        return top(self._all_item_traits[items] @ self._bearers, _RELATED)

    @cached_property
    def _favourites(self) -> Sparse:
        """For each trait, the items that the rows with it had."""
        return unit_rows(top_of_product(transposed(self._all_row_traits), self.fresh, 2 * _ITEMS))

    @cached_property
    def links(self) -> Sparse:
        """Where the items are rows: each one's links, in either direction."""
        both = self.habits.had + transposed(self.habits.had)
        return filled(both, np.ones(both.nnz))

    @cached_property
    def _telling_links(self) -> Sparse:
        """A link to a row with few others says more."""
        return top(filled(self.links, 1 / np.log(2 + np.diff(self.links.indptr))[self.links.indices]), _ITEMS)

    def sources(self, rows: Indices) -> dict[str, Sparse]:
        """How strongly each source suggests items to these rows."""
        similar, own = self.similar(rows), unit_rows(self.fresh[rows])
        found = {
            "similar rows": filled(similar, similar.data**2) @ self.fresh,
            "related items": own @ self.related,
            "items with its items' traits": top(own @ self._all_item_traits, _TRAITS) @ self._bearers,
            "rows with its traits": self._all_row_traits[rows] @ self._favourites,
        }
        if self.past.are_rows:
            links = self._telling_links
            found |= {
                "links back": self.takers[rows],
                "common links": links[rows] @ filled(links, np.ones(links.nnz)),
                "items with its traits": self._all_item_traits[rows] @ self._bearers,
            }
        return found


def _weighed(party: Party) -> dict[str, Sparse]:
    """Rows of length 1, in which rare traits count more. One that no two known members share is left out."""
    found = {}
    for name, traits in party.traits.items():
        bearers = np.bincount(traits.indices[party.known[rows_of(traits)]], minlength=traits.shape[1])
        shared = only(traits, bearers[traits.indices] > 1)
        found[name] = unit_rows(top(filled(shared, np.log1p(party.known.sum() / bearers[shared.indices])), _TRAITS))
    return found


def _side_by_side(traits: dict[str, Sparse], count: int) -> Sparse:
    return unit_rows(hstack([csr_array((count, 1), dtype=np.float32), *traits.values()], format="csr"))
