"""Searching a model's examples for the nearest, a block at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles, blocks
from kinwise.engine.data.shape import WeightRule
from kinwise.engine.features.encoder import Encoder, matching_work
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side
from kinwise.engine.measures.measure import Examples, Measure, nearest
from kinwise.engine.measures.pruning import Pruner
from kinwise.engine.threads import parallel_map
from kinwise.errors import TooLarge
from kinwise.examples.parameters import check_weights
from kinwise.services.queries.serving.anchors import anchors_of
from kinwise.services.queries.serving.blocks import read_some
from kinwise.services.queries.serving.roster import Anchors, Roster
from kinwise.services.queries.serving.rosters import searched_roster
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.serving.stored_rows import passing
from kinwise.tables.keys import Key, canonical_keys
from kinwise_schemas.common import Condition
from kinwise_schemas.models import WeightedPlace
from kinwise_schemas.similar import ExampleKey

# The attribute comparisons of one request: about a minute of one core.
MOST_WORK = 1e12
# Handling a pair of rows at all, and comparing two texts, cost as much as this many attributes.
_PAIR_WORK = 30
_TEXT_WORK = 300
_WEIGHED = 1000  # The examples that show how much work their sets are.
_HELD = 2**20  # The neighbours that are held at once, before each row's nearest example is picked among them.


def pair_work(encoder: Encoder, examples: Examples | None = None) -> float:
    """Return about how many attribute comparisons two examples take; without them, at least how many."""
    work: float = _PAIR_WORK + encoder.width + _TEXT_WORK * len(encoder.texts)
    if encoder.sets and examples is not None:
        work += matching_work(examples.forest, examples.rows, encoder.recipe.max_set_size)
    return work


def check_work(queries: int, searched: int, work: float, remedy: str) -> None:
    """Refuse too long a search. One row may always be asked about."""
    if queries > (most := max(int(MOST_WORK / work / max(searched, 1)), 1)):
        raise TooLarge(
            f"With this model, one request compares at most {most:,} rows with {searched:,} others, not {queries:,}. "
            + remedy,
            code="too_many_comparisons",
        )


def check_table(served: ServedModel) -> None:
    """Refuse to compare all rows with all, if the table's size shows that it is too much before any is read."""
    check_work(served.root.rows, served.root.rows, pair_work(served.model.measure.encoder), _NARROW)


_NARROW = "Ask `similar` about fewer `keys` at a time, or search fewer rows with `where`."


