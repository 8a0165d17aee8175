"""Staging a table that is read in pieces: in memory while there is room, and past that in Parquet files.

Either way a row costs the same however many there are, which is not so of a table that DuckDB has to spill.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kinwise.ingest.cells import FIRST_ROWS, Cells, Known, at_row
from kinwise.storage.sql import Cursor, fresh_name, literals, registered
from kinwise.tables.layout import Storage

# For all requests together.
_HELD_BYTES = 128 << 20
# Less is not worth a file, while more is to come.
_FILE_BYTES = 16 << 20
# A query on Arrow's arrays takes a millisecond longer to start, so fewer rows are sooner copied into a table.
_HELD_ROWS = 20_000
# As in DuckDB's own tables.
_GROUP_ROWS = 122_880
_STORAGE: dict[pa.DataType, Storage] = {pa.int32(): "BIGINT", pa.int64(): "BIGINT", pa.date32(): "TIMESTAMP"}


@dataclass
class _Column:
    """The `pieces` that are in memory, the `first` and `last` rows, and the type that holds all pieces so far."""

    pieces: list[pa.Array]
    first: list[pa.Array]
    last: pa.Array = field(default_factory=lambda: pa.nulls(1))
    common: pa.DataType = field(default_factory=pa.null)

    @property
    def type(self) -> pa.DataType:
        return pa.string() if self.common == pa.null() else self.common

    def add(self, piece: pa.Array, rows_before: int) -> None:
        if len(types := {self.common, piece.type} - {pa.null()}) == 1:
            self.common = types.pop()
        elif types:
            self.common = pa.int64() if all(map(pa.types.is_integer, types)) else pa.large_string()
        self.pieces.append(piece)
        self.last = piece[-1:]
        if rows_before < FIRST_ROWS:
            # A copy, since a slice would keep the whole piece.
            self.first.append(pa.concat_arrays([piece[: FIRST_ROWS - rows_before]]))

    def take(self) -> pa.ChunkedArray:
        pieces, self.pieces = self.pieces, []
        return _joined(pieces, self.type)


class Spool:
    """Takes each piece's columns as `narrowed` gives them. A column stays narrow if all its pieces are alike."""

    def __init__(self, cursor: Cursor, scratch: Path) -> None:
        self._cursor, self._scratch = cursor, scratch
        self._columns: list[_Column] = []
        self._files: dict[Path, pa.Schema] = {}
        self._held_rows = self._held_bytes = 0
        self.rows = 0

    def add(self, pieces: Sequence[pa.Array]) -> None:
        """Append rows. Columns may be added at the end, and are empty in the earlier rows."""
        for _ in pieces[len(self._columns) :]:
            self._columns.append(_Column([pa.nulls(self._held_rows)], [pa.nulls(min(self.rows, FIRST_ROWS))]))
        if not (count := len(pieces[0])):
            return
        for column, piece in zip(self._columns, pieces, strict=True):
            column.add(piece, self.rows)
        self.rows += count
        self._held_rows += count
        # A piece of nulls takes no room until it is given a type.
        self._held_bytes += sum(max(piece.get_total_buffer_size(), 4 * count) for piece in pieces)
        if self._held_bytes > _FILE_BYTES and self._is_full():
            self._write()

    def cells(self) -> Cells:
        """The cells, with the columns named by their positions."""
        source = fresh_name("staged")
        if self._files or (self.rows > _HELD_ROWS and self._is_full()):
            source = self._in_files()
        elif self.rows > _HELD_ROWS:
            self._cursor.register(source, self._take())
        else:
            with registered(self._cursor, self._take().drop_columns("rowid")) as held:
                self._cursor.execute(f"CREATE TEMP TABLE {source} AS FROM {held}")
        text, known = {}, {}
        for at, column in enumerate(self._columns):
            storage = _STORAGE.get(column.type)
            text[str(at)] = sql = f"(s.c{at}::VARCHAR)" if storage else f"s.c{at}"
            last = column.last[0].as_py()
            typed = {storage: f"s.c{at}::{storage}"} if storage else {}
            known[sql] = Known(_joined(column.first, pa.large_string()), None if last is None else str(last), typed)
        return Cells(source, text, "s.rowid + 1", at_row, rows=self.rows, known=known)

    def _is_full(self) -> bool:
        return bool(max(self._held_bytes, pa.total_allocated_bytes()) > _HELD_BYTES)

    def _take(self) -> pa.Table:
        columns = {f"c{at}": column.take() for at, column in enumerate(self._columns)}
        positions = np.arange(self.rows - self._held_rows, self.rows)
        self._held_rows = self._held_bytes = 0
        return pa.table(columns | {"rowid": positions})

    def _write(self) -> pa.Schema:
        path, rows = self._scratch / f"{fresh_name('staged')}.parquet", self._take()
        _write_file(rows, path)
        self._files[path] = rows.schema
        return rows.schema

    def _in_files(self) -> str:
        """SQL for all rows. A file from before a column was added or widened is written again."""
        schema = self._write()
        for path in (path for path, written in self._files.items() if written != schema):
            with pq.ParquetFile(path) as file:
                rows = file.read(use_threads=False)
            held = dict(zip(rows.column_names, rows.columns, strict=True))
            columns = [held.get(each.name, pa.nulls(len(rows))).cast(each.type) for each in schema]
            _write_file(pa.table(columns, schema=schema), path)
        return f"read_parquet([{literals(map(str, self._files))}], hive_partitioning=false)"


def _joined(pieces: Sequence[pa.Array], common: pa.DataType) -> pa.ChunkedArray:
    return pa.chunked_array(
        [each if each.type == common else each.cast(common) for each in pieces if len(each)], common
    )


def _write_file(rows: pa.Table, path: Path) -> None:
    pq.write_table(rows, path, _GROUP_ROWS, compression="none", use_dictionary=False, write_statistics=["rowid"])


def without_last_row(cells: Cells, rows: int) -> Cells:
    """Staged cells of that many rows, less the last."""
    source = f"(SELECT COLUMNS('^c'), rowid FROM {cells.source} WHERE rowid < {rows - 1})"
    return replace(cells, source=source, rows=rows - 1)


def drop_staged(cursor: Cursor, cells: Cells) -> None:
    """Free the memory of what a reader has staged. Its files go with the request's others."""
    if cells.source.isidentifier():
        cursor.unregister(cells.source)
        cursor.execute(f"DROP TABLE IF EXISTS {cells.source}")
