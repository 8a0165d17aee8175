"""Fitting a network to one view of the examples: its attributes' weights, γ and λ, its neurons and its layer."""

import numpy as np

from kinwise.engine.arrays import Floats, sample
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.measures.measure import Weighted
from kinwise.learn.auto.blending import Member
from kinwise.learn.auto.dense import LEAST_PENALTY, activate, pattern_search, solve_weights
from kinwise.learn.auto.losses import standardised
from kinwise.learn.auto.network import Neurons
from kinwise.learn.auto.nystrom import Nystrom
from kinwise.learn.auto.relevance import Block, Relevance, learn_relevance
from kinwise.learn.auto.validation import Task
from kinwise.learn.validation.samples import balanced
from kinwise.learn.validation.splits import Split

NEURONS = 800  # The most neurons. A layer costs their square for each example, and every prediction pays for each.
_MOST_EXAMPLES = 40_000  # The most that a layer is fitted on: 50 for each neuron.
_BLOCK = 600  # Weights, γ and λ are learnt on this many examples, since each step costs the cube of it.
# With less noise than this, the evidence for classes is ruled by duplicates, which it predicts perfectly.
_LEAST_CLASS_PENALTY = 0.6


class NetworkFitter:
    """The training examples as one encoder reads them. `emphasis` is each attribute's prior weight."""

    def __init__(self, task: Task, encoder: Encoder, emphasis: Floats | None = None) -> None:
        training, validation = task.training, task.validation
        self._training, self._validation, self._encoder = training, validation, encoder
        self._examples, self._given = task.examples.side(encoder), encoder.weights(training.rules)
        self._targets, self._centre, self._unit = standardised(training)
        rng = training.rng("block")
        self._learnt = np.flatnonzero(np.bincount(np.concatenate([split.train for split in validation.splits])))
        self._learnt = balanced(training, self._learnt, _BLOCK, rng)
        self._block = Block.of(encoder, self._examples[self._learnt], self._given, self._targets[self._learnt])
        weights = self._given[encoder.span] * (np.ones(encoder.width) if emphasis is None else emphasis)
        # The distances of matched sets lie close together, so each is scaled to a flat attribute's usual 0.3.
        for k, matrix in enumerate(self._block.matrices, len(encoder.features)):
            weights[k] *= 0.3 / (matrix.mean() or 1) if encoder.sets else 1
        self._relevance = Relevance(weights / (self._block.distances(weights).mean() or 1), 0.3)

    def learn_weights(self, effort: float = 1.0) -> "NetworkFitter":
        least = _LEAST_CLASS_PENALTY if self._training.classes else LEAST_PENALTY
        self._relevance = learn_relevance(self._block, self._relevance, least, effort)
        return self

    @property
    def measure(self) -> Weighted:
        return Neurons.of(self._encoder, self._given, self._relevance.weights).measure

    def fit(self, name: str, spent: float = 0.0) -> Member:
        """`spent` counts the parameters that were fitted to these targets before, in making the attributes."""
        training, splits, everyone = self._training, self._validation.splits, np.arange(len(self._training))
        gamma, penalty = self._tune()
        neurons, rng = Neurons.of(self._encoder, self._given, gamma * self._relevance.weights), training.rng("neurons")
        chosen, used = balanced(training, everyone, NEURONS, rng), sample(everyone, _MOST_EXAMPLES, rng)
        layer = Nystrom(neurons, self._examples, chosen, self._targets, used, splits)
        penalty, scores = layer.validate(penalty)
        # Holding an example out does not take it out of the weights. Each free parameter holds 1/n of its error.
        scored = self._validation.scored
        held = min((self._relevance.freedom + spent) / len(self._learnt), 0.5) * np.isin(scored, self._learnt).mean()
        scores = self._targets[scored] - (self._targets[scored] - scores) / (1 - held)
        return Member(name, scores, lambda: (layer.network(penalty),), self._centre, self._unit, least_squares=True)

    def _tune(self) -> tuple[float, float]:
        """The γ and λ with the least error on the splits, within a block of their examples."""
        splits, rng = self._validation.splits, self._training.rng("tuning")
        some, block = self._learnt, self._block
        if not np.isin(splits[0].test, some).any():
            some = np.union1d(some, balanced(self._training, splits[0].test, _BLOCK, rng))
            block = Block.of(self._encoder, self._examples[some], self._given, self._targets[some])
        within = [Split(np.flatnonzero(np.isin(some, s.train)), np.flatnonzero(np.isin(some, s.test))) for s in splits]
        distances = block.distances(self._relevance.weights)
        parts = [
            (distances[each.train].take(each.train, 1), distances[each.test].take(each.train, 1), each)
            for each in within
        ]

        def error(gamma: float, penalty: float) -> float:
            errors = []
            for among, across, split in parts:
                if (weights := solve_weights(activate(among, gamma), block.targets[split.train], penalty)) is None:
                    return np.inf
                errors.append(activate(across, gamma) @ weights - block.targets[split.test])
            return float(np.concatenate(errors).var(axis=0).sum())

        return pattern_search(error, 1.0, self._relevance.penalty)
