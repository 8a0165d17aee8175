"""Keys by their hashes, which is all that a forest has of them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats, Indices
from kinwise.engine.data.shape import Identifier
from kinwise.engine.kernels.hashes import hash_texts
from kinwise.examples.fetch.reach import Reached, Tables
from kinwise.storage.sql import registered

_NAMING = re.compile(r"(?i)(name|title|description|label)$")


def _texts(parts: Sequence[pa.Array | pa.ChunkedArray], separator: str) -> pa.Array:
    texts = [pa.chunked_array(part).cast(pa.large_string()) for part in parts]
    return pc.binary_join_element_wise(*texts, pa.scalar(separator, pa.large_string())).combine_chunks()


def _parts(reached: Reached, identifier: Identifier) -> list[pa.ChunkedArray]:
    return [reached.values(reached.table.column(name)) for name in identifier.columns]


def key_hashes(reached: Reached, identifier: Identifier) -> Floats:
    """The hash of each row's key, or NaN."""
    return hashes_of(_parts(reached, identifier))


def hashes_of(parts: Sequence[pa.Array | pa.ChunkedArray]) -> Floats:
    """The hash of each row of these columns, or NaN if it lacks a value."""
    joined = _texts(parts, "\0")
    _, offsets, data = joined.buffers()
    ends = np.frombuffer(offsets or bytes(8), np.int64)[joined.offset :][: len(joined) + 1]
    hashes = hash_texts(np.frombuffer(data or b"", np.uint8), ends)
    hashes[joined.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return hashes


def _names(tables: Tables, holder: Reached, identifier: Identifier, rows: Indices) -> dict[int, str]:
    """By position, the names of the rows that some of the holder's refer to."""
    far, wanted = tables.layout.table(identifier.table), (holder.table.name, identifier.columns, identifier.table)
    key = next((k for k in tables.layout.foreign_keys if (k.table, k.columns, k.references) == wanted), None)
    name = next((each for each in far.columns if each.kind in ("nominal", "text") and _NAMING.search(each.name)), None)
    if key is None or name is None:
        return {}
    values = {f"k{n}": holder.values(holder.table.column(each)).take(rows) for n, each in enumerate(key.columns)}
    same = " AND ".join(f"{far.column(each).value_sql('t')} = k.k{n}" for n, each in enumerate(key.referenced_columns))
    with registered(tables.cursor, pa.table({"position": np.arange(len(rows)), **values})) as keys:
        query = f"SELECT k.position, {name.text_sql('t')} FROM {keys} k JOIN {tables.source(far)} t ON {same}"
        return dict(tables.cursor.execute(query).fetchall())


class KeyNames:
    """The keys that were read for one identifier, each with the name or title that its row has in the `tables`."""

    def __init__(self, root: Reached, identifier: Identifier, tables: Tables | None) -> None:
        holder = next(each for each in root.walk() if identifier in each.step.identifiers)
        hashes, first = np.unique(key_hashes(holder, identifier), return_index=True)
        keys = _texts([part.take(first) for part in _parts(holder, identifier)], ", ").to_pylist()
        names = _names(tables, holder, identifier, first) if tables else {}
        self._known = {hashed: (keys[n], names.get(n)) for n, hashed in enumerate(hashes.tolist())}

    def of(self, hashed: float) -> tuple[str, str | None]:
        """A key as text, and its row's name. One that was not read is empty."""
        return self._known.get(hashed, ("", None))
