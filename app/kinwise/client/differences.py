"""How a Parquet file differs from a stored table, told by the digests of their rows.

The digests lie in files and the rows are read in batches, so that the size of a table does not bound memory. A row that
is spelt here otherwise than the service stores it is only sent without need.
"""

import json
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kinwise.arrow_text import MIDNIGHT, Spelt, spell_plain
from kinwise_schemas.datasets import DIGEST_BYTES

_BATCH_CELLS = 200_000
_DIGEST = np.dtype(f"S{DIGEST_BYTES}")


def comparable_columns(path: Path) -> list[str] | None:
    """A file's columns, if the service reads any choice of its rows as it would read them among all."""
    try:
        schema = pq.read_schema(path)
        levels = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", ())
        has_index = any(isinstance(level, str) or level["name"] is not None for level in levels)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    is_plain = all(spell_plain(pa.nulls(0, field.type)) and not field.metadata for field in schema)
    return [name.strip() for name in schema.names] if is_plain and not has_index else None


class DigestedFile:
    """A Parquet file with comparable columns. Its rows' digests, and what is made of them, are kept in `folder`."""

    def __init__(self, path: Path, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._schema = pq.read_schema(path)
        self._telling, dates = self._survey()
        self._rows = total = 0
        with (folder / "own").open("wb") as file:
            for _, batch in self._batches():
                file.write(digests := _digests(batch, dates))
                total += int(np.frombuffer(digests, ">u8")[:: DIGEST_BYTES // 8].sum(dtype=np.uint64))
                self._rows += len(batch)
        self._digest = f"{total % 2**64:016x}"

    def equals(self, table: Mapping[str, Any]) -> bool:
        return (table["rows"], table["digest"]) == (self._rows, self._digest)

    def difference(self, stored: Path | None) -> tuple[Path, Path]:
        """Files of the rows to add, and of the digests of those to remove.

        `stored` has the table's digests in order. With None, it is known to hold the same rows.
        """
        added, removed, own = self._folder / "added", self._folder / "removed", _mapped(self._folder / "own")
        pool = None if stored is None else _Pool(stored, self._folder / "taken")
        with pq.ParquetWriter(added, self._schema, compression="zstd") as rows, removed.open("wb") as digests:
            for start, batch in self._batches():
                mine = own[start : start + len(batch)]
                is_stored = np.ones(len(batch), bool) if pool is None else pool.take(mine)
                is_telling = np.isin(np.arange(start, start + len(batch)), self._telling)
                digests.write(mine[is_stored & is_telling].tobytes())
                if (is_sent := ~is_stored | is_telling).any():
                    rows.write_batch(batch.filter(is_sent))
            if pool is not None:
                pool.write_rest(digests)
        return added, removed

    def _survey(self) -> tuple[list[int], set[int]]:
        """The rows that tell how a column is read, and the columns whose times are all midnights.

        One fraction makes a column numeric, and one hour makes it times and not dates. The first row to show each such
        thing is always sent, so that the service reads the difference as it would read the whole.
        """
        known = [_spelt(pa.nulls(0, field.type))[1] for field in self._schema]
        dates = {at for at, field in enumerate(self._schema) if pa.types.is_timestamp(field.type)}
        telling = []
        for start, batch in self._batches():
            for at, values in enumerate(batch.columns):
                if known[at] in ({"text"}, {"other"}) or pa.types.is_integer(values.type):
                    continue
                text, types = _spelt(values)
                telling += [start + _first_with(values, held) for held in types - known[at]]
                known[at] |= types
                if at in dates and (first := pc.index(pc.ends_with(text, MIDNIGHT), False).as_py()) >= 0:
                    telling.append(start + first)
                    dates.remove(at)
        return telling, {at for at in dates if known[at] == {"time"}}

    def _batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each with the position of its first row."""
        start = 0
        with pq.ParquetFile(self._path, pre_buffer=False) as file:
            for batch in file.iter_batches(max(1, _BATCH_CELLS // len(self._schema)), use_threads=False):
                yield start, batch
                start += len(batch)


class _Pool:
    """The sorted digests of a stored table, each of which can be taken once."""

    def __init__(self, stored: Path, scratch: Path) -> None:
        self._digests = _mapped(stored)
        # At the first of each run of equal digests: how many of them have been asked for.
        self._asked = np.memmap(scratch, np.uint32, "w+", shape=len(self._digests) + 1)

    def take(self, digests: NDArray[np.bytes_]) -> NDArray[np.bool_]:
        """Whether there was one left for each."""
        order = np.argsort(digests, kind="stable")
        first, end = (self._digests.searchsorted(digests[order], side) for side in ("left", "right"))
        order, first, end = (each[first < end] for each in (order, first, end))
        found = np.zeros(len(digests), bool)
        found[order] = self._asked[first] + np.arange(len(first)) - first.searchsorted(first) < end - first
        np.add.at(self._asked, first, 1)
        return found

    def write_rest(self, file: IO[bytes]) -> None:
        for start in range(0, len(self._digests), _BATCH_CELLS):
            digests = self._digests[start : start + _BATCH_CELLS]
            first = self._digests.searchsorted(digests)
            file.write(digests[np.arange(start, start + len(digests)) - first >= self._asked[first]].tobytes())


def _mapped(path: Path) -> NDArray[np.bytes_]:
    return np.memmap(path, _DIGEST, "r") if path.stat().st_size else np.empty(0, _DIGEST)


def _spelt(values: pa.Array) -> Spelt:
    spelt = spell_plain(values)
    assert spelt is not None
    return spelt


def _first_with(values: pa.Array, held: str) -> int:
    return bisect_left(range(len(values)), True, key=lambda last: held in _spelt(values[: last + 1])[1])


def _digests(batch: pa.RecordBatch, dates: set[int]) -> bytes:
    """Of each cell's length in bytes, a colon and its text."""
    parts = []
    for at, values in enumerate(batch.columns):
        text = _spelt(values)[0].fill_null("")
        text = pc.utf8_slice_codeunits(text, 0, -len(MIDNIGHT)) if at in dates else text
        parts += [pc.binary_length(text).cast(text.type), pa.scalar(":", text.type), text]
    rows = pc.binary_join_element_wise(*parts, pa.scalar("", pa.large_string())).cast(pa.large_binary())
    return b"".join([sha256(row).digest()[:DIGEST_BYTES] for row in rows.to_pylist()])
