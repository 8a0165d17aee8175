"""Decision trees over the flat attributes of encoded rows, and the likeness of rows that share their leaves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles, blocks, indices
from kinwise.engine.kernels import MISSING
from kinwise.engine.kernels.trees import GAP_BIN, Leaves, find_leaves, leaf_distances, parting_nodes
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Weighted
from kinwise.engine.threads import parallel_map

_BLOCK = 2**14  # Rows that one piece of work sends down the trees.


@dataclass(frozen=True, eq=False)
class Trees:
    """Tree t is the nodes from roots[t] to the next root. `engine/kernels/trees.py` says how nodes send rows on."""

    roots: Indices
    columns: Indices
    thresholds: Singles
    gaps_left: Flags
    children: Indices

    def leaves(self, side: Side) -> Leaves:
        """The (trees, rows) nodes at which these rows end."""
        pieces = blocks(len(side), _BLOCK) or [slice(0)]
        found = parallel_map(lambda piece: self.leaves_of(side.rows.values, side.chosen[piece]), pieces)
        return np.hstack(found) if len(found) > 1 else found[0]

    def leaves_of(self, values: Singles, rows: Indices) -> Leaves:
        return find_leaves(values, rows, *self._by_bins)

    @cached_property
    def _by_bins(self) -> tuple[Indices, Indices, Singles, Indices, Indices, Indices]:
        """The trees as `find_leaves` takes them. A column with too many thresholds for a byte has several groups."""
        nodes = np.flatnonzero(self.columns >= 0)
        order = np.lexsort((self.thresholds[nodes], self.columns[nodes]))
        columns, edges = self.columns[nodes[order]], self.thresholds[nodes[order]]
        is_new = np.append(True, (columns[1:] != columns[:-1]) | (edges[1:] != edges[:-1]))[: len(nodes)]
        columns, edges, places = columns[is_new], edges[is_new], np.empty(len(nodes), np.int64)
        places[order] = np.cumsum(is_new) - 1
        ranks = (np.arange(len(edges)) - columns.searchsorted(columns)) % (GAP_BIN - 1)
        starts, groups = np.flatnonzero(ranks == 0), np.cumsum(ranks == 0) - 1
        tops = GAP_BIN - (self.gaps_left[nodes] | (self.thresholds[nodes] > np.float32(MISSING)))
        roots = self.roots[self.roots.searchsorted(nodes, "right") - 1]
        splits = np.column_stack([groups[places], ranks[places] + 1, tops, nodes - roots, self.children[nodes] - roots])
        firsts = np.append(nodes.searchsorted(self.roots), len(nodes))
        return columns[starts], np.append(starts, len(edges)), edges, self.roots, firsts, indices(splits)

    def first(self, count: int) -> "Trees":
        end = np.append(self.roots, len(self.columns))[min(count, len(self.roots))]
        return Trees(
            self.roots[:count], self.columns[:end], self.thresholds[:end], self.gaps_left[:end], self.children[:end]
        )


@dataclass(frozen=True)
class Likeness(Weighted):
    """The relational distance, with the `share` of it given to the part of the trees in which two rows share no leaf.

    A tree counts with the factor of the flat attribute at which it parts them.
    """

    trees: Trees
    share: float
    factors: Singles

    def between(self, anchors: Side, others: Side) -> Singles:
        flat = np.float32(1 - self.share) * super().between(anchors, others)
        return flat + self.of_leaves(self.trees.leaves(anchors), self.trees.leaves(others))

    def reweighted(self, factors: Singles) -> Self:
        return replace(self, weights=self.weights * factors, factors=self.factors * factors[: len(self.factors)])

    def of_leaves(self, anchors: Leaves, others: Leaves) -> Singles:
        """The trees' part of the (anchors, others) distances."""
        if anchors.shape[1] > others.shape[1]:
            return self.of_leaves(others, anchors).T
        return leaf_distances(anchors, others, self.trees.children, self._stakes()[self.trees.columns])

    def tree_parts(self, anchors: Side, other: Side) -> np.ndarray:
        """The trees' part of each anchor's distance to the one other, as (anchors, attributes) terms."""
        nodes = parting_nodes(self.trees.leaves(other)[:, 0].copy(), self.trees.children)[self.trees.leaves(anchors)]
        columns, parts = np.append(self.trees.columns, -1)[nodes], np.zeros((len(anchors), self.encoder.width + 1))
        np.add.at(parts, (np.arange(len(anchors)), columns), self._stakes()[columns])
        return parts[:, :-1]

    def _stakes(self) -> Singles:
        """What one tree adds where it parts two rows by each attribute; and then 0."""
        return np.append(self.factors * self.share / len(self.trees.roots), 0).astype(np.float32)
