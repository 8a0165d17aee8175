"""Reached rows as a forest: each look-up's columns and sets become its parent row's own."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats, Indices, indices
from kinwise.engine.forest import Forest, Labels, Sets
from kinwise.engine.shape import Field
from kinwise.store.reach import Reached
from kinwise.store.times import DAY, NEVER


def forest_of(reached: Reached) -> Forest:
    own = list(_with_lookups(reached, None))
    columns = tuple(_pick(_column(part, field), rows) for part, rows in own for field in part.step.fields)
    sets = tuple(_sets(below, rows) for part, rows in own for below in part.below if not below.step.is_lookup)
    time = reached.step.time_column
    ages = None if time is None or reached.as_of is None else (reached.as_of - reached.times(time)) / DAY
    return Forest(reached.step.node(), len(reached.take), columns, sets, time is not None, ages)


def _with_lookups(reached: Reached, rows: Indices | None) -> Iterator[tuple[Reached, Indices | None]]:
    """A step and its look-ups, each with its row for each of the node's: −1 if absent, None for the node's own."""
    yield reached, rows
    for below in reached.below:
        if below.step.is_lookup:
            found = np.where(np.diff(below.offsets) > 0, below.offsets[:-1], -1)[below.index]
            yield from _with_lookups(below, found if rows is None else np.append(found, -1)[rows])


def _sets(reached: Reached, rows: Indices | None) -> Sets[Forest]:
    if rows is None:
        return Sets(reached.index, reached.offsets, forest_of(reached))
    # One more, empty set serves the rows whose look-up is absent.
    index = np.append(reached.index, len(reached.offsets) - 1)[rows]
    return Sets(index, np.append(reached.offsets, reached.offsets[-1]), forest_of(reached))


def _pick(column: Floats | Labels, rows: Indices | None) -> Floats | Labels:
    if rows is None:
        return column
    if isinstance(column, Labels):
        return Labels(np.append(column.codes, -1)[rows], column.values)
    return np.append(column, np.nan)[rows]


def _column(reached: Reached, field: Field) -> Floats | Labels:
    if field.kind == "datetime":
        return _times(reached, field)
    values = reached.values(reached.table.column(field.column))
    if field.kind == "ordinal":
        values = pc.index_in(values, pa.array(field.levels, pa.string()))
    if field.kind in ("numeric", "ordinal"):
        return values.cast(pa.float64()).to_numpy()[reached.take]
    labels = values.cast(pa.string()).combine_chunks().dictionary_encode()
    return Labels(indices(labels.indices.fill_null(-1))[reached.take], labels.dictionary.to_pylist())


def _times(reached: Reached, field: Field) -> Floats:
    times = reached.times(field.column)
    if reached.as_of is None:
        return np.where(times == NEVER, np.nan, times / DAY)
    # A time that had not yet come is missing, except on the example's own row.
    known = reached.is_earlier(field.column) if reached.step.link else times != NEVER
    return np.where(known, (reached.as_of - times) / DAY, np.nan)
