"""Reading a regular file in pieces with Arrow, which splits text three times as fast as DuckDB stages it.

Arrow forgives any stray quote, so each piece's quotes are checked first. A file that gives any doubt is left unread.
"""

import codecs
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kinwise.engine.threads import parallel_map
from kinwise.ingest.cells import Cells
from kinwise.ingest.read.csv.rows import BLANKS, RowReader
from kinwise.ingest.read.narrow import narrowed
from kinwise.ingest.read.spool import Spool
from kinwise.storage.sql import Cursor

_PIECE_BYTES = 1 << 20
# Each column costs each piece a few calls, so a wide table has longer pieces.
_PIECE_BYTES_PER_COLUMN = 8 << 10
# The text that is held at once, and shared among the threads.
_ROUND_BYTES = 4 << 20
_QUOTE = ord('"')


class _Irregular(Exception):
    """The file needs a more careful reader."""


def stage_pieces(cursor: Cursor, rows: RowReader, width: int, last_names: Collection[str]) -> Cells | None:
    """The cells by position, or None. A row whose last cell is one of `last_names` may be the header again."""
    text, delimiter = rows.text, rows.dialect.delimiter or ","
    if text.has_formulas or text.has_guards or not delimiter.isascii():
        return None
    reader, spool = _Reader(rows, width, delimiter, pa.array(last_names, pa.string())), Spool(cursor, text.path.parent)
    size = max(_PIECE_BYTES, width * _PIECE_BYTES_PER_COLUMN)
    pieces = enumerate(reader.pieces(size))
    try:
        while some := list(islice(pieces, max(1, _ROUND_BYTES // size))):
            for columns in parallel_map(lambda piece: reader.columns(*piece), some):
                spool.add(columns)
    except (_Irregular, pa.ArrowInvalid):
        return None
    return spool.cells()


@dataclass(frozen=True)
class _Reader:
    rows: RowReader
    width: int
    delimiter: str
    last_names: pa.Array

    def pieces(self, size: int) -> Iterator[bytes]:
        """The file in runs of whole rows. A line ends a row if an even number of quotes comes before its end."""
        text = self.rows.text
        end, length = (text.line_end or "\n")[-1].encode(), text.path.stat().st_size
        with text.path.open("rb") as file:
            while piece := file.read(min(size, length)):
                cut = len(piece) if file.tell() == length else piece.rfind(end) + 1
                quotes = np.count_nonzero(np.frombuffer(piece, np.uint8, cut) == _QUOTE) if text.has_quotes else 0
                if quotes % 2 and file.tell() == length:
                    raise _Irregular
                while quotes % 2:
                    cut, later = piece.rfind(end, 0, cut - 1) + 1, cut
                    quotes -= piece.count(b'"', cut, later)
                if not cut:
                    raise _Irregular
                file.seek(cut - len(piece), 1)
                yield piece[:cut]

    def columns(self, number: int, piece: bytes) -> list[pa.Array]:
        # Arrow would drop a byte-order mark.
        if piece.startswith(codecs.BOM_UTF8) or (self.rows.text.has_quotes and self._has_stray_quotes(piece)):
            raise _Irregular
        names = [f"c{at}" for at in range(self.width)]
        table = csv.read_csv(
            pa.BufferReader(piece),
            csv.ReadOptions(use_threads=False, block_size=len(piece) + 1, column_names=names),
            csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=self.rows.text.has_quotes),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        table = _without_blank_rows(table if number or self.rows.dialect.names else table.slice(1))
        columns = [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]
        longest = self.rows.limits.cell_length
        if len(piece) > longest and any((pc.max(pc.binary_length(each)).as_py() or 0) > longest for each in columns):
            raise _Irregular
        if pc.is_in(columns[-1], self.last_names).true_count:
            raise _Irregular
        return list(map(narrowed, columns))

    def _has_stray_quotes(self, piece: bytes) -> bool:
        """Quotes open and close in turn. Outside each is the end of a cell, or the other half of a doubled quote."""
        characters = np.frombuffer(b"\n" + piece + b"\n", np.uint8)
        quotes = np.flatnonzero(characters == _QUOTE)
        may_be_outside = np.zeros(256, bool)
        may_be_outside[list(f'"\r\n{self.delimiter}'.encode())] = True
        return not (
            may_be_outside[characters[quotes[::2] - 1]].all() and may_be_outside[characters[quotes[1::2] + 1]].all()
        )


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = None
    for column in table.itercolumns():
        empty = pc.equal(pc.ascii_ltrim(column, BLANKS), "").fill_null(True)
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return table
    return table.filter(pc.invert(blank))
