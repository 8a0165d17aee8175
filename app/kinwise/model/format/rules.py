"""What a stored field must satisfy, declared as annotations of that field.

A rule names a size by its path: from the part that has the field, as in `"layer.bias"`, or from the whole manifest,
as in `"model.outputs"`. The path leads to a number, or to something that has a length.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kinwise.model.format.arrays import between

Find = Callable[[str], Any]

EXAMPLES = "model.examples.keys"
OUTPUTS = "model.outputs"
# A dimension of any size.
ANY = "any"
# A dimension of any size but 0.
SOME = "some"


@dataclass(frozen=True)
class Rule:
    """`holds` is given a field's value, which is not None, and a way to follow paths. `fault` follows its name."""

    holds: Callable[[Any, Find], Any]
    fault: str


def shape(*dimensions: int | str) -> Rule:
    """The size of each dimension of an array, or the length of anything else."""

    def holds(value: Any, find: Find) -> bool:
        sizes = value.shape if isinstance(value, np.ndarray) else (len(value),)
        return len(sizes) == len(dimensions) and all(
            wanted == ANY or (size > 0 if wanted == SOME else size == _size(wanted, find))
            for size, wanted in zip(sizes, dimensions, strict=True)
        )

    return Rule(holds, "has the wrong shape")


def within(path: int | str) -> Rule:
    """Indices of what has this size."""
    return Rule(lambda value, find: between(np.asarray(value), 0, _size(path, find) - 1), "has an index out of range")


def divides(path: str) -> Rule:
    """Offsets that cut what has this size into ranges, from its start to its end."""

    def holds(offsets: np.ndarray, find: Find) -> bool:
        return offsets.ndim == 1 and offsets[0] == 0 and offsets[-1] == _size(path, find) and _is_sorted(offsets)

    return Rule(holds, "does not divide what it should")


def encoded_by(path: str) -> Rule:
    """Rows with the columns, texts and sets of this encoder."""
    return Rule(lambda rows, find: find(path).encodes(rows), "does not match its attributes")


def _is_sorted(array: np.ndarray) -> bool:
    return bool((array[1:] >= array[:-1]).all())


def _size(dimension: int | str, find: Find) -> int:
    found = find(dimension) if isinstance(dimension, str) else dimension
    return found if isinstance(found, int) else len(found)


SORTED = Rule(lambda array, _: _is_sorted(array), "is out of order")
