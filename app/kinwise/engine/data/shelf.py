"""Encoded rows that grow."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kinwise.engine.arrays import Indices, offsets_of
from kinwise.engine.data.forest import Bags, Sets
from kinwise.engine.data.rows import Rows


class Shelf:
    """Has `room` for so many rows, whose flat values are never copied. What it once gave out never changes."""

    def __init__(self, room: int, width: int) -> None:
        self._values = np.empty((room, width), np.float32)
        self._rows: Rows | None = None
        self._lock = threading.Lock()

    def add(self, count: int, parts: Iterable[Rows]) -> Rows | None:
        """All its rows, with the `count` of these parts last. None if they do not fit; no part is then read."""
        with self._lock:
            held = [] if self._rows is None else [self._rows]
            if (stop := sum(map(len, held))) + count > len(self._values):
                return None
            for part in parts:
                self._values[stop : stop + len(part)] = part.values
                held.append(replace(part, values=self._values[stop : stop + len(part)]))
                stop += len(part)
            self._rows = _joined(held, self._values[:stop])
            return self._rows


def _joined(parts: Sequence[Rows], values: np.ndarray | None = None) -> Rows:
    texts = tuple(
        Bags(np.concatenate([each.words for each in bags]), _ends([each.offsets for each in bags]))
        for bags in zip(*(part.texts for part in parts), strict=True)
    )
    return Rows(
        np.concatenate([part.values for part in parts]) if values is None else values,
        np.logical_or.reduce([part.guarded for part in parts]),
        np.concatenate([part.origin for part in parts]),
        texts,
        tuple(map(_joined_sets, zip(*(part.sets for part in parts), strict=True))),
    )


def _joined_sets(parts: Sequence[Sets[Rows]]) -> Sets[Rows]:
    firsts = offsets_of([len(part.sizes) for part in parts])
    index = np.concatenate([part.index + first for part, first in zip(parts, firsts, strict=False)])
    return Sets(index, _ends([part.offsets for part in parts]), _joined([part.rows for part in parts]))


def _ends(offsets: Sequence[Indices]) -> Indices:
    return offsets_of(np.concatenate([np.diff(each) for each in offsets]))
