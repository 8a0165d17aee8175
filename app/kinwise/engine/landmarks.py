"""Landmarks: a set described by how near its rows come to some training rows. That is linear in the data."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, runs
from kinwise.engine.distance import BLOCK_PAIRS, Side, distances
from kinwise.engine.encoder import Encoder
from kinwise.engine.forest import Forest
from kinwise.engine.profiles import Derived
from kinwise.engine.rows import Rows
from kinwise.engine.shape import Attribute, Node
from kinwise.engine.threads import parallel_map


def least_in_sets(values: Singles, offsets: Indices) -> Singles:
    """The smallest of each set's columns of `values`, passing over NaN; NaN for an empty set."""
    out = np.full((len(values), len(offsets) - 1), np.nan, np.float32)
    filled = np.flatnonzero(np.diff(offsets))
    if len(filled):
        out[:, filled] = np.fmin.reduceat(values, offsets[filled], axis=1)
    return out


def nearest_in_sets(encoder: Encoder, landmarks: Side, weights: Singles, rows: Rows, offsets: Indices) -> Singles:
    """The (landmarks, sets) distance to each set's nearest row."""

    def measure(sets: slice) -> Singles:
        ends = offsets[sets.start : sets.stop + 1]
        matrix = distances(encoder, landmarks, Side(rows, np.arange(ends[0], ends[-1])), weights)
        return least_in_sets(matrix, ends - ends[0])

    pieces = parallel_map(measure, runs(np.diff(offsets) + 1, BLOCK_PAIRS // (4 * len(landmarks))))
    return np.hstack([np.empty((len(landmarks), 0), np.float32), *pieces])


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
        if depth + 1 < len(self.trail):
            below = self.nearest(sets.rows, depth + 1)[:, sets.rows.sets[self.trail[depth + 1]].index]
            return least_in_sets(below, sets.offsets)
        rows = self.encoder.encode(sets.rows, np.arange(sets.rows.size))
        return nearest_in_sets(self.encoder, Side.owning(self.rows), self.weights, rows, sets.offsets)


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
