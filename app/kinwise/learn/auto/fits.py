"""Fitting one view: a dense network on small data, and a coarse network with local regions on large."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, blocks, sample
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import nearest
from kinwise.engine.threads import checkpoint, parallel_map
from kinwise.learn.auto.dense import LEAST_PENALTY, activate, solve_with_jitter, tune
from kinwise.learn.auto.network import Neurons, Regional, Whole
from kinwise.learn.auto.regions import fit_regions
from kinwise.learn.auto.relevance import Block, Relevance, learn_relevance
from kinwise.learn.protocol import Training
from kinwise.learn.ridge import Layer, Ridge

# Up to this many examples, every one is a neuron of one network.
DENSE = 2500
_BLOCK = 700  # Weights, γ and λ are learnt on blocks of this size, since each step costs its cube.
_BLOCKS = 4  # At most this many, so that the time does not grow with the data.
# With less noise than this, the evidence for classes is ruled by duplicates, which it predicts perfectly.
_LEAST_CLASS_PENALTY = 0.6
COARSE_NEURONS = 600  # The coarse network learns only broad effects, and every prediction pays for each neuron.
COARSE_SAMPLE = 150_000  # The most examples that its layer is fitted on: 250 for each neuron.
SCORED = 20_000  # The most examples whose errors choose and calibrate, which bounds the time of both.
_NEIGHBOURHOOD = 400  # Local weights are learnt on neighbourhoods of this size, which is about a region's.
_NEIGHBOURHOODS = 16  # At most this many, so that the time does not grow with the data.
_ROUNDS = 2  # The first round's weights pick better neighbourhoods for the second.


@dataclass(frozen=True)
class Fitted:
    """A view's networks, and its out-of-sample `errors` on the examples at `scored`."""

    networks: tuple[Whole | Regional, ...]
    scored: Indices
    errors: Floats


