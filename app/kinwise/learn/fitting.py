"""Fitting any algorithm: choose among its candidates, then calibrate the one chosen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kinwise.engine.arrays import Floats, Indices, blocks
from kinwise.engine.encoder import Encoder
from kinwise.engine.measures import Examples
from kinwise.engine.rows import Rows
from kinwise.engine.spreading import spread
from kinwise.learn import auto, knn, lfw_rnpc, snn
from kinwise.learn.calibration import Estimates, Head, Uncalibrated, calibrate
from kinwise.learn.protocol import Algorithm, Candidate, Params, Scorer, Training

ALGORITHMS: dict[str, Algorithm] = {
    "auto": auto.candidates,
    "knn": knn.candidates,
    "lfw-rnpc": lfw_rnpc.candidates,
    "snn": snn.candidates,
}
_BLOCK = 16384
# With fewer examples, sending them and the model to a cluster is not worth its time.
SPREAD_FROM = 50_000


@dataclass(frozen=True)
class Predictor:
    scorer: Scorer
    head: Head | Uncalibrated

    def predict(self, examples: Examples, own: Indices | None = None) -> Estimates:
        """`own` is each example's position among the training examples, or −1."""
        positions = np.arange(len(examples))
        known = np.full(len(examples), -1) if own is None else own
        if len(examples) <= _BLOCK:
            return self.head.apply(self.scorer.scores(examples, known))
        probe = examples.take(positions[:1])
        self.scorer.scores(probe, known[:1])
        encoders = probe.encoders

        def cut(block: slice) -> tuple[list[Rows], Indices]:
            part = examples.take(positions[block])
            return [part.encoded(encoder) for encoder in encoders], known[block]

        # Examples with no forest are the mixtures of an explanation, which stay here.
        large = len(examples) >= SPREAD_FROM and examples.forest.size > 0
        parts = spread(_score_block, (self.scorer, encoders), blocks(len(examples), _BLOCK), large=large, cut=cut)
        return self.head.apply(np.concatenate(parts))

    def encoders(self, training: Training) -> tuple[Encoder, ...]:
        """The measure's encoder, then every other one that scoring reads."""
        probe = Examples(training.forest, training.rows[:1])
        probe.encoded(self.scorer.measure.encoder)
        self.predict(probe)
        return probe.encoders


def _score_block(shared: tuple[Scorer, tuple[Encoder, ...]], block: tuple[list[Rows], Indices]) -> Floats:
    """Encoders are told apart by identity, so they travel with the scorer that holds them and not with their rows."""
    (scorer, encoders), (rows, own) = shared, block
    return scorer.scores(Examples.of(dict(zip(encoders, rows, strict=True))), own)


@dataclass(frozen=True)
class Fit:
    """`validation` are the out-of-sample estimates, for the examples at `validated`, that chose the `params`."""

    predictor: Predictor
    params: dict[str, Any]
    validated: Indices
    validation: Estimates
    views: tuple[dict[str, Any], ...] = ()


def fit(algorithm: str, training: Training, params: Params) -> Fit:
    """The candidate with the lowest calibrated out-of-sample loss wins; the first, of equals."""

    def judge(candidate: Candidate) -> tuple[float, Head, Candidate]:
        targets = training.targets[candidate.scored]
        head = calibrate(candidate.scores, targets, training.classes, candidate.slope)
        return head.loss(candidate.scores, targets), head, candidate

    _, head, best = min(map(judge, ALGORITHMS[algorithm](training, params)), key=lambda judged: judged[0])
    return Fit(Predictor(best.build(), head), best.params, best.scored, head.apply(best.scores), best.views)
