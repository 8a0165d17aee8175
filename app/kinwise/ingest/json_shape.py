"""How deep a JSON text goes and how many values it holds, found without parsing it.

Parsed, `{}` takes twenty times its bytes, so a text is measured first. One that is not valid gets some answer too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# An object or a list takes the memory of this many plain values.
CONTAINER_VALUES = 3
_CHUNK_BYTES = 1 << 18
_QUOTE, _COMMA, _OPEN, _CLOSE = 1, 2, 3, 4
_MARKS = dict(zip(b'",[{]}', (_QUOTE, _COMMA, _OPEN, _OPEN, _CLOSE, _CLOSE), strict=True))
_KINDS = bytes(_MARKS.get(code, 0) for code in range(256))


@dataclass(frozen=True)
class Shape:
    """A value's `size` in bytes, its `depth` and its `values`. `cuts` are the places of a few of its own commas.

    Each object and list counts as `CONTAINER_VALUES`, and as holding one value at least.
    """

    size: int
    depth: int
    values: int
    cuts: tuple[int, ...]


def shape_of(text: bytes) -> Shape:
    """The shape of the first object or list in UTF-8 text, or of as much of it as there is.

    >>> shape_of(b'[1, {"a": "[,"}] [[[]]]')
    Shape(size=16, depth=2, values=8, cuts=(2,))
    """
    level, deepest, values, cuts = 0, 0, 1, []
    for places, kinds in _marks(text):
        levels = level + np.cumsum((kinds == _OPEN).astype(np.int32) - (kinds == _CLOSE), dtype=np.int32)
        ends = np.flatnonzero((levels <= 0) & (kinds == _CLOSE))
        if ends.size:
            places, kinds, levels = (each[: ends[0] + 1] for each in (places, kinds, levels))
        commas = kinds == _COMMA
        level, deepest = int(levels[-1]), max(deepest, int(levels.max()))
        values += int(np.count_nonzero(commas) + CONTAINER_VALUES * np.count_nonzero(kinds == _OPEN))
        cuts += places[commas & (levels == 1)][-1:].tolist()
        if ends.size:
            return Shape(int(places[-1]) + 1, deepest, values, tuple(cuts))
    return Shape(len(text), deepest, values, tuple(cuts))


def _marks(text: bytes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The places and kinds of the brackets and commas outside strings, a chunk at a time."""
    in_string, escape = False, b""
    for start in range(0, len(text), _CHUNK_BYTES):
        chunk = (escape + text[start : start + _CHUNK_BYTES]).replace(b"\\\\", b"__").replace(b'\\"', b"__")
        kinds = np.frombuffer(chunk.translate(_KINDS), np.uint8)[len(escape) :]
        escape = b"\\" if chunk.endswith(b"\\") else b""
        if not (places := np.flatnonzero(kinds != 0)).size:
            continue
        kinds = kinds[places]
        quoted = np.logical_xor.accumulate(kinds == _QUOTE) ^ in_string
        in_string = bool(quoted[-1])
        if (kept := ~quoted & (kinds != _QUOTE)).any():
            yield start + places[kept], kinds[kept]
