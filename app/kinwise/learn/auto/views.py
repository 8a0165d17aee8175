"""Further views of the examples, for when every example is a neuron.

With so few examples, no choice among attributes is sure, and a view that makes none often does as well.
"""

from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.features.encoder import PROFILE, Encoder, Recipe, learn_encoder, learn_own_columns
from kinwise.engine.features.summaries import Own, Summary
from kinwise.engine.measures.landmarks import Landmarks, Nearest
from kinwise.engine.threads import parallel_map
from kinwise.learn.auto import neurons
from kinwise.learn.auto.attributes import filling
from kinwise.learn.auto.blending import Member
from kinwise.learn.auto.validation import Task
from kinwise.learn.protocol import Params

_MATCHING_BUDGET = 2e10  # Attribute comparisons to match all pairs of examples. Beyond it, the view is left out.
_LANDMARK_BUDGET = 4e9  # Attribute comparisons to measure a set's rows against landmarks. It sets their number.
_LANDMARKS = 256  # The most for all sets together, since each is an attribute.
_FEWEST_LANDMARKS = 32  # Fewer would miss most kinds of row, so the set then has none.
# Rows drawn for each landmark. That shows which are common, so that a model and its folds choose much the same.
_DRAWN = 64


class Views:
    """Each method fits one view. It gives None where that does not apply, and the reason where it is left out."""

    def __init__(self, task: Task, recipe: Recipe, params: Params) -> None:
        training = task.training
        self._task, self._training, self._recipe, self._params = task, training, recipe, params
        self.reads_rows = bool(training.forest.sets) and params.set_distance != PROFILE
        is_large = len(training.served) > neurons.NEURONS
        self._too_many = f"It is for at most {neurons.NEURONS:,} examples." if is_large else None

    def fit(self) -> dict[str, Member | str]:
        methods = {"plain": self._plain, "matched": self._matched, "landmarks": self._landmarks}
        found = zip(methods, parallel_map(lambda method: method(), methods.values()), strict=True)
        return {name: each for name, each in found if each}

    def _fitter(self, encoder: Encoder, emphasis: Floats | None = None) -> neurons.NetworkFitter:
        return neurons.NetworkFitter(self._task, encoder, emphasis)

    def _plain(self) -> Member | str:
        """Own columns and profiles, with equal weights. A missing number counts as the typical one."""
        if self._too_many:
            return self._too_many
        encoder = learn_encoder(self._training.forest, self._training.rows, self._recipe)
        return self._fitter(filling(encoder, (Own, Summary))).fit("plain")

    def _matched(self) -> Member | str | None:
        """Own columns, and each set's rows matched with the other example's."""
        if not self.reads_rows:
            return None
        training, asked = self._training, self._params.set_distance
        if self._too_many and not asked:
            return self._too_many
        if not asked and (work := training.matching_work(self._params)) > _MATCHING_BUDGET:
            return f'It would take {work / 1e9:,.0f} billion comparisons. "set_distance": "chamfer" insists.'
        encoder = learn_encoder(training.forest, training.rows, replace(self._recipe, set_distance=asked or "chamfer"))
        emphasis = np.ones(encoder.width)
        emphasis[: len(encoder.features)] /= max(len(encoder.features), 1)
        fitter = self._fitter(encoder, emphasis)
        return (fitter.learn_weights() if encoder.width > 1 else fitter).fit("matched")

    def _landmarks(self) -> Member | str | None:
        """Own columns, and how near each set comes to each of some training rows."""
        if not self.reads_rows:
            return None
        if self._too_many:
            return self._too_many
        training = self._training
        encoder = learn_own_columns(training.forest, training.rows, self._recipe)
        marks = [mark for position in range(len(training.forest.sets)) for mark in self._landmarks_of(position)]
        encoder = encoder.with_features(training.forest, training.rows, marks)
        # The own columns together count as much as one set's landmarks.
        groups = [feature.landmarks if isinstance(feature, Nearest) else None for feature in encoder.features]
        if not any(groups):
            return None
        groups += [None] * len(encoder.texts)
        return self._fitter(encoder, 1 / np.array([groups.count(each) for each in groups])).fit("landmarks")

    def _landmarks_of(self, position: int) -> list[Nearest]:
        """Examples give rows in turn, so that a large set does not give most of them. The commonest rows come first."""
        training, rng = self._training, self._training.rng("landmarks")
        sets = training.forest.sets[position]
        held = sets.held_by(training.rows)[0]
        held, size = held[sets.sizes[held] > 0], int(sets.sizes[sets.held_by(training.served.rows)[0]].sum())
        encoder = learn_encoder(sets.rows, sets.some_members(held, training.seed), self._recipe)
        if not encoder.width:
            return []
        most = max(_LANDMARKS // len(training.forest.sets), _FEWEST_LANDMARKS)
        count = int(min(most, _LANDMARK_BUDGET / (size * (encoder.width + 50 * len(encoder.texts) + 8))))
        if count < _FEWEST_LANDMARKS:
            return []
        givers = np.resize(rng.permutation(held), _DRAWN * count)
        drawn, turns = np.unique(sets.offsets[givers] + rng.integers(sets.sizes[givers]), return_index=True)
        rows = encoder.encode(sets.rows, drawn[np.argsort(turns)])
        _, firsts, repeats = np.unique(rows.identities(), return_index=True, return_counts=True)
        rows = rows.take(firsts[np.lexsort((firsts, -repeats))[:count]])
        marks = Landmarks((position,), encoder, rows, np.tile(encoder.weights(training.rules), (len(rows), 1)))
        return [Nearest(marks, number, "landmarks") for number in range(len(rows))]
