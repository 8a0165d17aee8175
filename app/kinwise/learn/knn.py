"""Nearest neighbours under the relational distance, voting by inverse distance."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import learn_encoder
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.measure import Examples, Weighted, nearest
from kinwise.learn.medoids import short_list
from kinwise.learn.protocol import Candidate, Exemplars, Params, Prototypes, Training
from kinwise.learn.validation.splits import inner_split

_CHOICES = (1, 3, 5, 7, 11, 15, 21, 31, 45, 65)  # The k that are tried. They grow by ratios, as their effect does.
_MATCHING_BUDGET = 1e10  # Attribute comparisons to match all pairs of examples. Beyond it, only profiles are tried.
_SAMPLE = 2000  # The examples that k is chosen on, since each is measured against all.
# Keeps the vote of an exact duplicate finite.
_CLOSEST = 1e-6


@dataclass(frozen=True)
class Neighbours:
    """The training examples, with what they should output. Where some are copies, j is the row at `places[j]`."""

    measure: Weighted
    rows: Rows
    outputs: Floats
    k: int
    places: Indices | None = None

    @property
    def exemplars(self) -> Exemplars:
        return [(self.measure.encoder, self.rows)]

    def scores(self, examples: Examples, own: Indices) -> Floats:
        others = examples.side(self.measure.encoder)
        return self.vote(*nearest(self.measure.between, Side.of(self.rows), others, self.k, self.places_of(own)))

    def places_of(self, own: Indices) -> Indices:
        """The row of each of these training examples, or −1."""
        return own if self.places is None else np.append(self.places, -1)[own]

    def read_out(self, among: Indices, matrix: Floats) -> Floats:
        """Scores from the (rows, examples) distances of the rows at the sorted positions `among`."""
        distances = np.maximum(matrix.T, 0).astype(np.float32)
        found = np.argsort(distances, axis=1, kind="stable")[:, : self.k]
        return self.vote(among[found], np.take_along_axis(distances, found, axis=1))

    def vote(self, found: Indices, distances: Singles) -> Floats:
        weights = 1 / (distances.astype(np.float64) + _CLOSEST)
        votes = np.zeros((len(found), self.outputs.shape[1]))
        for rank in range(found.shape[1]):
            votes += weights[:, rank, None] * self.outputs[found[:, rank]]
        return votes / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)

    def prototypes(self, training: Training) -> Prototypes:
        return short_list(self.measure, training)

    def with_copies(self, kept: Indices, places: Indices) -> "Neighbours":
        return replace(self, places=places)


def candidates(training: Training, params: Params) -> list[Candidate]:
    """Each k, scored by leave-one-out or on the inner split."""
    split = inner_split(training)
    most = len(split.train) if split else max(len(training) - 1, 1)
    choices = [min(params.k, len(training))] if params.k else [k for k in _CHOICES if k <= most]
    scored = sample(split.test if split else np.arange(len(training)), _SAMPLE, training.rng("validation"))
    found = []
    for recipe in training.recipes(params, _MATCHING_BUDGET):
        encoder = learn_encoder(training.forest, training.rows, recipe)
        rows = encoder.encode(training.forest, training.rows)
        widest = Neighbours(Weighted(encoder, encoder.weights(training.rules)), rows, training.outputs(), choices[-1])
        voters, skipped = (Side(rows, split.train), None) if split else (Side.of(rows), scored)
        among, distances = nearest(widest.measure.between, voters, Side(rows, scored), widest.k, skipped)
        for k in choices:
            scores = widest.vote(voters.chosen[among[:, :k]], distances[:, :k])
            chosen = {"k": k, "set_distance": recipe.set_distance}
            found.append(Candidate(chosen, scored, scores, partial(replace, widest, k=k)))
    return found