class Fitter:
    """The training examples as one encoder reads them. `targets` are centred; `emphasis` is each attribute's prior."""

    def __init__(self, training: Training, targets: Floats, encoder: Encoder, emphasis: Floats | None = None) -> None:
        self._training, self._targets, self._encoder = training, targets, encoder
        self._rows, self._given = encoder.encode(training.forest, training.rows), encoder.weights(training.rules)
        self._least_penalty = _LEAST_CLASS_PENALTY if training.classes else LEAST_PENALTY
        count = len(training)
        shuffled = self._shuffled(_BLOCKS * _BLOCK)
        pieces = [np.sort(piece) for piece in np.array_split(shuffled, -(-len(shuffled) // _BLOCK))]
        self._all = self._block(np.arange(count)) if len(training.served) <= DENSE else None
        self._blocks = [self._block(piece) if self._all is None else self._all.take(piece) for piece in pieces]
        weights = self._given[encoder.span] * (np.ones(encoder.width) if emphasis is None else emphasis)
        # The distances of matched sets lie close together, so each is scaled to a flat attribute's usual 0.3.
        for k, matrix in enumerate(self._blocks[0].matrices, len(encoder.features)):
            weights[k] *= 0.3 / (matrix.mean() or 1) if encoder.sets else 1
        self._relevance = Relevance(weights / (self._blocks[0].distances(weights).mean() or 1), 0.3)

    def _shuffled(self, most: int) -> Indices:
        """The examples that weights are learnt on."""
        return self._training.rng("blocks").permutation(len(self._training))[:most]

    def _block(self, positions: Indices, targets: Floats | None = None) -> Block:
        chosen = (self._targets if targets is None else targets)[positions]
        return Block.of(self._encoder, Side(self._rows, positions), self._given, chosen)

    def _neurons(self, exponents: Floats) -> Neurons:
        return Neurons.of(self._encoder, self._given, exponents)

    def learn_weights(self) -> "Fitter":
        self._relevance = learn_relevance(self._blocks, self._relevance, self._least_penalty)
        return self

    def fit(self, spent: float = 0.0) -> Fitted:
        """`spent` counts the parameters that were fitted to these targets before, in making the attributes."""
        weights, first = self._relevance.weights, self._blocks[0]
        distances = first.distances(weights)
        gamma, penalty = tune(distances, first.targets, 1.0, self._relevance.penalty)
        if self._all is None:
            return self._coarse(self._neurons(gamma * weights))
        distances = distances if len(first) == len(self._all) else self._all.distances(weights)
        solution = solve_with_jitter(activate(distances, gamma).astype(np.float64), self._targets, penalty)
        network = Whole(self._neurons(gamma * weights), self._rows, Layer(solution.weights, 0 * self._targets[0]))
        # Leaving an example out does not take it out of the weights. Each free parameter holds 1/n of its error.
        held = min((self._relevance.freedom + spent) / len(self._targets), 0.5)
        return Fitted((network,), np.arange(len(self._targets)), solution.errors / (1 - held))

    def _coarse(self, neurons: Neurons) -> Fitted:
        """A sample of the examples are neurons, under a ridge layer that many more of them fit."""
        everyone, rng = np.arange(len(self._targets)), self._training.rng("coarse")
        chosen, used = Side(self._rows, sample(everyone, COARSE_NEURONS, rng)), sample(everyone, COARSE_SAMPLE, rng)
        ridge, scored = self._ridge(neurons, chosen, used), sample(used, SCORED, rng)
        estimates = parallel_map(
            lambda piece: ridge.leave_one_out(*self._hidden(neurons, chosen, scored[piece])), blocks(len(scored), 4096)
        )
        network = Whole(neurons, self._rows.take(chosen.chosen), ridge.layer())
        return Fitted((network,), scored, self._targets[scored] - np.concatenate(estimates))

    def _hidden(self, neurons: Neurons, chosen: Side, positions: Indices) -> tuple[Floats, Floats]:
        checkpoint()
        return neurons.outputs(chosen, Side(self._rows, positions)).astype(np.float64), self._targets[positions]

    def _ridge(self, neurons: Neurons, chosen: Side, used: Indices, penalty: float | None = None) -> Ridge:
        pieces = (self._hidden(neurons, chosen, used[piece]) for piece in blocks(len(used), 4096))
        return Ridge(pieces, paper=False, penalty=penalty)

    def _residuals(self, network: Whole, positions: Indices) -> Floats:
        """The network's errors on these examples."""
        others, pieces = Side(self._rows, positions), blocks(len(positions), 16384)
        said = parallel_map(
            lambda part: network.neurons.apply(network.layer, Side.of(network.rows), others[part]), pieces
        )
        return self._targets[positions] - np.concatenate(said)

    def _local_relevance(self, positions: Indices, residuals: Floats, rng: np.random.Generator) -> Relevance:
        """The weights that best explain the `residuals` among near ones of these examples."""
        local, among = Relevance(self._relevance.weights, self._relevance.penalty), Side(self._rows, positions)
        size = min(_NEIGHBOURHOOD, len(positions))
        for _ in range(_ROUNDS):
            seeds = Side(self._rows, sample(positions, min(_NEIGHBOURHOODS, len(positions) // size), rng))
            near, _ = nearest(self._neurons(local.weights).measure.between, among, seeds, size)
            local = learn_relevance(
                [self._block(positions[rows], residuals) for rows in near], local, self._least_penalty
            )
        return local

    def unexplained(self, fitted: Fitted) -> tuple[Indices, Floats]:
        """Some examples and their errors, to seek further attributes in."""
        return fitted.scored, fitted.errors

    def prefers(self, new: Fitted, old: Fitted) -> bool:
        """Whether to keep further attributes. They were sought in these errors, so only their own test can judge."""
        return True

    def refined(self, fitted: Fitted) -> Fitted:
        """The best that can be made of a view with too many examples for all to be neurons."""
        return self.with_regions(fitted)

    def with_regions(self, coarse: Fitted) -> Fitted:
        """Add local networks that learn what the coarse one missed, with weights that suit near examples."""
        network, everyone, rng = coarse.networks[0], np.arange(len(self._rows)), self._training.rng("regions")
        assert isinstance(network, Whole)
        residuals = self._residuals(network, everyone)
        residuals[coarse.scored] = coarse.errors
        local = self._local_relevance(everyone, residuals, rng)
        regional, errors = fit_regions(self._neurons(local.weights), self._rows, residuals, local.penalty, rng)
        errors = errors[coarse.scored]
        if np.sum(errors**2) >= np.sum(coarse.errors**2):
            return coarse
        return Fitted((network, regional), coarse.scored, errors)