@dataclass(frozen=True)
class Search:
    """The `allowed` ones of the `searched` examples, under the `measure` that the request's `rules` give.

    Of the examples that are one of the `units`, only the nearest is listed. A unit is a row, at any of its cut-offs.
    """

    served: ServedModel
    searched: Roster
    encoded: Anchors
    measure: Measure
    rules: Sequence[WeightRule]
    allowed: Flags
    units: Indices

    @classmethod
    def of(
        cls,
        served: ServedModel,
        where: Sequence[Condition],
        among: Sequence[ExampleKey] | None = None,
        weights: Sequence[WeightedPlace] = (),
    ) -> "Search":
        measure, searched = served.model.measure, searched_roster(served)
        anchors = anchors_of(served, searched)
        if rules := served.model.plan.weight_rules(weights):
            check_weights(measure.encoder.recipe, measure.encoder.node, rules)
            measure = measure.reweighted(measure.encoder.weights(rules))
        allowed, units = passing(served, searched, where), searched.lasts
        if searched.cutoffs is not None:
            allowed = allowed & served.is_over(searched.cutoffs)
        if among is not None:
            named, dated = _among(served, searched, among)
            # An example that is asked for by its cut-off is listed, even beside another of its row.
            allowed, units = allowed & named, np.where(dated, len(units) + np.arange(len(units)), units)
        return cls(served, searched, anchors, measure, rules, allowed, units)

    @property
    def anchors(self) -> Side:
        return self.encoded.side

    @cached_property
    def _repeats(self) -> int:
        """The most examples that one row has."""
        return 1 if self.searched.cutoffs is None else int(np.bincount(self.searched.lasts).max(initial=1))

    def check(self, queries: int) -> None:
        if queries > 1:
            check_work(queries, int(self.allowed.sum()), self._pair_work, _NARROW)

    @cached_property
    def _pair_work(self) -> float:
        encoder, everyone = self.measure.encoder, np.arange(len(self.searched))
        some = read_some(self.served, self.searched, everyone, _WEIGHED).examples if encoder.sets else None
        return pair_work(encoder, some)

    def nearest(self, side: Side, keys: Sequence[Key | None], k: int) -> tuple[Indices, Singles]:
        """Return the positions of each query's neighbours among other rows, and their distances; −1 past the last."""
        self.check(len(side))
        own = self.searched.last(keys)
        # So many examples hold k other rows, whichever they are.
        enough = (k + 1) * self._repeats
        shortlist = self._shortlist(side, own, enough)
        k, enough, anchors = min(k, len(shortlist)), min(enough, len(shortlist)), self.anchors[shortlist]
        found, gaps = np.full((len(side), k), -1), np.zeros((len(side), k), np.float32)
        for block in blocks(len(side) if k else 0, _HELD // max(enough, 1)):
            near, distances = nearest(self.measure.between, anchors, side[block], enough)
            positions = shortlist[near]
            listed = (near >= 0) & (self.searched.lasts[positions] != own[block, None])
            if self._repeats > 1:
                listed &= _is_first(self.units[positions])
            ranks = np.cumsum(listed, axis=1) - 1
            i, j = np.nonzero(listed & (ranks < k))
            found[block][i, ranks[i, j]], gaps[block][i, ranks[i, j]] = positions[i, j], distances[i, j]
        return found, gaps

    def _shortlist(self, side: Side, own: Indices, count: int) -> Indices:
        """Return some allowed examples, with each query's `count` nearest among them."""
        rows = self.anchors.rows
        if len(side) > 1 or not Pruner.suits(self.measure, rows):
            return np.flatnonzero(self.allowed)
        pruner, positions = (
            self.encoded.pruner.get(lambda: Pruner.of(self.served.model.measure, rows)),
            self.encoded.positions,
        )
        # The last entry serves rows of the shelf that are no example any more.
        allowed = np.append(self.allowed, False)
        allowed[own] = False
        shelved, place = allowed[positions], self.anchors.chosen[own[0]] if own[0] >= 0 else -1
        found = pruner.shortlist(self.measure, side.rows.take(side.chosen), shelved, count, int(place))
        return np.sort(positions[np.append(found, len(pruner) + np.flatnonzero(shelved[len(pruner) :]))])

    def nearest_together(
        self, side: Side, keys: Sequence[Key | None], liked: int, k: int
    ) -> tuple[Indices, Singles, Indices]:
        """Return the examples most like the first `liked` queries and unlike the rest, which are never listed.

        With them come their distances, and each one's nearest liked query. For d⁺ and d⁻, the distances to the two
        groups, that is d⁺, or with both groups d⁺ / (d⁺ + d⁻).
        """
        self.check(len(side))
        own = self.searched.last(keys)
        shortlist = np.flatnonzero(self.allowed & ~np.isin(self.searched.lasts, own))

        def measure(block: slice) -> tuple[Singles, Indices]:
            matrix = self.measure.between(self.anchors[shortlist[block]], side)
            gaps = _to_group(matrix[:, :liked])
            if liked < len(side):
                both = gaps + _to_group(matrix[:, liked:])
                gaps = np.divide(gaps, both, out=np.full_like(gaps, 0.5), where=both > 0)
            return gaps, matrix[:, :liked].argmin(axis=1)

        if not len(shortlist):
            return shortlist, np.zeros(0, np.float32), shortlist
        parts = parallel_map(measure, blocks(len(shortlist), BLOCK_PAIRS // len(side)))
        gaps, closest = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(gaps, kind="stable")[: k * self._repeats]
        chosen = order[_is_first(self.units[shortlist[order]][None])[0]][:k]
        return shortlist[chosen], gaps[chosen], closest[chosen]


def _to_group(matrix: Singles) -> Singles:
    """Return each row's mean distance to the nearest √m of the m columns.

    The mean over all would favour the average row, and the nearest alone would ignore what the group has in common.
    """
    count = round(math.sqrt(matrix.shape[1]))
    return np.partition(matrix, count - 1, axis=1)[:, :count].mean(axis=1)


def _is_first(units: Indices) -> Flags:
    """Return whether each entry is the first of its value in its row.

    >>> _is_first(np.array([[7, 3, 7, 5]])).tolist()
    [[True, True, False, True]]
    """
    order = np.argsort(units, axis=1, kind="stable")
    first = np.empty(units.shape, bool)
    np.put_along_axis(first, order, np.diff(np.take_along_axis(units, order, 1), prepend=-1) != 0, 1)
    return first


def _among(served: ServedModel, searched: Roster, among: Sequence[ExampleKey]) -> tuple[Flags, Flags]:
    """Return which of the searched examples `among` names, and which of them by their cut-off."""
    named, dated = np.zeros((2, len(searched)), bool)
    for span, each in zip(
        searched.spans(canonical_keys(served.root, [each.key for each in among])), among, strict=True
    ):
        time = None if each.at is None else served.at(each.at).asked
        if time is None or searched.cutoffs is None:
            named[span] = True
        else:
            dated[span] |= searched.cutoffs[span] == time
    return named | dated, dated
