"""Scores: what a bag of tokens says of the target or of taste, as a few numbers. A learner finds their weights."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from kinwise.engine.arrays import Floats, Indices, Singles, blocks, offsets_of
from kinwise.engine.data.forest import Forest
from kinwise.engine.data.shape import Attribute, Node
from kinwise.engine.features.summaries import Derived
from kinwise.engine.features.tokens import Bag, Counts
from kinwise.engine.threads import parallel_map

_BLOCK = 8192  # Examples whose tokens are held at once.


@dataclass(frozen=True)
class Vocabulary:
    """The sorted `tokens` of a bag that training saw, and how much each one's `rarity` makes it count."""

    bag: Bag
    tokens: Floats
    rarity: Singles

    def select(self, counts: Counts) -> csr_array:
        """These counts with a column for each of the vocabulary's tokens."""
        places = np.minimum(np.searchsorted(self.tokens, counts.tokens), len(self.tokens) - 1)
        known, matrix = self.tokens[places] == counts.tokens, counts.matrix
        kept = known[matrix.indices]
        parts = matrix.data[kept], places[matrix.indices[kept]], offsets_of(kept)[matrix.indptr]
        return csr_array(parts, shape=(matrix.shape[0], len(self.tokens)))

    def weigh(self, counts: Counts) -> csr_array:
        """TF-IDF, with each row of length 1. A meaning's numbers are no counts, and are only scaled."""
        matrix = self.select(counts)
        if matrix.nnz and not self.bag.is_single:
            if self.bag.reads != "meaning":
                matrix.data = (1 + np.log(matrix.data)) * self.rarity[matrix.indices]
            sizes = np.diff(matrix.indptr)
            lengths = np.sqrt(np.add.reduceat(matrix.data**2, matrix.indptr[:-1][sizes > 0]))
            matrix.data /= np.repeat(lengths, sizes[sizes > 0]) + np.float32(1e-12)
        return matrix


@dataclass(frozen=True, eq=False)
class TokenWeights:
    """A linear model of one column, in all the ways that it is read. `weights` has a row for each token."""

    vocabularies: tuple[Vocabulary, ...]
    weights: Singles

    @property
    def bag(self) -> Bag:
        return self.vocabularies[0].bag

    @property
    def op(self) -> str:
        return "score"

    def scores(self, forest: Forest, rows: Indices) -> Singles:
        return hstack([each.weigh(each.bag.counts(forest, rows)) for each in self.vocabularies], "csr") @ self.weights


@dataclass(frozen=True, eq=False)
class LinkedOutcomes:
    """The mean outcome of the training examples whose keys an example holds, other than its own.

    `outcomes` has a row for each key of the vocabulary. One more example with the `usual` outcome counts too, so
    that a single link is no certainty.
    """

    vocabulary: Vocabulary
    outcomes: Singles
    usual: Singles

    @property
    def bag(self) -> Bag:
        return self.vocabulary.bag

    @property
    def op(self) -> str:
        return "outcomes"

    def links(self, forest: Forest, rows: Indices) -> csr_array:
        """How often each example holds each training example's key."""
        links = self.vocabulary.select(self.bag.counts(forest, rows))
        own = np.repeat(forest.numbers_in(forest.identifiers[0], rows), np.diff(links.indptr))
        links.data[self.vocabulary.tokens[links.indices] == own] = 0
        return links

    def scores(self, forest: Forest, rows: Indices) -> Singles:
        links = self.links(forest, rows)
        return (links @ self.outcomes + self.usual) / (links.sum(axis=1)[:, None] + 1)


@dataclass(frozen=True, eq=False)
class Taste:
    """A bag's TF-IDF vector, projected onto the `axes` along which training rows differ most, at length 1.

    Tokens that are held together lie close, so two rows can be alike in taste with few tokens in common.
    """

    axes: TokenWeights

    @property
    def vocabulary(self) -> Vocabulary:
        return self.axes.vocabularies[0]

    @property
    def bag(self) -> Bag:
        return self.vocabulary.bag

    @property
    def op(self) -> str:
        return "taste"

    def scores(self, forest: Forest, rows: Indices) -> Singles:
        """NaN for a row that holds none of the vocabulary."""
        places = self.axes.scores(forest, rows)
        lengths = np.linalg.norm(places, axis=1, keepdims=True)
        return (places / np.where(lengths > 1e-6, lengths, np.nan)).astype(np.float32)


Scorer = TokenWeights | LinkedOutcomes | Taste


@dataclass(frozen=True)
class Score(Derived):
    """One of a scorer's outputs: that for the class `label`, for a numeric target, or one axis of a taste."""

    scorer: Scorer
    output: int
    label: str | None

    def values(self, forest: Forest, rows: Indices) -> Floats:
        return all_scores(self.scorer, forest)[rows, self.output].astype(np.float64)

    def attribute(self, node: Node) -> Attribute:
        return self.scorer.bag.attribute(node, self.scorer.op, self.label)


def all_scores(scorer: Scorer, forest: Forest) -> Singles:
    """The scores of every root row."""

    def compute() -> Singles:
        parts = [np.arange(block.start, block.stop) for block in blocks(forest.size, _BLOCK) or [slice(0, 0)]]
        return np.concatenate(parallel_map(lambda rows: scorer.scores(forest, rows), parts))

    return forest.remember(scorer, compute)
