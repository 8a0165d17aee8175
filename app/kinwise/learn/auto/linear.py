"""Linear members. They carry a trend on where trees and neurons level off, and add up many classes' scores."""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from kinwise.engine.arrays import Floats, Indices, indices, sample
from kinwise.engine.deferred import Deferred
from kinwise.engine.features.derived import Indicator
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Feature, Own
from kinwise.learn.auto.blending import Member
from kinwise.learn.auto.losses import standardised
from kinwise.learn.auto.network import Linear
from kinwise.learn.auto.validation import Task
from kinwise.learn.ridge import Layer

optimize = Deferred("scipy.optimize")

_COLUMNS = 64  # The attributes that ridge regression reads, at most.
_MOST_EXAMPLES = 20_000  # So few weights gain nothing from more.
_PENALTIES = np.logspace(-4, 1, 11)  # For each example, on standardised attributes.
_FACTOR_PRIOR = 0.04  # The precision that keeps a score's factor finite where classes separate.


def ridge_member(task: Task, encoder: Encoder, gains: Floats) -> Member | None:
    """Ridge regression on the attributes that trees gained most from: the more, the less one is shrunk.

    `gains` has a row for each split, so that a split's test part has no say in what scores it.
    """
    training, splits, (targets, centre, unit) = task.training, task.validation.splits, standardised(task.training)
    gains = np.vstack([gains, gains.mean(axis=0)])
    gains[np.argsort(np.argsort(-gains, kind="stable")) >= _COLUMNS] = 0
    if not gains.any(axis=1).all():
        return None
    kept = np.flatnonzero(gains.any(axis=0))
    plain, rng = _proportional(encoder, kept), training.rng("linear")
    *parts, whole = (
        sample(each, _MOST_EXAMPLES, rng) for each in (*(s.train for s in splits), np.arange(len(training)))
    )
    read = np.unique(np.concatenate([*parts, whole, task.validation.scored]))
    encoded = plain.encode(training.forest, training.rows[read]).values

    def values(positions: Indices) -> Floats:
        return Linear.inputs(encoded[read.searchsorted(positions)])

    def layers(positions: Indices, gained: Floats) -> list[Layer]:
        used = np.flatnonzero(gained)
        inputs, wanted = values(positions)[:, used], targets[positions]
        scales = np.sqrt(gained[used] / gained[used].mean()) / (inputs.std(axis=0) + 1e-9)
        # An example far from all others would set the slopes alone, and its target is the least sure.
        counts = 1 / (1 + np.mean(((inputs - inputs.mean(axis=0)) * scales) ** 2, axis=1))
        counts /= counts.sum()
        means = counts @ inputs
        inputs = (inputs - means) * scales
        sizes, vectors = np.linalg.eigh((inputs.T * counts) @ inputs)
        turned, found = vectors.T @ ((inputs.T * counts) @ wanted), []
        for penalty in _PENALTIES:
            weights = np.zeros((len(kept), wanted.shape[1]))
            weights[used] = scales[:, None] * (vectors @ (turned / (sizes + penalty)[:, None]))
            found.append(Layer(weights, counts @ wanted - means @ weights[used]))
        return found

    trials = [layers(part, gained[kept]) for part, gained in zip(parts, gains, strict=False)]
    tested = [values(split.test) for split in splits]

    def scores(n: int) -> Floats:
        return np.concatenate([each[n].apply(inputs) for each, inputs in zip(trials, tested, strict=True)])

    best = min(range(len(_PENALTIES)), key=lambda n: (scores(n) - targets[task.validation.scored]).var(axis=0).sum())
    network = Linear(plain, layers(whole, gains[-1, kept])[best])
    return Member("linear", scores(best), lambda: (network,), centre, unit, least_squares=True)


def added_scores(task: Task, encoder: Encoder) -> Linear | None:
    """For many classes: the sum of each one's scores, with a factor for each column and one for the classes' sizes."""
    training = task.training
    scores = {k: feature for k, feature in enumerate(encoder.features) if isinstance(feature, Score)}
    if not scores or training.classes < 3:
        return None
    plain = _proportional(encoder, indices(list(scores)))
    lows, highs = np.array([(scale.low, scale.high) for scale in plain.scales if isinstance(scale, NumberScale)]).T
    scorers = list(dict.fromkeys(score.scorer for score in scores.values()))
    owners, classes = indices([(scorers.index(score.scorer), score.output) for score in scores.values()]).T
    some = sample(np.arange(len(training)), _MOST_EXAMPLES // 10, training.rng("scores"))
    values = Linear.inputs(task.examples.encoded(plain).values[some])
    outputs, sizes = training.take(some).outputs(), np.log(training.outputs().sum(axis=0) + 0.5)
    parts = np.zeros((len(scorers) + 1, *outputs.shape))
    parts[owners, :, classes], parts[-1] = (lows + values * (highs - lows)).T, sizes
    # So few factors cannot fit the examples that they are then scored on.
    factors, weights = _factors(parts, outputs), np.zeros((len(scores), training.classes))
    weights[np.arange(len(scores)), classes] = factors[owners]
    layer = Layer(weights * (highs - lows)[:, None], factors[-1] * sizes + lows @ weights)
    return Linear(plain, layer)


def _factors(parts: Floats, outputs: Floats) -> Floats:
    """The factors of these (parts, examples, classes) log odds whose sum has the least log loss."""

    def objective(factors: Floats) -> tuple[float, Floats]:
        logs, pull = log_softmax(np.tensordot(factors, parts, 1), axis=1), _FACTOR_PRIOR * factors
        return pull @ factors / 2 - np.vdot(logs, outputs), pull + np.tensordot(parts, np.exp(logs) - outputs)

    bounds = [*[(0, None)] * (len(parts) - 1), (None, None)]
    return optimize.minimize(objective, np.ones(len(parts)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x


def _proportional(encoder: Encoder, kept: Indices) -> Encoder:
    """These attributes, each in proportion to its value. A missing one counts as the typical one."""
    pairs = [_in_proportion(encoder.features[k], encoder.scales[k]) for k in kept]
    features, scales = zip(*pairs, strict=True)
    return replace(encoder, recipe=replace(encoder.recipe, ranked=False), features=features, scales=scales, texts=())


def _in_proportion(feature: Feature, scale: NumberScale | LevelScale) -> tuple[Feature, NumberScale]:
    """Levels have no order, so only whether it is the commonest counts."""
    if isinstance(scale, LevelScale):
        assert isinstance(feature, Own)
        return Indicator(feature.field, scale.levels[0], scale.ignoring), NumberScale(0.0, 1.0, 1.0)
    low, high = (scale.low, scale.high) if scale.knots is None else scale.knots[[0, -1]].tolist()
    return feature, NumberScale(low, high, scale.typical, fills=True)
