"""Keys by their hashes, which is all that a forest has of them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Floats
from kinwise.engine.data.shape import Identifier
from kinwise.engine.kernels.hashes import hash_texts
from kinwise.examples.fetch.reach import Reached

_NAMING = re.compile(r"(?i)(name|title|description|label)$")


def _texts(reached: Reached, identifier: Identifier, separator: str) -> pa.Array:
    texts = [reached.values(reached.table.column(name)).cast(pa.large_string()) for name in identifier.columns]
    return pc.binary_join_element_wise(*texts, pa.scalar(separator, pa.large_string())).combine_chunks()


def key_hashes(reached: Reached, identifier: Identifier) -> Floats:
    """The hash of each row's key, or NaN."""
    joined = _texts(reached, identifier, "\0")
    _, offsets, data = joined.buffers()
    ends = np.frombuffer(offsets or bytes(8), np.int64)[joined.offset :][: len(joined) + 1]
    hashes = hash_texts(np.frombuffer(data or b"", np.uint8), ends)
    hashes[joined.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return hashes


class KeyNames:
    """The keys that were read for one identifier, with the names or titles of their rows where those were too."""

    def __init__(self, root: Reached, identifier: Identifier) -> None:
        holder = next(each for each in root.walk() if identifier in each.step.identifiers)
        hashes, first = np.unique(key_hashes(holder, identifier), return_index=True)
        keys, names = _texts(holder, identifier, ", ").take(first).to_pylist(), [None] * len(first)
        for named in (each for each in holder.below if each.step.path == identifier.path):
            columns = [
                each for each in named.step.fields if each.kind in ("nominal", "text") and _NAMING.search(each.column)
            ]
            starts, stops = named.offsets[named.groups[first]], named.offsets[named.groups[first] + 1]
            # A row that has a time may not have been there yet.
            for column in columns[: not named.cut_by]:
                names = (
                    named.values(named.table.column(column.column))
                    .take(pa.array(starts, mask=starts == stops))
                    .to_pylist()
                )
        self._known = {
            hashed: (key, name and str(name)) for hashed, key, name in zip(hashes.tolist(), keys, names, strict=True)
        }

    def of(self, hashed: float) -> tuple[str, str | None]:
        """A key as text, and its row's name. One that was not read is empty."""
        return self._known.get(hashed, ("", None))
