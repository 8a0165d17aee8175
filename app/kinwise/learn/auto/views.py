"""The views of `auto`: the ways in which it reads an example."""

from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Floats
from kinwise.engine.features.encoder import PROFILE, Encoder, Recipe, learn_encoder, learn_own_columns
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.summaries import FULL, Feature, Indicator, MissingIndicator, Own, Summary
from kinwise.engine.measures.landmarks import Landmarks, Nearest
from kinwise.learn.auto.fits import DENSE, Fitted, Fitter
from kinwise.learn.auto.timed import TimedFitter
from kinwise.learn.auto.witnesses import find_witnesses
from kinwise.learn.protocol import Params, Training
from kinwise.learn.validation.splits import inner_split

_MATCHING_BUDGET = 2e10  # Attribute comparisons to match all pairs of examples. Beyond it, the view is left out.
_LANDMARK_BUDGET = 4e9  # Attribute comparisons to measure a set's rows against landmarks. It sets their number.
_LANDMARKS = 256  # The most for one set, since each is an attribute.
_FEWEST_LANDMARKS = 32  # Fewer would miss most kinds of row, so the view is then left out.
# Rows drawn for each landmark. That shows which are common, so that a model and its folds choose much the same.
_DRAWN = 64
# A nominal column with at most this many levels has a weight for each.
_SEPARATE_LEVELS = 12
_WITNESS_FREEDOM = 6  # A witness counts as this many fitted parameters, since its row and weights were searched for.
_WITNESS_SHARE = 0.5  # It starts with this share of all the weight, since it has passed a test that no other has.


class LeftOut(Exception):
    """A view would cost too much. The message says why."""


