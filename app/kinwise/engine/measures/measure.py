"""The ways in which a model tells how far apart two examples are, and the search for the nearest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from kinwise.engine.arrays import Indices, Singles, blocks
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Node
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels.nearest import keep_nearest, sort_nearest
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side, distances
from kinwise.engine.measures.similarity import SnnSimilarity
from kinwise.engine.threads import checkpoint, parallel_map

Between = Callable[[Side, Side], Singles]
_NO_FOREST = Forest(Node((), "", ()), 0, ())


@dataclass(frozen=True, eq=False)
class Examples:
    """Some root rows of a forest. Each encoder encodes them once."""

    forest: Forest
    rows: Indices
    _whole: "tuple[Examples, Indices] | None" = None
    _encoded: dict[Encoder, Rows] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, encoded: dict[Encoder, Rows]) -> "Examples":
        """Examples that exist only as these encoders' rows."""
        examples = cls(_NO_FOREST, np.arange(len(next(iter(encoded.values())))))
        examples._encoded.update(encoded)
        return examples

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Indices) -> "Examples":
        return Examples(self.forest, self.rows[positions], (self, positions))

    def encoded(self, encoder: Encoder) -> Rows:
        if encoder not in self._encoded:
            if self._whole and self._whole[0]._holds(encoder):
                self._encoded[encoder] = self._whole[0].encoded(encoder).take(self._whole[1])
            else:
                assert self.forest is not _NO_FOREST, "These examples were not made for this encoder."
                self._encoded[encoder] = encoder.encode(self.forest, self.rows)
        return self._encoded[encoder]

    def _holds(self, encoder: Encoder) -> bool:
        return encoder in self._encoded or (self._whole is not None and self._whole[0]._holds(encoder))

    def side(self, encoder: Encoder) -> Side:
        return Side.of(self.encoded(encoder))


class Measure(Protocol):
    @property
    def encoder(self) -> Encoder: ...

    @property
    def weights(self) -> Singles:
        """A row of weights, or one for each owner."""

    def anchor(self, rows: Rows) -> Side:
        """These rows, ready to stand on the prototype's side."""

    def between(self, anchors: Side, others: Side) -> Singles:
        """The (anchors, others) distances."""

    def reweighted(self, factors: Singles) -> "Measure":
        """The same measure, with its weights multiplied."""


@dataclass(frozen=True)
class Weighted:
    """The relational distance, with one row of weights for all."""

    encoder: Encoder
    weights: Singles

    def anchor(self, rows: Rows) -> Side:
        return Side.of(rows)

    def between(self, anchors: Side, others: Side) -> Singles:
        return distances(self.encoder, anchors, others, self.weights)

    def reweighted(self, factors: Singles) -> Self:
        return replace(self, weights=self.weights * factors)


@dataclass(frozen=True)
class LocallyWeighted(Weighted):
    """The relational distance, with the weights of the anchor's nearest prototype."""

    prototypes: Rows

    def anchor(self, rows: Rows) -> Side:
        found, _ = nearest(self.between, Side.owning(self.prototypes), Side.of(rows), 1)
        # Where every distance overflows, none is nearest, and a kernel would read the row of weights at −1.
        return Side.of(rows, np.maximum(found[:, 0], 0))


@dataclass(frozen=True)
class Dissimilarity:
    """1 minus SNN's similarity."""

    similarity: SnnSimilarity

    @property
    def encoder(self) -> Encoder:
        return self.similarity.encoder

    @property
    def weights(self) -> Singles:
        return self.similarity.weights

    def anchor(self, rows: Rows) -> Side:
        return Side.of(rows)

    def between(self, anchors: Side, others: Side) -> Singles:
        return np.float32(1) - self.similarity.between(anchors, others)

    def reweighted(self, factors: Singles) -> "Dissimilarity":
        shares = self.similarity.shares * factors[self.encoder.span]
        return Dissimilarity(
            replace(self.similarity, weights=self.weights * factors, shares=shares / (shares.sum() or 1))
        )


def nearest(
    between: Between, anchors: Side, others: Side, k: int, skipped: Indices | None = None
) -> tuple[Indices, Singles]:
    """For each other, the positions of its k nearest anchors and their distances; −1 and ∞ where they run out.

    Other j passes over the anchor at position skipped[j]. Ties go to the earlier anchor.
    """
    found = np.full((len(others), k), -1)
    gaps = np.full((len(others), k), np.inf, np.float32)
    skip = np.full(len(others), -1) if skipped is None else skipped

    def search(part: slice) -> None:
        for block in blocks(len(anchors), BLOCK_PAIRS // (part.stop - part.start)):
            checkpoint()
            keep_nearest(between(anchors[block], others[part]), block.start, skip[part], gaps[part], found[part])
        sort_nearest(gaps[part], found[part])

    parallel_map(search, blocks(len(others), max(512, BLOCK_PAIRS // max(len(anchors), 128))))
    return found, gaps
