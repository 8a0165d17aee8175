"""LFW-RNPC: prototypes that evolve, each with its own weights. At z = 0 it is plain RNPC."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy.special import softmax

from kinwise.engine.arrays import Floats, Indices, Singles, indices, sample
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Recipe, learn_encoder
from kinwise.engine.measures.distance import Side, distances
from kinwise.engine.measures.groups import Groups, group_medoids
from kinwise.engine.measures.measure import Examples, LocallyWeighted, nearest
from kinwise.engine.threads import checkpoint, parallel_map
from kinwise.learn.papers.evolution import Population
from kinwise.learn.papers.local_weights import Weigher, learn_weigher
from kinwise.learn.protocol import Candidate, Exemplars, Params, Prototypes, Training
from kinwise.learn.validation.samples import sampled_split
from kinwise.learn.validation.splits import Split, inner_split, splits_of, stratified

ITERATIONS = 30  # The default. Each assigns all examples again, and the best classifier so far is kept.
_Z_CHOICES = (0.0, 0.5)  # No local weights, or half a step towards them. Neither wins everywhere.
_INNER_FOLDS = 3  # Few, since each takes a whole evolution for every z.
_MATCHING_BUDGET = 3e8  # Beyond it, only profiles are tried. It is low, since every iteration matches sets anew.
_INNER_SAMPLE = 3000  # The most examples in the inner folds, which bounds the time of choosing.
_MEDOID_SAMPLE = 64  # The most members among which a medoid is sought, since that costs their square.
_WEIGHING_SAMPLE = 2000  # The most members whose mean distances give a region's weights.
# A class is rare if it has under this part of an equal share.
_RARE = 0.4
# The score of a class that has no prototype, and the lowest of any.
_LOWEST = -4.0
# Regions blend over this part of the usual gap between an example's two nearest prototypes.
_BLUR = 0.4


@dataclass(frozen=True)
class Classifier:
    """Prototype i is the training example at `sites[i]`. With `shares`, the mix of classes in its region counts."""

    measure: LocallyWeighted
    sites: Indices
    labels: Indices
    classes: int
    shares: Floats | None = None
    blur: float = 1.0

    @property
    def exemplars(self) -> Exemplars:
        return [(self.measure.encoder, self.measure.prototypes)]

    def anchors(self) -> Side:
        return Side.owning(self.measure.prototypes)

    def scores(self, examples: Examples, own: Indices) -> Floats:
        return self.read_out(self.measure.between(self.anchors(), examples.side(self.measure.encoder)).astype(float))

    def read_out(self, matrix: Floats) -> Floats:
        """Scores from the (prototypes, examples) distances.

        With `shares`, the log of those of the nearest region, blended with others that are within about `blur` as
        near. Else minus the distance to each class's nearest prototype, over the sum of the two smallest of those.
        """
        if self.shares is not None:
            return np.log(softmax(-matrix / self.blur, axis=0).T @ self.shares)
        by_class = np.stack([matrix[self.labels == c].min(axis=0, initial=1e30) for c in range(self.classes)], axis=1)
        scale = np.partition(by_class, 1, axis=1)[:, :2].sum(axis=1, keepdims=True)
        return np.maximum(-by_class / np.maximum(scale, 1e-12), _LOWEST)

    def prototypes(self, training: Training) -> Prototypes:
        regions = self.measure.anchor(self.measure.encoder.encode(training.forest, training.rows)).owner_rows()
        return Prototypes(self.sites, self.measure.prototypes, self.labels.astype(float), regions, self.measure.weights)

    def with_copies(self, kept: Indices, places: Indices) -> "Classifier":
        return replace(self, sites=kept[self.sites])


class Evolution:
    """Evolves prototypes for any z, from training examples that are encoded once."""

    def __init__(self, training: Training, recipe: Recipe, params: Params) -> None:
        self._training, self._classes = training, training.labels
        self._encoder = learn_encoder(training.forest, training.rows, recipe)
        self._rows: Rows = self._encoder.encode(training.forest, training.rows)
        given = self._encoder.weights(training.rules)
        self._weigher: Weigher = learn_weigher(self._encoder, self._rows, given, training.rng("usual"))
        self._iterations = params.iterations or ITERATIONS
        self._limit = params.max_prototypes or usual_limit(training)
        sizes = np.bincount(self._classes, minlength=training.classes)
        rare = sizes[sizes > 0].min() < _RARE * len(training) / np.count_nonzero(sizes) and not params.paper
        # What each example adds to the accuracy, or to the balanced accuracy.
        self._credit = 1 / sizes[self._classes] if rare else np.ones(len(training))

    def run(self, z: float) -> Classifier:
        """Start from one random prototype, and keep the classifier with the best training accuracy."""
        rng = self._training.rng("evolution")
        sites = rng.integers(len(self._classes), size=1)
        state = best = sites, self._classes[sites], self._weigher.given[None]
        best_merit = (0, -1.0)
        for iteration in range(self._iterations + 1):
            sites, labels, weights = state
            between = partial(distances, self._encoder, weights=weights)
            ranked, _ = nearest(between, Side(self._rows, sites, np.arange(len(sites))), Side.of(self._rows), 2)
            merit = len(set(labels)), float(self._credit @ (labels[ranked[:, 0]] == self._classes))
            if merit > best_merit:
                best, best_merit = state, merit
            if iteration < self._iterations:
                population = Population(labels, ranked[:, 0], ranked[:, 1], self._classes, self._training.classes)
                state = self._step(population, sites, weights, z, rng)
        sites, labels, weights = best
        measure = LocallyWeighted(self._encoder, weights, self._rows.take(sites))
        return Classifier(measure, sites, labels, self._training.classes)

    def with_shares(self, classifier: Classifier) -> Classifier:
        """The same prototypes, scoring by their regions' classes. That tells a pure region from a mixed one."""
        some = sample(np.arange(len(self._classes)), _INNER_SAMPLE, self._training.rng("shares"))
        matrix = classifier.measure.between(classifier.anchors(), Side(self._rows, some)).astype(float)
        gaps = np.diff(np.sort(matrix, axis=0)[:2], axis=0)
        blur = max(_BLUR * float(np.median(gaps)), 1e-9) if gaps.size else 1.0
        members, outputs = softmax(-matrix / blur, axis=0), self._training.take(some).outputs()
        # One more member, of all classes in proportion, keeps every share above 0.
        counts = members @ outputs + (outputs.sum(axis=0) + 1) / (len(some) + classifier.classes)
        return replace(classifier, shares=counts / counts.sum(axis=1, keepdims=True), blur=blur)

    def _step(
        self, population: Population, sites: Indices, weights: Singles, z: float, rng: np.random.Generator
    ) -> tuple[Indices, Indices, Singles]:
        checkpoint()
        population.mutate()
        population.reproduce(rng, self._limit)
        quality = population.quality()
        population.fight(quality, rng)
        # Death does not depend on the move, so the dead are spared the search for a medoid.
        alive = np.flatnonzero(population.survivors(quality, rng))
        labels, parents = population.labels[alive], population.parents[alive]
        regions = np.full(len(population.labels), -1)
        regions[alive] = np.arange(len(alive))
        regions, shuffled = regions[population.regions()], rng.permutation(len(self._classes))
        own = Groups.of(np.where(labels[regions] == self._classes, regions, -1), len(alive), shuffled, _MEDOID_SAMPLE)
        medoids = group_medoids(self._encoder, self._rows, own, weights[parents])
        sites, weights = np.where(medoids >= 0, medoids, sites[parents]), weights[parents]
        if z:
            members = Groups.of(regions, len(alive), shuffled, _WEIGHING_SAMPLE)
            weights = self._weigher.weigh(weights, self._rows, sites, members, z)
        # One that stayed put may share its example with another: the one of that example's own class remains.
        order = np.lexsort((labels != self._classes[sites], sites))
        kept = order[np.unique(sites[order], return_index=True)[1]]
        return sites[kept], labels[kept], weights[kept]


