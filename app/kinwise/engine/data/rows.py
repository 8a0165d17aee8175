"""Encoded rows: what the kernels read, and what a model keeps of its prototypes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinwise.engine.arrays import Flags, Indices, Singles
from kinwise.engine.data.forest import Bags, Sets


@dataclass(frozen=True)
class Rows:
    """The rows of one node.

    `values` is (rows, flat attributes). A `guarded` column may miss values or leave [0, 1]. `origin` is each
    row's position in the forest that it was encoded from.
    """

    values: Singles
    guarded: Flags
    origin: Indices
    texts: tuple[Bags, ...] = ()
    sets: tuple[Sets["Rows"], ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices) -> "Rows":
        """These rows, with only the sets that they hold."""
        sets = []
        for whole in self.sets:
            held, index = whole.held_by(rows)
            members, offsets = whole.members(held)
            sets.append(Sets(index, offsets, whole.rows.take(members)))
        texts = tuple(bags.take(rows) for bags in self.texts)
        return Rows(self.values[rows], self.guarded, self.origin[rows], texts, tuple(sets))

    def identities(self) -> Indices:
        """A number for each row, shared by exactly the rows with the same values, words and sets."""
        parts: list[np.ndarray] = [self.values.view(np.int32), np.zeros((len(self), 1), np.int32)]
        parts += [_number_bags(bags.words, bags.offsets)[:, None] for bags in self.texts]
        parts += [_number_bags(sets.rows.identities(), sets.offsets)[sets.index, None] for sets in self.sets]
        table = np.ascontiguousarray(np.hstack(parts, dtype=np.int32))
        return np.unique(table.view(f"V{table.shape[1] * 4}").ravel(), return_inverse=True)[1]


def _number_bags(items: Indices, offsets: Indices) -> Indices:
    numbers: dict[bytes, int] = {}
    bags = (np.sort(items[start:stop]).tobytes() for start, stop in pairwise(offsets))
    return np.fromiter((numbers.setdefault(bag, len(numbers)) for bag in bags), np.int64)
