"""LFW-RNPC: real examples as prototypes, each with its own weights. They learn by descent or, in the paper, evolve."""

from functools import partial

import numpy as np

from kinwise.engine.arrays import Floats, Indices, Singles, indices, sample
from kinwise.engine.features.encoder import Recipe
from kinwise.engine.measures.distance import Side
from kinwise.engine.threads import parallel_map
from kinwise.learn.calibration import calibrate
from kinwise.learn.papers import descent, evolution
from kinwise.learn.papers.classifier import Classifier
from kinwise.learn.papers.screened import read
from kinwise.learn.protocol import Candidate, Params, Training
from kinwise.learn.validation.samples import sampled_split
from kinwise.learn.validation.splits import Split, inner_split, splits_of, stratified

_MATCHING_BUDGET = 3e8  # Beyond it, only profiles are tried. It is low, since every round matches sets anew.
_CLEAR = 2.0  # In standard errors.
_Z = 0.5
_PAPERS_ZS = (0.0, 0.5)  # No local weights, or half a step towards them. Neither wins everywhere.
_INNER_FOLDS = 3  # Few, since each takes a whole evolution for every z.
_INNER_SAMPLE = 3000  # The most examples in those folds, which bounds the time of choosing.

__all__ = ["Classifier", "candidates"]


def candidates(training: Training, params: Params) -> list[Candidate]:
    """Under `paper`, one for each z. Else one, which matches sets only if that is clearly better."""
    recipes = training.recipes(params, _MATCHING_BUDGET, owned=True)
    if params.paper:
        return _evolved(training, recipes[0], params)
    usual, *matched = (_descended(training, recipe, params) for recipe in recipes)
    return [each for each in matched if _is_clearly_better(each, usual, training.labels[usual.scored])] or [usual]


def _is_clearly_better(one: Candidate, other: Candidate, labels: Indices) -> bool:
    """By their calibrated losses on the same examples."""
    ours, theirs = (calibrate(each.scores, labels).losses(each.scores, labels) for each in (one, other))
    return bool(np.mean(theirs - ours) > _CLEAR * np.std(theirs - ours) / np.sqrt(len(labels)))


def _descended(training: Training, recipe: Recipe, params: Params) -> Candidate:
    reading, z = read(training, recipe, params, sees_gaps=True), _Z if params.z is None else params.z
    rounds, most = params.iterations or descent.ROUNDS, params.max_prototypes or descent.usual_most(training)

    def learn(part: Indices, start: Singles) -> Classifier:
        return descent.Descent(training, reading.encoder, reading.rows, start, part).run(most, rounds, z)

    def validate(weighed: tuple[Split, Singles]) -> Floats:
        split, start = weighed
        return learn(split.train, start).scores_of(Side(reading.rows, split.test))

    chosen = {"z": z, "set_distance": recipe.set_distance, "iterations": rounds, "max_prototypes": most}
    scores = np.concatenate(parallel_map(validate, reading.splits))
    return Candidate(chosen, reading.scored, scores, partial(learn, np.arange(len(training)), reading.weights))


def _evolved(training: Training, recipe: Recipe, params: Params) -> list[Candidate]:
    choices = _PAPERS_ZS if params.z is None else (params.z,)
    some, splits = _inner_folds(training)
    inner = training.take(some)
    scored = some[np.concatenate([split.test for split in splits])]

    def validate(split: Split) -> list[Floats]:
        run, test = evolution.Evolution(inner.take(split.train), recipe, params).run, inner.take(split.test).examples()
        return [run(z).scores(test, np.full(len(test), -1)) for z in choices]

    def build(z: float) -> Classifier:
        return evolution.Evolution(training, recipe, params).run(z)

    fixed = {
        "set_distance": recipe.set_distance,
        "iterations": params.iterations or evolution.ITERATIONS,
        "max_prototypes": params.max_prototypes or evolution.MOST_PROTOTYPES,
    }
    by_z = zip(choices, zip(*parallel_map(validate, splits), strict=True), strict=True)
    return [Candidate({"z": z, **fixed}, scored, np.concatenate(scores), partial(build, z)) for z, scores in by_z]


def _inner_folds(training: Training) -> tuple[Indices, list[Split]]:
    """A sample of the examples, and splits by positions in it."""
    if split := inner_split(training):
        some, split = sampled_split(split, _INNER_SAMPLE, training.rng("validation"))
        return some, [split]
    some = sample(np.arange(len(training)), _INNER_SAMPLE, training.rng("validation"))
    splits = splits_of(stratified(training.take(some), _INNER_FOLDS, training.rng("inner folds")))
    return some, splits if len(splits) > 1 else [Split(indices([0]), indices([0]))]
