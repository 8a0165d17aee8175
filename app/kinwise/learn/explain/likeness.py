"""The values in which a training example is like another example."""

from collections.abc import Iterator, Sequence

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.derived import Indicator, MissingIndicator
from kinwise.engine.features.scores import Score
from kinwise.engine.kernels import MISSING_GAP
from kinwise.engine.measures.landmarks import Nearest
from kinwise.engine.measures.measure import Measure
from kinwise.learn.explain.reasons import Reasoner
from kinwise.learn.explain.values import Raw, decoded

_SHARED = 3  # The values that are named.
_CLOSE = 0.1  # Two values are alike within this part of their scale, and within half their way to the typical one.


class SharedValues:
    """Compares examples with the `training` rows, as the measure's encoder reads both."""

    def __init__(self, reasoner: Reasoner, measure: Measure, training: Rows) -> None:
        self._encoder, self._training, self._families = measure.encoder, training, reasoner.families
        self._flat = len(self._encoder.features)
        self._terms = reasoner.terms.numbers[self._encoder][: self._flat + len(self._encoder.texts)]
        self._typical = reasoner.terms.typical_rows[self._encoder].values[0]
        self._weights = (
            np.atleast_2d(measure.weights).mean(axis=0)[: len(self._terms)] * reasoner.plainness[self._terms]
        )
        self._is_level, self._is_gap = self._are(Indicator), self._are(MissingIndicator)
        self._is_inner = self._are(Score) | self._are(Nearest)

    def _are(self, kind: type) -> Flags:
        return np.array([isinstance(feature, kind) for feature in self._encoder.features], bool)

    def of(self, ours: Singles, positions: Indices, first: Sequence[int]) -> Iterator[list[tuple[int, Raw]]]:
        """For each training row at these positions, a few terms of different families that are like an example's.

        Each comes with that row's value, or with None if that is the example's own or a text. The terms `first` come
        before the others, of which one counts by its weight and by how unusual the value is.
        """
        terms, texts = self._terms, np.ones(len(self._encoder.texts), bool)
        unusual = np.minimum(np.abs(ours - self._typical), 1)
        merits, ranks = self._weights * np.append(unusual + _CLOSE, texts), np.full(len(self._families), len(first))
        ranks[list(first)] = range(len(first))
        order = np.lexsort((-merits, ranks[terms]))
        # A level is shown by the indicator that is on.
        shows = ~(self._is_gap | self._is_inner) & (ours < MISSING_GAP) & (~self._is_level | (ours > 0.5))
        for theirs in self._training.values[positions]:
            close = shows & (np.abs(theirs - ours) <= np.minimum(_CLOSE, unusual / 2))
            # A missing number is encoded as the typical one.
            for term in terms[: self._flat][self._is_gap & (np.maximum(ours, theirs) > 0.5)]:
                close &= terms[: self._flat] != term
            yield self._named(order[(np.append(close, texts) & (merits > 0))[order]], ours, theirs)

    def _named(self, close: Indices, ours: Singles, theirs: Singles) -> list[tuple[int, Raw]]:
        found: dict[int, tuple[int, Raw]] = {}
        for k in close.tolist():
            term, value = int(self._terms[k]), None
            if k < self._flat and ours[k] != theirs[k]:
                own, value, usual = (
                    decoded(self._encoder.scales[k], each[k]) for each in (ours, theirs, self._typical)
                )
                if isinstance(own, float) and isinstance(value, float) and not _reads_alike(own, value, usual):
                    continue
            found.setdefault(int(self._families[term]), (term, value))
            if len(found) == _SHARED:
                break
        return list(found.values())


def _reads_alike(own: float, value: float, usual: Raw) -> bool:
    """In a long tail, values are close on the scale that nobody would call alike: a debt and a credit, 1 and 6."""
    return own * value >= 0 and abs(own - value) <= abs(own - (usual if isinstance(usual, float) else 0)) / 3
