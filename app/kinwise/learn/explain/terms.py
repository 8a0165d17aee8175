"""Terms: the things that a reason can be about, whichever encoders read them. Each has a typical value."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from kinwise.engine.arrays import Floats, Indices, Singles, indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.derived import Indicator, MissingIndicator
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale, NumberScale
from kinwise.engine.features.scores import Score
from kinwise.engine.features.summaries import Feature, Own
from kinwise.engine.kernels import MISSING, MISSING_GAP
from kinwise.engine.measures.measure import Examples
from kinwise.learn.explain.background import Background
from kinwise.learn.explain.column_groups import is_landmark
from kinwise.learn.explain.values import Raw, feature_at

# No text or set is typical, so an example's distance is compared with the mean of this many others'.
_WHOLE_EXAMPLES = 16


@dataclass(frozen=True)
class WholeSet:
    """The root's sets at these positions, as matching or landmarks read them: all their rows at once."""

    positions: tuple[int, ...]


Term = Feature | WholeSet


@dataclass(frozen=True)
class _Reading:
    """Attribute `k` of an encoder, with its values in the background."""

    encoder: Encoder
    k: int
    values: Singles

    @property
    def feature(self) -> Feature:
        return self.encoder.features[self.k]

    @property
    def scale(self) -> NumberScale | LevelScale:
        return self.encoder.scales[self.k]


class Terms:
    """A root column is one term with its indicators and scores. `numbers` has the term of each encoder's attributes.

    `typical` has each term's median or commonest level, and None where most examples have no value. `typical_rows` is
    the example that has all those values.
    """

    def __init__(self, background: Background) -> None:
        self.background = Examples.of(dict(zip(background.encoders, background.rows, strict=True)))
        self.node = background.encoders[0].node
        by_encoder = {each: [_term_at(each, k) for k in range(each.width)] for each in background.encoders}
        self.terms = list(dict.fromkeys(term for terms in by_encoder.values() for term in terms))
        self.number = {term: t for t, term in enumerate(self.terms)}
        self.numbers = {each: indices([self.number[term] for term in terms]) for each, terms in by_encoder.items()}
        self._readings: dict[int, list[_Reading]] = defaultdict(list)
        for encoder, rows in zip(background.encoders, background.rows, strict=True):
            for k, values in enumerate(rows.values.T):
                self._readings[int(self.numbers[encoder][k])].append(_Reading(encoder, k, values))
        usual: dict[Feature, Raw] = {}
        self.typical: list[Raw] = [_typical(term, self._readings[t], usual) for t, term in enumerate(self.terms)]
        self.typical_rows = {each: _typical_rows(each, self.background.encoded(each), usual) for each in by_encoder}

    def __len__(self) -> int:
        return len(self.terms)

    def scores(self, term: int) -> list[Score]:
        """The scores that a term stands for."""
        return list(dict.fromkeys(each.feature for each in self._readings[term] if isinstance(each.feature, Score)))

    def summed(self, encoder: Encoder, by_attribute: np.ndarray) -> Floats:
        """The (examples, terms) sums of one encoder's first attributes."""
        count = by_attribute.shape[1]
        owners = csr_array((np.ones(count), self.numbers[encoder][:count], np.arange(count + 1)), (count, len(self)))
        return by_attribute @ owners

    def offsets(self, examples: Examples) -> Floats:
        """The (examples, terms) encoded values less the typical ones, within ±1. NaN is a value that is missing.

        Where most examples have none, any value is at −1. A root column's size counts, but not its sign, and a text
        or a whole set is always at 1.
        """
        found = np.ones((len(examples), len(self)))
        for t, term in enumerate(self.terms):
            if readings := [] if isinstance(term, WholeSet) else self._deciding(t):
                gaps = [self._offsets(each, examples) for each in readings]
                found[:, t] = np.abs(np.nan_to_num(gaps, nan=1)).max(axis=0) if isinstance(term, Own) else gaps[0]
        return found

    def _deciding(self, term: int) -> list[_Reading]:
        """The attributes that tell whether a term has its typical value. A column's scores only follow from that."""
        readings = self._readings[term]
        if isinstance(self.terms[term], Own):
            return [each for each in readings if not isinstance(each.feature, Score)]
        return readings[:1]

    def _offsets(self, reading: _Reading, examples: Examples) -> Floats:
        encoder, k = reading.encoder, reading.k
        gaps = examples.encoded(encoder).values[:, k] - np.float64(self.typical_rows[encoder].values[0, k])
        return np.where(gaps > MISSING_GAP, np.nan, np.clip(gaps, -1, 1))


