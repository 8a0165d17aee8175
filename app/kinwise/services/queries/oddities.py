"""What is unusual about an example, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Floats, Indices, sample
from kinwise.engine.data.shape import Attribute
from kinwise.engine.features.scores import Score, Taste
from kinwise.engine.features.summaries import Feature, describe, values_of
from kinwise.engine.measures.distance import Side
from kinwise.engine.measures.landmarks import Nearest
from kinwise.engine.measures.measure import Examples, Measure
from kinwise.learn.explain.values import Raw, attribute_at, feature_at, raw_values, source_field
from kinwise.learn.isolation import Isolation
from kinwise.model.wording.labels import Labels
from kinwise.model.wording.names import capitalised
from kinwise.model.wording.sentences import Sentences
from kinwise.services.attributes import named, shown_value
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.shared_tastes import own_tastes
from kinwise_schemas.similar import MOST_ODDITIES, Oddity

_FAINTEST = 0.2  # An oddity is told if it has at least this share of the strength of the row's strongest.
_RARE = 0.05  # A value is unusual by itself if at most this share of the rows have it, or lie beyond it.
_SAMPLE = 5000  # The rows that the typical values are taken from.


@dataclass(frozen=True)
class Oddities:
    """Tells of the `rows`, which are the `anchors` too."""

    served: ServedModel
    rows: Batch
    anchors: Side
    isolation: Isolation

    @property
    def labels(self) -> Labels:
        return self.served.model.labels

    @property
    def measure(self) -> Measure:
        return self.served.model.measure

    @property
    def examples(self) -> Examples:
        return self.rows.examples

    def of(self, positions: Indices) -> list[list[Oddity]]:
        """Return the few things that add most to each one's score, each from another column."""
        if not len(positions) or not (strengths := self._strengths(positions)):
            return [[] for _ in positions]
        things, matrix = list(strengths), np.array(list(strengths.values())).T
        places: dict[object, int] = {}
        columns = np.array([places.setdefault(self._source(each), len(places)) for each, _ in things])
        least, everyone = np.maximum(_FAINTEST * matrix.max(axis=1), 1e-6), np.arange(len(positions))
        picks: list[Indices] = []
        for _ in range(MOST_ODDITIES):
            best = matrix.argmax(axis=1)
            picks.append(np.where(matrix[everyone, best] >= least, best, -1))
            matrix[columns == columns[best, None]] = 0
        chosen, told = np.array(picks).T, {}
        for thing in np.unique(chosen[chosen >= 0]).tolist():
            rows = np.flatnonzero((chosen == thing).any(axis=1))
            attribute, feature = things[int(thing)]
            told[thing] = dict(zip(rows.tolist(), self._told(attribute, feature, positions[rows]), strict=True))
        return [
            [oddity for thing in row if thing >= 0 and (oddity := told[thing][n])]
            for n, row in enumerate(chosen.tolist())
        ]

    def _source(self, attribute: Attribute) -> object:
        """Return its table and column, whichever path leads there: two paths often reach the same rows."""
        step = self.labels.names.steps.get(attribute.path)
        return attribute.path if step is None else step.table, attribute.column

    def _strengths(self, positions: Indices) -> dict[tuple[Attribute, Feature | None], Floats]:
        """Return what each attribute adds to these examples' scores. It has no feature if it has no value to show."""
        encoder, forest = self.measure.encoder, self.examples.forest
        found: dict[tuple[Attribute, Feature | None], Floats] = defaultdict(lambda: np.zeros(len(positions)))
        for k, surplus in enumerate(self.isolation.surplus(self.measure, self.anchors, positions).T):
            feature = feature_at(encoder, k)
            found[attribute_at(encoder, k), None if isinstance(feature, Nearest | Score) else feature] += surplus
        for feature, usual in self.isolation.ranges.items():
            wildness = usual.wildness(values_of(forest, feature, self.examples.rows[positions]))
            found[describe(encoder.node, feature), feature] += wildness
        return found

    def _told(self, attribute: Attribute, feature: Feature | None, positions: Indices) -> Iterator[Oddity | None]:
        """Yield each one's value beside the typical one; or, if it is common, beside that of its neighbours."""
        if feature is None:
            label = self.labels.of_column(attribute.path, attribute.column)
            for said in self._tastes(attribute, positions):
                text = capitalised(f"{label}: {said or 'unlike those of similar rows'}")
                yield Oddity(**named(attribute, label), text=text, value=None, typical=None)
            return
        field, identity = source_field(self.measure.encoder.node, feature), named(attribute, self.labels.of(feature))
        overall = _Spread(
            self._values(feature, sample(np.arange(len(self.examples)), _SAMPLE, np.random.default_rng(0)))
        )
        neighbours = self.isolation.neighbours[positions]
        theirs, count = self._values(feature, neighbours.ravel()), neighbours.shape[1]
        sentences = {beside: Sentences(self.labels, feature, beside) for beside in ("typical", "similar rows")}
        for n, value in enumerate(self._values(feature, positions)):
            beside, typical = "typical", overall.typical
            if count and (attribute.kind == "text" or not overall.is_rare(value)):
                beside, typical = "similar rows", _typical(theirs[n * count : (n + 1) * count])
            value, typical = shown_value(field, value), shown_value(field, typical)
            text = sentences[beside].of(value, typical)
            yield None if value == typical else Oddity(**identity, text=text, value=value, typical=typical)

    def _tastes(self, attribute: Attribute, positions: Indices) -> list[str]:
        """Return what only each one holds, if the attribute is a taste."""
        encoder = self.measure.encoder
        for k, feature in enumerate(encoder.features):
            if (
                isinstance(feature, Score)
                and isinstance(feature.scorer, Taste)
                and attribute_at(encoder, k) == attribute
            ):
                neighbours = self.isolation.neighbours[positions]
                return own_tastes(self.served, feature.scorer, self.rows, positions, neighbours)
        return [""] * len(positions)

    def _values(self, feature: Feature, positions: Indices) -> list[Raw]:
        return raw_values(self.examples.forest, feature, self.examples.rows[positions])


class _Spread:
    """How an attribute's values lie."""

    def __init__(self, values: Sequence[Raw]) -> None:
        self.typical, self._few, self._counts = _typical(values), _RARE * len(values), Counter(values)
        self._numbers = np.sort([value for value in values if isinstance(value, float)])

    def is_rare(self, value: Raw) -> bool:
        if not isinstance(value, float):
            return self._counts[value] <= max(self._few, 1)
        above = len(self._numbers) - self._numbers.searchsorted(value)
        return bool(min(above, self._numbers.searchsorted(value, "right")) <= max(self._few, 1))


def _typical(values: Sequence[Raw]) -> Raw:
    """Return the median if most are numbers, and else the commonest value; of equals, the first."""
    numbers = sorted(value for value in values if isinstance(value, float))
    return numbers[len(numbers) // 2] if 2 * len(numbers) > len(values) else Counter(values).most_common(1)[0][0]
