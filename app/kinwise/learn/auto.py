"""`auto`: every example is a neuron that outputs exp(−γ · d), under a ridge layer."""

from dataclasses import dataclass, replace

import numpy as np

from kinwise.engine.arrays import Floats, Indices, blocks, sample
from kinwise.engine.distance import BLOCK_PAIRS, Side
from kinwise.engine.encoder import learn_encoder
from kinwise.engine.measures import Examples, Weighted
from kinwise.engine.rows import Rows
from kinwise.learn.medoids import short_list
from kinwise.learn.protocol import Candidate, Params, Prototypes, Training
from kinwise.learn.ridge import Layer

_NEURONS = 2000
_SHARPNESS = (0.5, 1.5, 4.0)
_PENALTIES = np.logspace(-3, 1.5, 10)


@dataclass(frozen=True)
class PlainView:
    measure: Weighted
    neurons: Rows
    gamma: float
    layer: Layer

    def scores(self, examples: Examples, own: Indices) -> Floats:
        side, neurons = examples.side(self.measure.encoder), Side.of(self.neurons)
        out = np.empty((len(side), len(self.layer.bias)))
        for block in blocks(len(side), BLOCK_PAIRS // len(neurons)):
            out[block] = self.layer.apply(
                np.exp(-self.gamma * self.measure.between(neurons, side[block]).T.astype(float))
            )
        return out

    def prototypes(self, training: Training) -> Prototypes:
        return short_list(self.measure, training)


STORED = (PlainView,)


def candidates(training: Training, params: Params) -> list[Candidate]:
    """γ and λ are chosen by closed-form leave-one-out."""
    recipe = replace(training.recipes(params, 0)[0], ranked=True)
    encoder = learn_encoder(training.forest, training.rows, recipe)
    some = sample(np.arange(len(training)), _NEURONS, training.rng("neurons"))
    neurons = encoder.encode(training.forest, training.rows[some])
    measure = Weighted(encoder, encoder.weights(training.rules))
    matrix = measure.between(Side.of(neurons), Side.of(neurons)).astype(float)
    outputs = training.take(some).outputs()
    mean = outputs.mean(axis=0)
    tried = []
    for sharpness in _SHARPNESS:
        gamma = sharpness / (matrix.mean() or 1)
        values, vectors = np.linalg.eigh(np.exp(-gamma * matrix))
        for penalty in _PENALTIES:
            inverse = 1 / (np.maximum(values, 0) + penalty)
            weights = vectors @ (inverse[:, None] * (vectors.T @ (outputs - mean)))
            errors = weights / (vectors**2 @ inverse)[:, None]
            tried.append((float(np.sum(errors**2)), gamma, float(penalty), weights, errors))
    _, gamma, penalty, weights, errors = min(tried, key=lambda each: each[0])
    view = PlainView(measure, neurons, gamma, Layer(weights, mean))
    return [Candidate({"gamma": gamma, "lambda": penalty}, some, outputs - errors, lambda: view)]
