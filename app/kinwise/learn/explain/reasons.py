"""Reasons: sampled Shapley values of an example's columns, against training examples."""

from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.mixtures import join
from kinwise.engine.measures.measure import Examples
from kinwise.learn.explain.column_groups import ColumnGroups
from kinwise.learn.explain.work import scoring_work
from kinwise.learn.fitting import Predictor
from kinwise.learn.protocol import Training
from kinwise.learn.validation.samples import stratified_sample

REASONS = 8  # The columns that an explanation shows: few enough to read.
_BUDGET = 3e9  # Attribute comparisons for one explanation. It sets the size of the background.
_FEWEST = 6  # The background's least size, so that no one example decides an effect.
_MOST = 32  # Its greatest size, since a request waits while each is walked to the example twice.
# The background examples against which a column's attributes are tried one by one.
_NAMING = 4
# Smaller effects, in parts of the largest score, are rounding.
_NOTHING = 1e-9


@dataclass(frozen=True)
class Background:
    """A few training examples, in order of target, as each of a predictor's encoders reads them."""

    encoders: tuple[Encoder, ...]
    rows: tuple[Rows, ...]
    positions: Indices
    seed: int

    def __len__(self) -> int:
        return len(self.positions)


def learn_background(predictor: Predictor, training: Training) -> Background:
    encoders = predictor.encoders
    mixed, matching = scoring_work(predictor, encoders, training)
    count = int(np.clip(_BUDGET / (2 * len(ColumnGroups(encoders)) * mixed + matching + 1), _FEWEST, _MOST))
    positions = stratified_sample(training, count, "background")
    examples = training.take(positions).examples()
    return Background(encoders, tuple(map(examples.encoded, encoders)), positions, training.seed)


class ShapleySampler:
    """Samples the Shapley values of one example's columns, for the predictor's output number `output`."""

    def __init__(self, predictor: Predictor, background: Background, example: Examples, own: int, output: int) -> None:
        self._predictor, self._background, self._output = predictor, background, output
        self._positions = np.append(background.positions, own)
        self._groups, self._subject = ColumnGroups(background.encoders), len(background)
        pairs = zip(background.encoders, background.rows, strict=True)
        self._rows = {encoder: join(rows, example.encoded(encoder)) for encoder, rows in pairs}

    def reasons(self) -> tuple[float, list[tuple[Attribute, float]]]:
        """The background's mean score, and the columns that move it most: each one's name and effect."""
        scores, ranks = self._walk()
        effects = np.take_along_axis(np.diff(scores, axis=1), ranks, axis=1).mean(axis=0)
        top = np.argsort(-np.abs(effects), kind="stable")[:REASONS]
        top = top[np.abs(effects[top]) > _NOTHING * np.abs(scores).max()]
        names = self._most_telling(top, np.sign(effects))
        return float(scores[:, 0].mean()), list(zip(names, effects[top].tolist(), strict=True))

    def _walk(self) -> tuple[Floats, Indices]:
        """The scores on the way from each background example to this one, and the step at which each group moves.

        Each way is also taken in the opposite order, which makes the effects exact up to interactions of two.
        """
        count, steps = len(self._background), len(self._groups) + 1
        ranks = np.random.default_rng(self._background.seed).random((count, steps - 1)).argsort(axis=1)
        ranks = np.concatenate([ranks, steps - 2 - ranks])
        way, step = np.divmod(np.arange(len(ranks) * steps), steps)

        def given(block: slice) -> Flags:
            return (ranks[way[block]] < step[block, None])[:, self._groups.owners]

        donors = np.full(len(way), self._subject)
        # A row never votes on a mix that is mostly itself, as it never votes on its own prediction.
        own = self._positions[np.where(2 * step < steps - 1, way % count, self._subject)]
        outputs = self._groups.outputs(self._predictor, self._rows, way % count, donors, given, own)
        return outputs[:, self._output].reshape(len(ranks), steps), ranks

    def _most_telling(self, top: Indices, signs: Floats) -> list[Attribute]:
        """For each group, the attribute that alone moves the score furthest in the direction of its effect."""
        names = [self._groups.names(group) for group in top]
        moves = np.zeros(len(self._groups.attributes))
        if several := [each for each in names if len(each) > 1]:
            tried = np.concatenate(several)
            moves[tried] = self._moves(tried) * signs[self._groups.owners[tried]]
        # A model that votes may not move at all for one attribute. Then the most unusual one speaks.
        gaps = self._gaps()
        return [self._groups.attributes[max(each, key=lambda a: (moves[a], gaps[a]))] for each in names]

    def _moves(self, tried: Indices) -> Floats:
        """Up to a constant: the score gained by giving each attribute to others, and lost by taking theirs."""
        others = np.unique(np.linspace(0, len(self._background) - 1, _NAMING).round().astype(np.int64))
        subject = np.full(len(others), self._subject)
        hosts, donors = np.append(others, subject), np.append(subject, others)
        changed = np.repeat(np.append(tried, -1), len(hosts))

        def given(block: slice) -> Flags:
            return changed[block, None] == np.arange(len(self._groups.attributes))

        sides = np.tile(hosts, len(tried) + 1), np.tile(donors, len(tried) + 1)
        outputs = self._groups.outputs(self._predictor, self._rows, *sides, given, self._positions[sides[0]])
        scores = outputs[:, self._output].reshape(len(tried) + 1, 2, len(others))
        moved = (scores[:-1] - scores[-1]).mean(axis=2)
        return moved[:, 0] - moved[:, 1]

    def _gaps(self) -> Floats:
        gaps = np.zeros(len(self._groups.attributes))
        for encoder, rows in self._rows.items():
            mean_gaps = np.minimum(np.abs(rows.values[:-1] - rows.values[-1]), 1).mean(axis=0)
            gaps[self._groups.numbers[encoder][: len(mean_gaps)]] = mean_gaps
        return gaps
