"""The root table's rows behind a roster: to show them, and to filter by their columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices
from kinwise.examples.conditions import population
from kinwise.exports import Format
from kinwise.model.deleted_rows import keys_now
from kinwise.services.queries.serving.roster import Roster
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.storage.sql import registered
from kinwise.tables.filters import parted
from kinwise.tables.layout import ROW_COLUMN
from kinwise.tables.rows import (
    Row,
    keys_table,
    numbers_by_key,
    numbers_passing,
    row_select,
    rows_from_arrow,
    select_by_number,
)
from kinwise_schemas.common import Condition

# Rows with at most this many cells in all, and no column of text, are cached: 128 MB as numbers.
CACHED_CELLS = 2**24
# That is done once asking has cost about as much: each time, as much as reading this many cells.
_ASKING_CELLS = 2**17


@contextmanager
def joined(served: ServedModel, roster: Roster, positions: Indices, /, **columns: Any) -> Iterator[str]:
    """Yield SQL for these examples' stored rows `t`, each beside `p`, which holds its `position` and these columns."""
    examples = pa.table({"position": positions, "number": roster.numbers[positions], **columns})
    with registered(served.tables.cursor, examples) as name:
        yield f"{served.source(served.root)} t JOIN {name} p ON p.number = {ROW_COLUMN.value_sql('t')}"


def rows_at(served: ServedModel, roster: Roster, positions: Indices) -> list[Row]:
    """Return the stored rows of the examples at these positions."""
    root, columns = served.root, row_select(served.root, "t")
    cells, worth = len(roster) * len(root.shown_columns), min(next(roster.shown) * _ASKING_CELLS, CACHED_CELLS)
    if cells > worth or any(each.kind == "text" for each in root.shown_columns):
        return rows_from_arrow(root, select_numbered(served, roster.numbers[positions], columns))
    cached = roster.root_rows.get(lambda: select_numbered(served, roster.numbers, columns).combine_chunks())
    return rows_from_arrow(root, cached.take(positions))


def passing(served: ServedModel, roster: Roster, where: Sequence[Condition]) -> Flags:
    """Return whether each example's row meets all the conditions."""
    if not where:
        return np.ones(len(roster), bool)
    return roster.filters.get(repr(where), lambda: _passing(served, roster.numbers, roster.cutoffs, where))


def trained_passing(served: ServedModel, examples: Indices, where: Sequence[Condition]) -> Flags:
    """Return whether each of these training examples, whose rows still exist, meets all the conditions."""
    if not where:
        return np.ones(len(examples), bool)
    root, cutoffs = served.root, served.model.cutoffs
    source, keys = served.source(root), keys_table(root, keys_now(served.model, root, examples))
    numbers = numbers_by_key(served.tables.cursor, source, root, keys)
    return _passing(served, numbers, None if cutoffs is None else cutoffs[examples], where)


def _passing(served: ServedModel, numbers: Indices, cutoffs: Indices | None, where: Sequence[Condition]) -> Flags:
    """A row's own columns are read as they are listed. What a path leads to is read at the example's time."""
    own, related = parted(where)
    passes = (
        np.isin(numbers, numbers_passing(served.snapshot, served.root, own)) if own else np.ones(len(numbers), bool)
    )
    return passes & population.passing(served.tables, served.sieve(related), numbers, cutoffs) if related else passes


def file_columns(served: ServedModel, form: Format) -> dict[str, str]:
    """Return SQL for each column of a stored row `t` in a file. CSV has the values as they were spelt."""
    columns = served.root.shown_columns
    return {column.name: column.text_sql("t") if form == "csv" else column.value_sql("t") for column in columns}


def select_numbered(served: ServedModel, numbers: Indices, columns: str) -> pa.Table:
    """Return these columns of the stored rows `t` that have these numbers, in their order."""
    return select_by_number(served.tables.cursor, served.source(served.root), numbers, columns)
