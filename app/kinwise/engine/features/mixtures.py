"""Rows that take some attributes from one encoded row, and the others from another."""

import numpy as np

from kinwise.engine.arrays import Flags, Indices
from kinwise.engine.data.forest import Bags, Sets
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder


def join(a: Rows, b: Rows) -> Rows:
    """The rows of `a`, then those of `b`. One encoder made both."""
    texts = tuple(
        Bags(np.concatenate([x.words, y.words]), _end_to_end(x.offsets, y.offsets))
        for x, y in zip(a.texts, b.texts, strict=True)
    )
    sets = tuple(
        Sets(np.append(x.index, y.index + len(x.sizes)), _end_to_end(x.offsets, y.offsets), join(x.rows, y.rows))
        for x, y in zip(a.sets, b.sets, strict=True)
    )
    return Rows(np.concatenate([a.values, b.values]), a.guarded | b.guarded, np.append(a.origin, b.origin), texts, sets)


def _end_to_end(first: Indices, second: Indices) -> Indices:
    return np.append(first, second[1:] + first[-1])


def mix(encoder: Encoder, rows: Rows, hosts: Indices, donors: Indices, given: Flags) -> Rows:
    """Row i is row hosts[i], but has attribute k of row donors[i] wherever given[i, k].

    The sets stay shared, so each is matched once, however many rows hold it.
    """

    def sources(attribute: int) -> Indices:
        return np.where(given[:, attribute], donors, hosts)

    flat = len(encoder.features)
    values = np.ascontiguousarray(np.where(given[:, :flat], rows.values[donors], rows.values[hosts]))
    texts = tuple(bags.take(sources(k)) for k, bags in enumerate(rows.texts, flat))
    sets = tuple(
        Sets(whole.index[sources(matched.attribute)], whole.offsets, whole.rows)
        for matched, whole in zip(encoder.sets, rows.sets, strict=True)
    )
    return Rows(values, rows.guarded, rows.origin[hosts], texts, sets)
