"""Fitting any algorithm: choose among its candidates, then calibrate the one chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kinwise.engine.arrays import Floats, Indices, blocks, sample
from kinwise.engine.features.encoder import Encoder, learn_encoder
from kinwise.engine.measures.measure import Dissimilarity, Examples, Measure, Weighted
from kinwise.engine.threads import parallel_map
from kinwise.learn import auto, knn
from kinwise.learn.calibration import Estimates, Softmax, calibrate, joined
from kinwise.learn.intervals import Intervals, keep_sign, learn_intervals, sign_of
from kinwise.learn.papers import lfw_rnpc, snn
from kinwise.learn.protocol import Algorithm, Candidate, Params, Scorer, Training
from kinwise.learn.validation.copies import originals
from kinwise.learn.validation.splits import holds_out_little

ALGORITHMS: dict[str, Algorithm] = {
    "auto": auto.candidates,
    "knn": knn.candidates,
    "lfw-rnpc": lfw_rnpc.candidates,
    "snn": snn.candidates,
}
_BLOCK = 8192  # Examples that one task predicts, which bounds the encoded rows that it holds.
# The examples on which a model's mean score is measured. Its error then moves the log odds by about 0.05.
_CENTRED = 600


@dataclass(frozen=True)
class Predictor:
    """Scores become probabilities or intervals in the `head`. With no target there is none to learn."""

    scorer: Scorer
    head: Softmax | Intervals | None

    def predict(self, examples: Examples, own: Indices | None = None) -> Estimates:
        """The examples' estimates. `own` is each one's position among the training examples, or −1."""
        positions = np.arange(len(examples))
        known = np.full(len(examples), -1) if own is None else own
        if len(examples) <= _BLOCK:
            return self.estimates(self.scorer.scores(examples, known), examples)

        def predict_block(block: slice) -> Estimates:
            return self.predict(examples.take(positions[block]), known[block])

        return joined(parallel_map(predict_block, blocks(len(examples), _BLOCK)))

    def estimates(self, scores: Floats, examples: Examples) -> Estimates:
        """Turn the examples' scores into probabilities, or into numbers with intervals."""
        if isinstance(self.head, Intervals):
            values, attributes = keep_sign(scores, self.head.sign), examples.encoded(self.scorer.measure.encoder).values
            return Estimates(values, self.head.around(values[:, 0], attributes))
        return Estimates(scores if self.head is None else self.head.probabilities(scores))

    @property
    def encoders(self) -> tuple[Encoder, ...]:
        """The measure's encoder, then every other one that scoring reads."""
        return tuple(dict.fromkeys([self.scorer.measure.encoder, *(encoder for encoder, _ in self.scorer.exemplars)]))


@dataclass(frozen=True)
class Fit:
    """`validation` are the out-of-sample estimates, for the examples at `validated`, that chose the `params`.

    Its `sequel` gives the scorer for more examples, with the same choices.
    """

    predictor: Predictor
    params: dict[str, Any]
    validated: Indices
    validation: Estimates
    views: tuple[dict[str, Any], ...] = ()
    sequel: Callable[[Training], Scorer] | None = None


def fit(algorithm: str, training: Training, params: Params, firsts: Indices | None = None) -> Fit:
    """Fit the algorithm's best candidate, and calibrate it.

    It learns one of each set of copies, which would otherwise vouch for each other in every inner validation.
    `firsts` are their `originals`, if those are known.
    """
    kept, places = np.unique(originals(training) if firsts is None else firsts, return_inverse=True)
    distinct, sign = training if len(kept) == len(training) else training.take(kept), sign_of(training.targets)
    softmax, best = _best_candidate(ALGORITHMS[algorithm](distinct, params), distinct, sign)
    built = best.build()
    scorer = built if distinct is training else built.with_copies(kept, places)
    scored, examples = distinct.take(best.scored), distinct.examples().take(best.scored)
    head = softmax or learn_intervals(
        keep_sign(best.scores[:, 0], sign), scored.targets, examples.encoded(scorer.measure.encoder).values, sign
    )
    validation = Predictor(scorer, head).estimates(best.scores, examples)
    if softmax and training.times is not None and not training.at_cutoffs:
        # Unlike a window that is over, a recent row's outcome may not be final: a new loan has not yet gone bad.
        some = sample(kept, _CENTRED, training.rng("centre"))
        usual = scorer.scores(training.examples().take(some), some).mean(axis=0)
        head = softmax.with_shares(best.scores - best.scores.mean(axis=0) + usual, distinct.outputs().mean(axis=0))
    sequel = partial(best.sequel, built) if best.sequel else None
    return Fit(Predictor(scorer, head), best.params, kept[best.scored], validation, best.views, sequel)


def is_carried_on(algorithm: str, served: Training) -> bool:
    """Whether the model of these examples is the fit of their one fold, carried on, and not a fit of its own."""
    return algorithm == "auto" and holds_out_little(served)


def carry_on(fitted: Fit, learnt: Indices, served: Training) -> Fit:
    """From a fit of the examples at `learnt`, the fit of all that are `served`."""
    assert fitted.sequel is not None
    head = fitted.predictor.head
    if isinstance(head, Intervals):
        head = replace(head, sign=sign_of(served.targets))
    predictor = Predictor(fitted.sequel(served), head)
    return replace(fitted, predictor=predictor, validated=learnt[fitted.validated], sequel=None)


def _best_candidate(candidates: list[Candidate], training: Training, sign: int) -> tuple[Softmax | None, Candidate]:
    """The one with the lowest out-of-sample loss, and for classes its calibration. The first wins among equals."""

    def judge(candidate: Candidate) -> tuple[float, Softmax | None, Candidate]:
        scores, scored = candidate.scores, training.take(candidate.scored)
        if not training.classes:
            return float(np.mean((keep_sign(scores[:, 0], sign) - scored.targets) ** 2)), None, candidate
        head = calibrate(scores, scored.labels, candidate.slope)
        return float(head.losses(scores, scored.labels).mean()), head, candidate

    return min(map(judge, candidates), key=lambda judged: judged[0])[1:]


def plain_measure(algorithm: str, training: Training, params: Params) -> Measure:
    """The algorithm's measure, with nothing learnt from a target."""
    recipe = training.recipes(params, matching_budget=0)[0]
    if algorithm == "snn":
        return Dissimilarity(snn.learn_measure(training, recipe, params)[0])
    encoder = learn_encoder(training.forest, training.rows, replace(recipe, ranked=algorithm == "auto"))
    return Weighted(encoder, encoder.weights(training.rules))