def usual_limit(training: Training) -> int:
    """The default cap on prototypes. It seldom binds, but bounds the time and keeps noise from being memorised."""
    return max(min(len(training) // 3, 100), 2 * training.classes)


def _inner_folds(training: Training) -> tuple[Indices, list[Split]]:
    """A sample of the examples, and splits by positions in it."""
    if split := inner_split(training):
        some, split = sampled_split(split, _INNER_SAMPLE, training.rng("validation"))
        return some, [split]
    some = sample(np.arange(len(training)), _INNER_SAMPLE, training.rng("validation"))
    splits = splits_of(stratified(training.take(some), _INNER_FOLDS, training.rng("inner folds")))
    return some, splits if len(splits) > 1 else [Split(indices([0]), indices([0]))]


def candidates(training: Training, params: Params) -> list[Candidate]:
    """Each z, set distance and way to score, judged by inner folds."""
    choices = _Z_CHOICES if params.z is None else (params.z,)
    some, splits = _inner_folds(training)
    inner = training.take(some)
    scored = some[np.concatenate([split.test for split in splits])]

    def validate(recipe: Recipe, split: Split) -> list[Floats]:
        evolution, test = Evolution(inner.take(split.train), recipe, params), inner.take(split.test).examples()
        plain = [evolution.run(z) for z in choices]
        return [each.scores(test, np.full(len(test), -1)) for each in (*plain, *map(evolution.with_shares, plain))]

    def build(recipe: Recipe, z: float, by_shares: bool) -> Classifier:
        evolution = Evolution(training, recipe, params)
        return evolution.with_shares(evolution.run(z)) if by_shares else evolution.run(z)

    fixed = {
        "iterations": params.iterations or ITERATIONS,
        "max_prototypes": params.max_prototypes or usual_limit(training),
    }
    found = []
    for recipe in training.recipes(params, _MATCHING_BUDGET, owned=True):
        by_split = parallel_map(partial(validate, recipe), splits)
        for (by_shares, z), scores in zip(product((False, True), choices), zip(*by_split, strict=True), strict=True):
            chosen = {"z": z, "set_distance": recipe.set_distance, **fixed}
            found.append(Candidate(chosen, scored, np.concatenate(scores), partial(build, recipe, z, by_shares)))
    return found
