"""Landmarks: a set described by how near its rows come to some training rows. That is linear in the data."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Attribute, Node
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.summaries import Derived
from kinwise.engine.kernels.sets import least_in_sets
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side, distances
from kinwise.engine.threads import parallel_map

# Rows that are encoded at once.
_BLOCK = 2**18


def _least_by_blocks(count: int, offsets: Indices, size: int, least: Callable[[Indices, Indices], Singles]) -> Singles:
    """The (count, sets) minima, `size` rows at a time. `least` takes some rows and the offsets of their sets' parts."""

    def measure(block: slice) -> tuple[slice, Singles]:
        first, last = np.searchsorted(offsets, [block.start, block.stop - 1], side="right") - 1
        ends = np.clip(offsets[first : last + 2], block.start, block.stop) - block.start
        return slice(first, last + 1), least(np.arange(block.start, block.stop), ends)

    out = np.full((count, len(offsets) - 1), np.nan, np.float32)
    for sets, found in parallel_map(measure, blocks(int(offsets[-1]), size)):
        out[:, sets] = np.fmin(out[:, sets], found)
    return out


def nearest_in_sets(encoder: Encoder, landmarks: Side, weights: Singles, rows: Rows, offsets: Indices) -> Singles:
    """The (landmarks, sets) distance to each set's nearest row."""

    def least(chosen: Indices, ends: Indices) -> Singles:
        return least_in_sets(distances(encoder, landmarks, Side(rows, chosen), weights), ends)

    return _least_by_blocks(len(landmarks), offsets, BLOCK_PAIRS // (4 * len(landmarks)), least)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Rows of the node that `trail` leads to, by the positions of its sets. Each has a row of `weights`."""

    trail: tuple[int, ...]
    encoder: Encoder
    rows: Rows
    weights: Singles

    def nearest(self, forest: Forest, depth: int = 0) -> Singles:
        """The (landmarks, sets) distances, for the sets at the first position of the trail."""
        sets = forest.sets[self.trail[depth]]
        below = self.nearest(sets.rows, depth + 1) if depth + 1 < len(self.trail) else None

        def least(rows: Indices, ends: Indices) -> Singles:
            if below is not None:
                return least_in_sets(below.take(sets.rows.set_of(self.trail[depth + 1], rows), axis=1), ends)
            encoded = self.encoder.encode(sets.rows, rows)
            return nearest_in_sets(self.encoder, Side.owning(self.rows), self.weights, encoded, ends)

        return _least_by_blocks(len(self.rows), sets.offsets, _BLOCK, least)


@dataclass(frozen=True)
class Nearest(Derived):
    """The distance from one landmark to the nearest row. `column` is the one that it weighs most, if it picks any."""

    landmarks: Landmarks
    position: int
    label: str
    column: Attribute | None = None

    def values(self, forest: Forest, rows: Indices) -> Floats:
        by_set = forest.remember(self.landmarks, lambda: self.landmarks.nearest(forest))
        return by_set[self.position][forest.sets[self.landmarks.trail[0]].index[rows]].astype(np.float64)

    def attribute(self, node: Node) -> Attribute:
        path = self.landmarks.encoder.node.path
        name = ".".join([*path[len(node.path) :], f"nearest({self.label})"])
        if self.column is None:
            return Attribute(name, "numeric", path, None, "nearest")
        return Attribute(name, "numeric", self.column.path, self.column.column, "nearest")
