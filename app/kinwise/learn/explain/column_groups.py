"""An example's attributes grouped by column, and the model's outputs when a group is taken from another example."""

from collections.abc import Callable, Sequence
from typing import TypeGuard

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, blocks, indices
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder
from kinwise.engine.features.mixtures import mix
from kinwise.engine.features.summaries import Feature
from kinwise.engine.measures.landmarks import Nearest
from kinwise.engine.measures.measure import Examples
from kinwise.engine.threads import checkpoint
from kinwise.learn.fitting import Predictor

# Values of mixed rows that are held at once.
_CELLS = 2**23


class ColumnGroups:
    """The distinct `attributes` of some encoders' roots, grouped by the column that they read.

    A column moves as one, because its summaries are correlated and would mask each other. Attribute a belongs to
    group `owners[a]`, and attribute k of an encoder is number `numbers[encoder][k]`.
    """

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self.attributes = list(dict.fromkeys(attribute for encoder in encoders for attribute in encoder.attributes))
        self.columns = list(dict.fromkeys((attribute.path, attribute.column) for attribute in self.attributes))
        number = {attribute: a for a, attribute in enumerate(self.attributes)}
        group = {column: p for p, column in enumerate(self.columns)}
        self.owners = indices([group[attribute.path, attribute.column] for attribute in self.attributes])
        self.numbers = {encoder: indices([number[each] for each in encoder.attributes]) for encoder in encoders}

    def __len__(self) -> int:
        return len(self.columns)

    def names(self, group: int) -> Indices:
        """The numbers of a group's attributes, any of which may name it."""
        return np.flatnonzero(self.owners == group)

    def outputs(
        self,
        predictor: Predictor,
        rows: dict[Encoder, Rows],
        hosts: Indices,
        donors: Indices,
        given: Callable[[slice], Flags],
        own: Indices | None = None,
    ) -> Floats:
        """The estimates for each host with some of its donor's attributes: given(block)[i, a] says which."""
        found = []
        for block in blocks(len(hosts), _CELLS // (1 + sum(encoder.width for encoder in rows))):
            checkpoint()
            flags = given(block)
            mixed = {
                encoder: mix(encoder, rows[encoder], hosts[block], donors[block], flags[:, numbers])
                for encoder, numbers in self.numbers.items()
            }
            found.append(predictor.predict(Examples.of(mixed), None if own is None else own[block]).values)
        return np.concatenate(found)


def is_landmark(feature: Feature) -> TypeGuard[Nearest]:
    """Whether it is one of the many landmarks that stand for a whole set. A witness has a column."""
    return isinstance(feature, Nearest) and feature.column is None
