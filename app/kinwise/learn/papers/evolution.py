"""LFW-RNPC as its paper has it: prototypes evolve, and weigh most the attributes on which their regions stay close."""

from functools import partial

import numpy as np

from kinwise.engine.arrays import Indices, Singles
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder, Recipe, learn_encoder
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.groups import Groups, group_medoids, group_sums
from kinwise.engine.measures.measure import LocallyWeighted, nearest
from kinwise.engine.threads import checkpoint
from kinwise.learn.papers.classifier import Classifier
from kinwise.learn.papers.population import Population
from kinwise.learn.protocol import Params, Training

ITERATIONS = 30  # The default. Each assigns all examples again, and the best classifier so far is kept.
MOST_PROTOTYPES = 4000  # The paper has no cap. This is the highest that a request can give.
_MEDOID_SAMPLE = 64  # The most members among which a medoid is sought, since that costs their square.
_FLOOR = 1e-3  # The least mean distance in a divisor, so that a weight stays finite.


def weigh(
    encoder: Encoder, rows: Rows, sites: Indices, regions: Groups, weights: Singles, given: Singles, z: float
) -> Singles:
    """w_k += z · (given_k / m_k − w_k), with m_k the region's mean d_k. Where no member gives one, the weight stays."""
    sums, members = group_sums(encoder, rows, sites, regions, weights)
    targets = given / np.maximum(sums / np.maximum(members, 1), _FLOOR)
    return np.where(members > 0, weights + z * (targets - weights), weights).astype(np.float32)


class Evolution:
    """Evolves prototypes for any z, from training examples that are encoded once."""

    def __init__(self, training: Training, recipe: Recipe, params: Params) -> None:
        self._training, self._classes = training, training.labels
        self._encoder = learn_encoder(training.forest, training.rows, recipe)
        self._rows = self._encoder.encode(training.forest, training.rows)
        self._given = self._encoder.weights(training.rules)
        self._iterations = params.iterations or ITERATIONS
        self._limit = params.max_prototypes or MOST_PROTOTYPES

    def run(self, z: float) -> Classifier:
        """Start from one random prototype, and keep the classifier with the best training accuracy."""
        rng = self._training.rng("evolution")
        sites = rng.integers(len(self._classes), size=1)
        state = best = sites, self._given[None]
        most_right = -1
        for iteration in range(self._iterations + 1):
            sites, weights = state
            between, labels = partial(distances, self._encoder, weights=weights), self._classes[sites]
            ranked, _ = nearest(between, Side(self._rows, sites, np.arange(len(sites))), Side.of(self._rows), 2)
            if (right := int(np.sum(labels[ranked[:, 0]] == self._classes))) > most_right:
                best, most_right = state, right
            if iteration < self._iterations:
                population = Population(labels, ranked[:, 0], ranked[:, 1], self._classes, self._training.classes)
                state = self._step(population, weights, z, rng)
        sites, weights = best
        measure = LocallyWeighted(self._encoder, weights, self._rows.take(sites))
        return Classifier(measure, sites, self._classes[sites], self._training.classes)

    def _step(
        self, population: Population, weights: Singles, z: float, rng: np.random.Generator
    ) -> tuple[Indices, Singles]:
        checkpoint()
        population.mutate()
        population.reproduce(rng, self._limit)
        quality = population.quality()
        population.fight(quality, rng)
        # Death does not depend on the move, so the dead are spared the search for a medoid.
        alive = np.flatnonzero(population.survivors(quality, rng))
        labels, weights = population.labels[alive], weights[population.parents[alive]]
        regions = np.full(len(population.labels), -1)
        regions[alive] = np.arange(len(alive))
        regions, shuffled = regions[population.regions()], rng.permutation(len(self._classes))
        own = np.where(labels[regions] == self._classes, regions, -1)
        # Only a class's last prototype survives with no member of it. It moves to the middle of the whole class.
        for lonely in np.setdiff1d(np.arange(len(alive)), own):
            own[self._classes == labels[lonely]] = lonely
        sites = group_medoids(self._encoder, self._rows, Groups.of(own, len(alive), shuffled, _MEDOID_SAMPLE), weights)
        if z:
            members = Groups.of(regions, len(alive), shuffled, len(regions))
            weights = weigh(self._encoder, self._rows, sites, members, weights, self._given, z)
        order = np.argsort(sites)
        return sites[order], weights[order]