class ViewLearner:
    """Each method fits one view to the centred `targets`, gives None where it does not apply, or raises LeftOut."""

    def __init__(self, training: Training, targets: Floats, params: Params) -> None:
        self._training, self._targets, self._params = training, targets, params
        self._recipe = Recipe(ranked=True, max_set_size=params.max_set_size, seed=training.seed)
        self._reads_rows = bool(training.forest.sets) and params.set_distance != PROFILE
        self._split = inner_split(training)

    def _fitter(self, encoder: Encoder, emphasis: Floats | None = None) -> Fitter:
        if self._split:
            return TimedFitter(self._split, self._training, self._targets, encoder, emphasis)
        return Fitter(self._training, self._targets, encoder, emphasis)

    def _encoder(self, recipe: Recipe) -> Encoder:
        return learn_encoder(self._training.forest, self._training.rows, recipe)

    def _require_dense(self) -> None:
        if len(self._training.served) > DENSE:
            raise LeftOut(f"it would make a neuron of each of over {DENSE:,} examples. Local regions serve instead.")

    def plain(self) -> Fitted:
        """Own columns and brief profiles, with equal weights. A missing number counts as the typical one."""
        self._require_dense()
        return self._fitter(_filling(self._encoder(self._recipe), (Own, Summary))).fit()

    def learnt(self) -> Fitted:
        """Own columns, full profiles and witnesses, with a learnt weight for each."""
        training = self._training
        recipe = replace(self._recipe, detail=replace(FULL, horizon=training.horizon))
        encoder = self._with_gaps(self._with_levels(self._encoder(recipe)))
        fitter = self._fitter(encoder, _emphasis(encoder)).learn_weights()
        fitted = fitter.fit()
        if self._reads_rows:
            positions, errors = fitter.unexplained(fitted)
            if witnesses := find_witnesses(training.take(positions), errors, self._recipe):
                encoder = encoder.with_features(training.forest, training.rows, witnesses)
                wider = self._fitter(encoder, _emphasis(encoder)).learn_weights()
                if wider.prefers(witnessed := wider.fit(spent=_WITNESS_FREEDOM * len(witnesses)), fitted):
                    fitter, fitted = wider, witnessed
        return fitted if len(training.served) <= DENSE else fitter.refined(fitted)

    def _with_levels(self, encoder: Encoder) -> Encoder:
        """One level may stand apart while the others are alike, which equal-or-not cannot say."""
        few = {
            feature: scale.levels
            for feature, scale in zip(encoder.features, encoder.scales, strict=True)
            if isinstance(feature, Own) and isinstance(scale, LevelScale) and 2 < len(scale.levels) <= _SEPARATE_LEVELS
        }
        levels = [Indicator(feature.field, level) for feature, names in few.items() for level in names]
        kept = encoder.keeping([feature not in few for feature in encoder.features])
        return kept.with_features(self._training.forest, self._training.rows, levels)

    def _with_gaps(self, encoder: Encoder) -> Encoder:
        """A missing number counts as the typical one, and whether it is missing as an attribute of its own."""
        pairs = zip(encoder.features, encoder.scales, strict=True)
        gaps = [
            MissingIndicator(each.field)
            for each, scale in pairs
            if isinstance(each, Own) and isinstance(scale, NumberScale)
        ]
        return _filling(encoder, (Own,)).with_features(self._training.forest, self._training.rows, gaps)

    def matched(self) -> Fitted | None:
        """Own columns, and each set's rows matched with the other example's."""
        if not self._reads_rows:
            return None
        self._require_dense()
        training, asked = self._training, self._params.set_distance
        work = training.matching_work(self._params)
        if work > _MATCHING_BUDGET and not asked:
            raise LeftOut(f'it would take {work / 1e9:,.0f} billion comparisons. "set_distance": "chamfer" insists.')
        encoder = self._encoder(replace(self._recipe, set_distance=asked or "chamfer"))
        emphasis = np.ones(encoder.width)
        emphasis[: len(encoder.features)] /= max(len(encoder.features), 1)
        fitter = self._fitter(encoder, emphasis)
        return (fitter.learn_weights() if encoder.width > 1 else fitter).fit()

    def landmarks(self) -> Fitted | None:
        """Own columns, and how near each set comes to each of some training rows."""
        if not self._reads_rows:
            return None
        self._require_dense()
        training = self._training
        encoder = learn_own_columns(training.forest, training.rows, self._recipe)
        marks = [mark for position in range(len(training.forest.sets)) for mark in self._landmarks_of(position)]
        encoder = encoder.with_features(training.forest, training.rows, marks)
        # The own columns together count as much as one set's landmarks.
        groups = [feature.landmarks if isinstance(feature, Nearest) else None for feature in encoder.features]
        if not any(groups):
            return None
        groups += [None] * len(encoder.texts)
        return self._fitter(encoder, 1 / np.array([groups.count(each) for each in groups])).fit()

    def _landmarks_of(self, position: int) -> list[Nearest]:
        """Examples give rows in turn, so that a large set does not give most of them. The commonest rows come first."""
        training, rng = self._training, self._training.rng("landmarks")
        sets = training.forest.sets[position]
        held = sets.held_by(training.rows)[0]
        held, size = held[sets.sizes[held] > 0], int(sets.sizes[sets.held_by(training.served.rows)[0]].sum())
        encoder = learn_encoder(sets.rows, sets.some_members(held, training.seed), self._recipe)
        if not encoder.width:
            return []
        count = int(min(_LANDMARKS, _LANDMARK_BUDGET / (size * (encoder.width + 50 * len(encoder.texts) + 8))))
        if count < _FEWEST_LANDMARKS:
            raise LeftOut(f"it would measure {size:,} rows of {'.'.join(sets.rows.node.path)!r}.")
        givers = np.resize(rng.permutation(held), _DRAWN * count)
        drawn, turns = np.unique(sets.offsets[givers] + rng.integers(sets.sizes[givers]), return_index=True)
        rows = encoder.encode(sets.rows, drawn[np.argsort(turns)])
        _, firsts, repeats = np.unique(rows.identities(), return_index=True, return_counts=True)
        rows = rows.take(firsts[np.lexsort((firsts, -repeats))[:count]])
        marks = Landmarks((position,), encoder, rows, np.tile(encoder.weights(training.rules), (len(rows), 1)))
        return [Nearest(marks, number, "landmarks") for number in range(len(rows))]


def _filling(encoder: Encoder, kinds: tuple[type, ...]) -> Encoder:
    """The encoder in which a missing number of these kinds of feature counts as the typical one."""
    scales = tuple(
        replace(scale, fills=True) if isinstance(scale, NumberScale) and isinstance(feature, kinds) else scale
        for feature, scale in zip(encoder.features, encoder.scales, strict=True)
    )
    return replace(encoder, scales=scales)


def _emphasis(encoder: Encoder) -> Floats:
    """Each attribute's weight before the targets have spoken."""

    def of(feature: Feature) -> float:
        match feature:
            case Nearest():
                return max(_WITNESS_SHARE * encoder.width, 1)
            case Indicator():
                # Two different levels differ in two indicators.
                return 0.5
            case MissingIndicator():
                # Most gaps are accidents.
                return 0.2
            case Summary(window=str()):
                # It mostly repeats the summary of all rows, and one column has many shares.
                return 0.5 if feature.level is None else 0.25
        return 1.0

    return np.array([*map(of, encoder.features), *[1.0] * len(encoder.texts)])
