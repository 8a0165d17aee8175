"""Which stored row each of a source's rows is: one with the same cells, else one with the same key, else none.

A row that is found keeps its number, so the order of a source's rows means nothing, and `_row` goes on naming a row.
"""

from collections.abc import Sequence
from typing import IO

import pyarrow as pa

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, Location, at_row, stored_cells, table_error
from kinwise.ingest.digests import digest_sql
from kinwise.ingest.edits import Counts
from kinwise.storage.sql import first_row, fresh_name, registered
from kinwise.tables.layout import ROW_COLUMN, Table
from kinwise.tables.snapshots import Draft
from kinwise_schemas.datasets import DIGEST_BYTES

_BATCH_BYTES = DIGEST_BYTES << 20

# `n` are the rows that were sent, and `g` the stored ones that they replace. Equal rows pair off in their order.
_PAIRS = """
WITH n AS (FROM ({sent}) SELECT *, row_number() OVER (PARTITION BY digest ORDER BY number) AS nth),
g AS (FROM {gone} SELECT *, row_number() OVER (PARTITION BY digest ORDER BY number) AS nth),
same AS (SELECT n.number AS position, g.number FROM n JOIN g USING (digest, nth)),
other AS (
    SELECT number AS position, key, row_number() OVER (PARTITION BY key ORDER BY number) AS nth
    FROM n WHERE number NOT IN (SELECT position FROM same)
),
left_over AS (
    SELECT number, key, row_number() OVER (PARTITION BY key ORDER BY number) AS nth FROM g ANTI JOIN same USING (number)
)
SELECT position, number, false AS differs FROM same
UNION ALL
SELECT position, coalesce(number, {last_row} + row_number() OVER (PARTITION BY number ORDER BY position)), true
FROM other LEFT JOIN left_over USING (key, nth)
"""


class Matching:
    """The `cells` that were sent for a stored table.

    They stand for all its rows or, where the digests of some are `removed`, for those. Rows are compared in the columns
    that both sides have.
    """

    def __init__(self, draft: Draft, table: Table, cells: Cells, removed: IO[bytes] | None) -> None:
        self._draft, self._table, self._cells = draft, table, cells
        self._stored = stored_cells(table, draft.source(table))
        self._has_same_columns = list(cells.text) == list(self._stored.text)
        self._is_partial = removed is not None
        self._gone = self._temporary(self._removed_rows(removed) if removed else self._digested(self._stored))
        self._pairs = self._temporary(
            _PAIRS.format(sent=self._digested(cells), gone=self._gone, last_row=table.last_row)
        )
        (gone,) = first_row(draft.cursor, f"SELECT count(*) FROM {self._gone}")
        if removed and gone * DIGEST_BYTES != removed.tell():
            raise self._misfit("it removes rows that the table does not hold")
        self.sent, self._differing, self.last_row = first_row(
            draft.cursor,
            f"SELECT count(*), count(*) FILTER (differs), greatest(max(number), {table.last_row}) FROM {self._pairs}",
        )
        self.rows = table.rows - gone + self.sent

    @property
    def is_same(self) -> bool:
        """Whether the table holds these rows already, and its last file typed and keyed them alike."""
        was, now = self._draft.state.origins.get(self._table.name), self._cells.origin
        is_alike = was is None or (
            (was.kinds, was.primary_key) == (now.kinds, now.primary_key)
            and all(link in was.foreign_keys for link in now.foreign_keys)
        )
        return self._has_same_columns and is_alike and not self._differing and self.rows == self._table.rows

    def whole(self) -> Cells:
        """All the table's rows as they are to be, under their numbers."""
        cells, stored = self._cells, self._stored
        slots = {name: f"c{at}" for at, name in enumerate(cells.text)}
        sent = ", ".join(f"{cells.text[name]} AS {slot}" for name, slot in slots.items())
        rows = (
            f"SELECT p.number, {', '.join(slots.values())} FROM (SELECT {cells.number} AS position, {sent} "
            f"FROM {cells.source} s) JOIN {self._pairs} p USING (position)"
        )
        if self._is_partial:
            rows += (
                f" UNION ALL SELECT {stored.number}, {', '.join(stored.text.values())} FROM {stored.source} s "
                f"ANTI JOIN {self._gone} g ON g.number = {stored.number}"
            )
        source, text = self._temporary(f"{rows} ORDER BY 1"), {name: f"s.{slot}" for name, slot in slots.items()}
        return Cells(source, text, "s.number", self._locate, iso_first=cells.iso_first, origin=cells.origin)

    def counts(self, new: Table) -> Counts:
        """What became of the rows, now that the table is stored as `new`. That drops the repeats of a keyed row."""
        inserted, updated = first_row(
            self._draft.cursor,
            f"SELECT count(*) FILTER (number > {self._table.last_row}), "
            f"count(*) FILTER (number <= {self._table.last_row}) FROM {self._pairs} p "
            f"SEMI JOIN {self._draft.source(new)} t ON {ROW_COLUMN.value_sql('t')} = p.number WHERE differs",
        )
        return Counts(inserted, updated, new.rows - inserted - updated, self._table.rows + inserted - new.rows)

    def _digested(self, cells: Cells) -> str:
        shared = [name for name in self._stored.text if name in self._cells.text]

        def digest(names: Sequence[str]) -> str:
            return digest_sql(cells.text[name] for name in names)

        key = self._table.primary_key
        key_sql = digest(key) if key and set(key) <= set(shared) else "NULL::BLOB"
        return f"SELECT {cells.number} AS number, {digest(shared)} AS digest, {key_sql} AS key FROM {cells.source} s"

    def _removed_rows(self, removed: IO[bytes]) -> str:
        """SQL for the stored rows that have these digests: of equal rows, the last ones."""
        if not self._has_same_columns:
            raise self._misfit("its file has other columns than the table")
        digests = self._temporary("SELECT NULL::BLOB AS digest LIMIT 0")
        removed.seek(0)
        while data := removed.read(_BATCH_BYTES):
            batch = pa.Array.from_buffers(
                pa.binary(DIGEST_BYTES), len(data) // DIGEST_BYTES, [None, pa.py_buffer(data)]
            )
            with registered(self._draft.cursor, pa.table({"digest": batch})) as view:
                self._draft.cursor.execute(f"INSERT INTO {digests} FROM {view}")
        return (
            f"SELECT number, digest, key FROM ({self._digested(self._stored)}) "
            f"JOIN (SELECT digest, count(*) AS copies FROM {digests} GROUP BY digest) USING (digest) "
            "QUALIFY row_number() OVER (PARTITION BY digest ORDER BY number DESC) <= copies"
        )

    def _locate(self, number: int) -> Location:
        """A row of a whole file is found in that file. A difference is no file that the user has seen."""
        if self._is_partial:
            return at_row(number)
        (position,) = first_row(self._draft.cursor, f"SELECT position FROM {self._pairs} WHERE number = {number:d}")
        return self._cells.locate(position)

    def _temporary(self, query: str) -> str:
        name = fresh_name("matching")
        self._draft.cursor.execute(f"CREATE TEMP TABLE {name} AS {query}")
        return name

    def _misfit(self, fault: str) -> InvalidInput:
        fault = f"the difference does not fit, as {fault}. Work it out from the digests again, or send the whole table."
        return table_error(self._table.name, fault, "invalid_difference")
