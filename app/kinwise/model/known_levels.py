"""The levels in a query's examples that training never saw."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.engine.data.forest import Forest, Sets
from kinwise.engine.data.shape import Field
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.scales import LevelScale
from kinwise.engine.features.summaries import Own
from kinwise.engine.measures.measure import Examples
from kinwise.learn.drift import Reference
from kinwise_schemas.common import Notice

# Columns with a warning of their own. The rest share one, since warnings may have to fit a header.
_MOST_COLUMNS = 5
# Levels that one warning names: enough to show a misspelling.
_MOST_LEVELS = 5


@dataclass(frozen=True, eq=False)
class KnownLevels:
    """For each nominal or boolean column, wherever it is reached, all that a model recorded of its levels."""

    scales: dict[Field, list[LevelScale]]

    @classmethod
    def of(cls, root: Encoder, reference: Reference | None, below: Iterable[tuple[Field, LevelScale]]) -> "KnownLevels":
        """Gather the levels from every part of the model that has some.

        An encoder may keep only the common ones. The reference for drift has all those of the root and its look-ups.
        """
        scales = defaultdict(list, {field: [levels] for field, levels in below})
        for encoder in root.walk():
            for feature, scale in zip(encoder.features, encoder.scales, strict=True):
                if isinstance(feature, Own) and isinstance(scale, LevelScale):
                    scales[encoder.node.fields[feature.field]].append(scale)
        for bins in reference.bins if reference else ():
            if isinstance(bins.feature, Own) and bins.seen is not None:
                scales[root.node.fields[bins.feature.field]].append(bins.scale)
        return cls(dict(scales))

    def warnings(self, examples: Examples) -> list[Notice]:
        """Warn of unseen levels: once for each of the first few columns, and once for all the others."""
        found = list(self._unseen(examples.forest, examples.rows))
        details = [
            f"Training never saw {_listed(levels, _MOST_LEVELS)} in {name!r}, so the model knows nothing of "
            f"{'them' if len(levels) > 1 else 'it'}. Check the spelling, or retrain once such rows are stored."
            for name, levels in found[:_MOST_COLUMNS]
        ]
        if others := [name for name, _ in found[_MOST_COLUMNS:]]:
            details.append(f"There are also levels that training never saw in {_listed(others, _MOST_COLUMNS)}.")
        return [Notice(code="unseen_level", detail=detail) for detail in details]

    def holders(self, examples: Examples) -> Flags:
        """Return which of the examples there is a warning about."""
        return self._holders(examples.forest, examples.rows)

    def _holders(self, forest: Forest, rows: Indices) -> Flags:
        found = np.zeros(len(rows), bool)
        for position, unseen in self._unseen_labels(forest).items():
            found |= unseen[forest.labels(position, rows).codes]
        for position, sets, members in self._suspects(forest, rows):
            having = sets.offsets.searchsorted(members[self._holders(sets.rows, members)], "right") - 1
            found |= np.isin(forest.set_of(position, rows), having)
        return found

    def _unseen(self, forest: Forest, rows: Indices) -> Iterator[tuple[str, list[str]]]:
        """Yield each column's name and unseen levels, the most frequent first, in these rows and those below them."""
        for position, unseen in self._unseen_labels(forest).items():
            field, labels = forest.node.fields[position], forest.labels(position, rows)
            codes = labels.codes[unseen[labels.codes]]
            if counts := Counter(
                {labels.values[c]: n for c, n in zip(*np.unique(codes, return_counts=True), strict=True)}
            ):
                yield ".".join([*field.path, field.column]), sorted(counts, key=lambda level: (-counts[level], level))
        for _, sets, members in self._suspects(forest, rows):
            yield from self._unseen(sets.rows, members)

    def _suspects(self, forest: Forest, rows: Indices) -> Iterator[tuple[int, Sets[Forest], Indices]]:
        """Yield the sets in or below which any label is unseen, with their position and these rows' members."""
        for position, sets in enumerate(forest.sets):
            if any(self._unseen_labels(each.rows) for each in (sets, *sets.rows.walk())):
                yield position, sets, sets.some_members(forest.held_by(position, rows)[0])

    def _unseen_labels(self, forest: Forest) -> dict[int, Flags]:
        """Flag the unseen labels of each of the node's fields that has any. One more flag serves the code −1."""

        def find() -> dict[int, Flags]:
            found = {}
            for position, field in enumerate(forest.node.fields):
                if scales := self.scales.get(field):
                    labels = forest.labels(position, indices([])).values
                    found[position] = np.array([*(not any(s.knows(each) for s in scales) for each in labels), False])
            return {position: flags for position, flags in found.items() if flags.any()}

        return forest.remember(self, find)


def set_levels(forest: Forest) -> Iterator[tuple[Field, LevelScale]]:
    """Yield the levels of each nominal or boolean column below the root."""
    for sets in forest.walk():
        for position, field in enumerate(sets.rows.node.fields):
            if field.kind in ("nominal", "boolean"):
                yield field, LevelScale(tuple(sorted(sets.rows.labels(position, indices([])).values)))


def _listed(names: list[str], most: int) -> str:
    shown = ", ".join(repr(name if len(name) <= 60 else f"{name[:57]}...") for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")