def _term_at(encoder: Encoder, k: int) -> Term:
    if (feature := feature_at(encoder, k)) is None:
        return WholeSet(tuple(matched.position for matched in encoder.sets if matched.attribute == k))
    if is_landmark(feature):
        return WholeSet(feature.landmarks.trail[:1])
    return Own(feature.field) if isinstance(feature, MissingIndicator) else feature


def _typical(term: Term, readings: list[_Reading], usual: dict[Feature, Raw]) -> Raw:
    """A term's typical value. That of each feature which it stands for is put into `usual`."""
    for reading in reversed(readings):
        usual[reading.feature] = _usual(reading)
    if not isinstance(term, Own):
        return None if isinstance(term, WholeSet) else usual[term]
    levels = _levels(readings)
    value = None if usual.get(MissingIndicator(term.field)) else usual.get(term)
    if levels is not None:
        value = _typical_level(levels, readings, usual)
    usual[term] = value
    indicators = (each.feature for each in readings if isinstance(each.feature, Indicator))
    usual.update({each: float(each.level == value) for each in indicators})
    return value


def _usual(reading: _Reading) -> Raw:
    """A score has its mean, which leans to no side. Its median would be on one, where half the texts have a word."""
    scale = reading.scale
    if np.mean(reading.values > MISSING_GAP) > 0.5:
        return None
    if isinstance(scale, LevelScale):
        return scale.levels[0]
    return float(np.nanmean(scale.decode(reading.values))) if isinstance(reading.feature, Score) else scale.typical


def _levels(readings: list[_Reading]) -> list[str | None] | None:
    """Each background example's level, if these attributes are those of a nominal column."""
    for reading in readings:
        if isinstance(scale := reading.scale, LevelScale):
            return [scale.levels[int(code)] if 0 <= code < len(scale.levels) else None for code in reading.values]
    indicators = [(each.feature.level, each.values) for each in readings if isinstance(each.feature, Indicator)]
    rows = range(len(readings[0].values)) if indicators else ()
    return [next((level for level, values in indicators if values[n] > 0.5), None) for n in rows] or None


def _typical_level(levels: list[str | None], readings: list[_Reading], usual: dict[Feature, Raw]) -> Raw:
    """The commonest level. Of so many that they have scores, a common one whose scores are middling."""
    commonest = None if 2 * levels.count(None) > len(levels) else next(_commonest(readings))
    scores = {each.feature: each for each in reversed(readings) if isinstance(each.feature, Score)}
    if not scores:
        return commonest
    values = np.array([each.values for each in scores.values()], np.float64)
    counts = np.array([levels.count(level) for level in levels])
    costs = (np.abs(values - values.mean(axis=1, keepdims=True)).mean(axis=0) + 0.02) / counts
    donor = int(costs.argmin())
    for feature, reading in scores.items():
        assert isinstance(reading.scale, NumberScale)
        usual[feature] = float(reading.scale.decode(reading.values)[donor])
    return levels[donor]


def _commonest(readings: list[_Reading]) -> Iterator[str]:
    """A column's indicators are in the order of its levels."""
    for reading in readings:
        if isinstance(reading.scale, LevelScale):
            yield reading.scale.levels[0]
        elif isinstance(reading.feature, Indicator):
            yield reading.feature.level


def _typical_rows(encoder: Encoder, background: Rows, usual: dict[Feature, Raw]) -> Rows:
    """One row or, where there are texts or matched sets, one with those of each of some examples."""
    count = min(_WHOLE_EXAMPLES if encoder.texts or encoder.sets else 1, len(background))
    chosen: Indices = (2 * np.arange(count) + 1) * len(background) // (2 * count)
    pairs = zip(encoder.features, encoder.scales, strict=True)
    values = np.array([_encoded(scale, usual[feature]) for feature, scale in pairs], np.float32)
    return replace(background.take(chosen), values=np.tile(values, (count, 1)), guarded=(values < 0) | (values > 1))


def _encoded(scale: NumberScale | LevelScale, value: Raw) -> float:
    if isinstance(scale, LevelScale):
        return MISSING if value is None else scale.code(str(value))
    return float(scale.encode(np.array([value], np.float64))[0])
