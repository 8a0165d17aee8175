"""Rows that take some attributes from one encoded row, and the others from another."""

import numpy as np

from kinwise.engine.arrays import Flags, Indices
from kinwise.engine.data.forest import Sets
from kinwise.engine.data.rows import Rows
from kinwise.engine.features.encoder import Encoder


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
