"""What `auto` keeps: networks whose neurons are real examples, and the blend of their outputs."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, blocks
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.kernels.trees import sum_leaves
from kinwise.engine.measures.distance import BLOCK_PAIRS, Side
from kinwise.engine.measures.measure import Examples, Weighted, nearest
from kinwise.engine.measures.trees import Trees
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto.dense import activate
from kinwise.learn.medoids import short_list
from kinwise.learn.protocol import Exemplars, Prototypes, Training
from kinwise.learn.ridge import Layer

_SCORED = 256  # The examples whose outputs are worked out at once: few enough to stay in the cache.
LARGEST_LOG = 30  # No amount is this many e-folds above the mean.


@dataclass(frozen=True)
class Neurons:
    """How a neuron answers: exp(−γ · d), with d within [0, 1]."""

    measure: Weighted
    gamma: float

    @classmethod
    def of(cls, encoder: Encoder, given: Singles, exponents: Floats) -> "Neurons":
        """From each root attribute's factor in the exponent. The nodes below keep their `given` weights."""
        weights, gamma = given.copy(), float(exponents.sum())
        weights[encoder.span] = exponents * encoder.width / (gamma or 1)
        return cls(Weighted(encoder, weights), gamma)

    def outputs(self, neurons: Side, others: Side) -> Singles:
        """The (others, neurons) outputs."""
        return activate(self.measure.between(neurons, others), self.gamma).T

    def apply(self, layer: Layer, neurons: Side, others: Side) -> Floats:
        out = np.empty((len(others), len(layer.bias)))
        # Sets are matched once for each block, so they take larger ones.
        for block in blocks(len(others), BLOCK_PAIRS // max(len(neurons), 1) if others.rows.sets else _SCORED):
            out[block] = layer.apply(self.outputs(neurons, others[block]).astype(np.float64))
        return out


@dataclass(frozen=True)
class Whole:
    """One network for all examples."""

    neurons: Neurons
    rows: Rows
    layer: Layer

    @property
    def encoder(self) -> Encoder:
        return self.neurons.measure.encoder

    def scores(self, examples: Examples) -> Floats:
        return self.neurons.apply(self.layer, Side.of(self.rows), examples.side(self.neurons.measure.encoder))


@dataclass(frozen=True)
class Regional:
    """A small network for each region. An example goes to the region of the nearest of the `centres`.

    Region r's neurons are the rows at members[offsets[r]:offsets[r + 1]], with those rows of `weights`. Only stored
    models have one.
    """

    neurons: Neurons
    rows: Rows
    centres: Indices
    members: Indices
    offsets: Indices
    weights: Floats

    @property
    def encoder(self) -> Encoder:
        return self.neurons.measure.encoder

    def scores(self, examples: Examples) -> Floats:
        others = examples.side(self.neurons.measure.encoder)
        regions = nearest(self.neurons.measure.between, Side(self.rows, self.centres), others, 1)[0][:, 0]
        out = np.empty((len(others), self.weights.shape[1]))

        def score(region: int) -> None:
            part, inside = slice(self.offsets[region], self.offsets[region + 1]), np.flatnonzero(regions == region)
            layer = Layer(self.weights[part], np.zeros(out.shape[1]))
            out[inside] = self.neurons.apply(layer, Side(self.rows, self.members[part]), others[inside])

        parallel_map(score, np.unique(regions).tolist())
        return out

    def read_out(self, matrix: Floats) -> Floats:
        """Scores from the distances of all its (rows, examples)."""
        regions = np.repeat(np.arange(len(self.centres)), np.diff(self.offsets))
        inside = regions[:, None] == matrix[self.centres].argmin(axis=0)
        return (inside * activate(matrix[self.members].astype(np.float32), self.neurons.gamma)).T @ self.weights


@dataclass(frozen=True)
class Boosted:
    """start + Σ steps[leaf] over the trees; or, where that `is_log`, its exponential."""

    encoder: Encoder
    trees: Trees
    steps: Singles
    start: Singles
    is_log: bool

    def scores(self, examples: Examples) -> Floats:
        side = examples.side(self.encoder)
        pieces = blocks(len(side), BLOCK_PAIRS // (4 * len(self.trees.roots))) or [slice(0)]
        sums = np.concatenate(parallel_map(lambda part: sum_leaves(self.trees.leaves(side[part]), self.steps), pieces))
        return np.exp(np.minimum(self.start + sums, LARGEST_LOG)) if self.is_log else self.start + sums


@dataclass(frozen=True)
class Linear:
    """A layer straight on the attributes."""

    encoder: Encoder
    layer: Layer

    @staticmethod
    def inputs(values: Singles) -> Floats:
        """A trend is carried on for half the training range beyond it, and no further."""
        return np.clip(values, -0.5, 1.5).astype(np.float64)

    def scores(self, examples: Examples) -> Floats:
        return self.layer.apply(self.inputs(examples.encoded(self.encoder).values))


Network = Whole | Regional | Boosted | Linear


@dataclass(frozen=True)
class Blend:
    """centre + Σ factor · network's output. `measure` is the learnt view's."""

    measure: Weighted
    networks: tuple[Network, ...]
    factors: Floats
    centre: Floats

    @property
    def exemplars(self) -> Exemplars:
        return [(each.encoder, each.rows if isinstance(each, Whole | Regional) else None) for each in self.networks]

    def scores(self, examples: Examples, own: Indices) -> Floats:
        return self.centre + np.tensordot(self.factors, [network.scores(examples) for network in self.networks], 1)

    def prototypes(self, training: Training) -> Prototypes:
        return short_list(self.measure, training)

    def with_copies(self, kept: Indices, places: Indices) -> "Blend":
        return self
