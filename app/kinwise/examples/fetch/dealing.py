"""Dealing the rows of large sets out to blocks of root rows, so that a table is scanned once and not for each block."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, offsets_of
from kinwise.engine.threads import checkpoint
from kinwise.examples.fetch.reach import Tables, needed_columns
from kinwise.examples.fetch.roots import joined_sql
from kinwise.examples.places import Link
from kinwise.examples.plan import Step
from kinwise.storage.sql import registered
from kinwise.tables.layout import ROW_COLUMN

# Dealing a table costs about as much as this many scans of it.
FEWEST_BLOCKS = 6
# A smaller table is scanned in no time.
FEWEST_ROWS = 2_000_000
_AT_ONCE = 500_000


@dataclass(frozen=True)
class _Pile:
    """One table's rows in the file: for each block, the place and size of each of its record batches."""

    schema: pa.Schema
    batches: list[list[tuple[int, int]]]


class Dealt:
    """Writes to a `file` the rows that each of the `blocks` of root rows' numbers owns, by a path of sets alone."""

    def __init__(self, tables: Tables, root: Step, blocks: Sequence[Indices], file: IO[bytes]) -> None:
        self._tables, self._root, self._blocks, self._file = tables, root, blocks, file
        paths = Counter(step.table for step in root.walk())
        self._piles = {
            step.table: self._deal(step, links)
            for step, links in (_owned(root, ()) if len(blocks) >= FEWEST_BLOCKS else ())
            if paths[step.table] == 1 and tables.layout.table(step.table).rows >= FEWEST_ROWS
        }

    @contextmanager
    def tables(self, block: int) -> Iterator[Tables]:
        """Yield tables in which this block's root rows reach all that they do in the stored ones."""
        with ExitStack() as views:
            names = {
                table: views.enter_context(registered(self._tables.cursor, self._rows(pile, block)))
                for table, pile in self._piles.items()
            }
            yield replace(self._tables, source=lambda table: names.get(table.name) or self._tables.source(table))

    def _rows(self, pile: _Pile, block: int) -> pa.Table:
        batches = []
        for start, size in pile.batches[block]:
            self._file.seek(start)
            batches.append(pa.ipc.read_record_batch(self._file.read(size), pile.schema))
        return pa.Table.from_batches(batches, pile.schema)

    def _deal(self, step: Step, links: Sequence[Link]) -> _Pile:
        layout, cursor, count = self._tables.layout, self._tables.cursor, len(self._blocks)
        table, numbers = layout.table(step.table), [np.unique(block) for block in self._blocks]
        read = [*needed_columns(step, table), *map(table.column, links[-1].far_columns)]
        # The cells' spellings are not read.
        parts = dict.fromkeys(part for column in read for part in column.physical if not part.startswith("t"))
        places = np.repeat(np.arange(count, dtype=np.min_scalar_type(count)), list(map(len, numbers)))
        with registered(cursor, pa.table({"block": places, "number": np.concatenate(numbers)})) as owners:
            result = cursor.execute(
                f"SELECT o.block, {', '.join(f'e{len(links)}.{part}' for part in parts)} "
                f"FROM {joined_sql(self._tables, layout.table(self._root.table), links)} "
                f"JOIN {owners} o ON o.number = {ROW_COLUMN.value_sql('e0')}"
            ).to_arrow_reader(_AT_ONCE)
            pile = _Pile(result.schema.remove(0), [[] for _ in range(count)])
            for batch in result:
                checkpoint()
                blocks = batch["block"].to_numpy()
                rows = batch.remove_column(0).take(np.argsort(blocks, kind="stable"))
                offsets = offsets_of(np.bincount(blocks, minlength=count))
                for block in np.flatnonzero(np.diff(offsets)).tolist():
                    start = self._file.tell()
                    size = self._file.write(rows[offsets[block] : offsets[block + 1]].serialize())
                    pile.batches[block].append((start, size))
        return pile


def _owned(step: Step, links: tuple[Link, ...]) -> Iterator[tuple[Step, tuple[Link, ...]]]:
    for below in step.steps:
        if below.link is not None and below.link.is_set:
            yield below, (*links, below.link)
            yield from _owned(below, (*links, below.link))
