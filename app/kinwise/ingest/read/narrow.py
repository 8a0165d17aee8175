"""Holding a column of text as integers or dates, where writing those out gives every cell back.

Such a column takes less room, needs no trial to tell what it is, and is stored without being read again.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Any such integer is exact as a double too.
_MOST_CHARACTERS = 15
_INTEGER = re.compile(r"-?[0-9]+")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_FIRST_DAY = np.datetime64("1000-01-01").astype(np.int64)


def narrowed(text: pa.Array) -> pa.Array:
    """The cells as integers, as dates, as nulls if all are empty, or else as they are.

    >>> [str(narrowed(pa.array(cells)).type) for cells in (["-7", None], ["7", "07"], ["2024-02-29"])]
    ['int32', 'string', 'date32[day]']
    """
    if text.null_count == len(text):
        return pa.nulls(len(text))
    # A cast that fails takes long, so the first value chooses one.
    first = text[pc.index(text.is_valid(), True).as_py() if text.null_count else 0].as_py()
    with suppress(pa.ArrowInvalid):
        if _INTEGER.fullmatch(first):
            return _as_integers(text)
        if _DATE.fullmatch(first):
            dates = text.cast(pa.date32())
            return dates if pc.min(dates.view(pa.int32())).as_py() >= _FIRST_DAY else text
    return text


def _as_integers(text: pa.Array) -> pa.Array:
    """Of the ways to write an integer with digits and signs, the usual one is the only shortest."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)[text.offset :][: len(text) + 1]
    characters = np.frombuffer(data, np.uint8)[ends[0] : ends[-1]]
    longest = int(np.diff(ends).max())
    if longest > _MOST_CHARACTERS or characters.max() > ord("9") or (characters == ord(".")).any():
        return text
    integers = text.cast(pa.int32() if longest < 10 else pa.int64())
    values = (integers.drop_null() if integers.null_count else integers).to_numpy()
    sizes = np.abs(values)
    digits = len(values) + sum(np.count_nonzero(sizes >= 10**power) for power in range(1, longest))
    return integers if digits + np.count_nonzero(values < 0) == len(characters) else text
