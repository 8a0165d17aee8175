"""The root table's rows behind a batch of all the rows: to show them, and to filter by their columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Flags, Indices, indices
from kinwise.examples.conditions import population
from kinwise.exports import Format
from kinwise.model.deleted_rows import keys_now
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.storage.sql import fetch_arrow, registered
from kinwise.tables.filters import parted
from kinwise.tables.keys import keys_to_arrow
from kinwise.tables.layout import ROW_COLUMN
from kinwise.tables.rows import (
    Row,
    keys_table,
    numbers_by_key,
    numbers_passing,
    row_select,
    rows_by_key,
    rows_from_arrow,
    same_key_sql,
)
from kinwise_schemas.common import Condition

# Rows with at most this many cells in all, and no column of text, are cached: 128 MB as numbers.
CACHED_CELLS = 2**24


@contextmanager
def joined(served: ServedModel, batch: Batch, among: Flags | None = None, /, **columns: Any) -> Iterator[str]:
    """Yield SQL for each stored row `t` beside `p`, which holds its example's `position` and these columns."""
    keys = {f"v{column.slot}": batch.reached.values(column) for column in served.root.key_columns}
    examples = pa.table({"position": np.arange(len(batch)), **columns, **keys})
    with registered(served.tables.cursor, examples if among is None else examples.filter(among)) as name:
        yield f"{served.source(served.root)} t JOIN {name} p ON {same_key_sql(served.root, 'p', 't')}"


def rows_at(served: ServedModel, batch: Batch, positions: Indices) -> Sequence[Row | None]:
    """Return the stored rows of the examples at these positions."""
    root = served.root
    if len(batch) * len(root.shown_columns) > CACHED_CELLS or any(each.kind == "text" for each in root.shown_columns):
        return rows_by_key(served.snapshot, root, [key for p in positions if (key := batch.keys[p]) is not None])
    cached = batch.root_rows.get(lambda: _select(served, batch, row_select(root, "t")))
    return rows_from_arrow(root, cached.take(positions))


def passing(served: ServedModel, batch: Batch, where: Sequence[Condition]) -> Flags:
    """Return whether each example's row meets all the conditions."""

    def find() -> Flags:
        # A join for each new filter takes twice as long as a scan and these numbers do.
        return _passing(served, row_numbers(served, batch), batch.cutoffs, where)

    return batch.filters.get(repr(where), find) if where else np.ones(len(batch), bool)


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


def row_numbers(served: ServedModel, batch: Batch) -> Indices:
    """Return the number that the table gave each example's row."""
    return batch.row_numbers.get(lambda: indices(_select(served, batch, ROW_COLUMN.value_sql("t"))[0]))


def key_arrays(served: ServedModel, batch: Batch) -> list[pa.Array]:
    """Return each example's key, as an array for each of its columns."""
    return keys_to_arrow(served.root, [key for key in batch.keys if key is not None])


def file_columns(served: ServedModel, form: Format) -> dict[str, str]:
    """Return SQL for each column of a stored row `t` in a file. CSV has the values as they were spelt."""
    columns = served.root.shown_columns
    return {column.name: column.text_sql("t") if form == "csv" else column.value_sql("t") for column in columns}


def select_numbered(served: ServedModel, numbers: Indices, columns: str) -> pa.Table:
    """Return these columns of the stored rows `t` that have these numbers, in their order."""
    with registered(served.tables.cursor, pa.table({"position": np.arange(len(numbers)), "number": numbers})) as name:
        rows = f"{served.source(served.root)} t JOIN {name} p ON p.number = {ROW_COLUMN.value_sql('t')}"
        return fetch_arrow(served.tables.cursor, f"SELECT {columns} FROM {rows} ORDER BY p.position")


def _select(served: ServedModel, batch: Batch, columns: str) -> pa.Table:
    with joined(served, batch) as rows:
        return fetch_arrow(served.tables.cursor, f"SELECT {columns} FROM {rows} ORDER BY p.position").combine_chunks()
