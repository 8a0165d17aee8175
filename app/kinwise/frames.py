"""Users' data frames as Arrow tables, and their values as JSON."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from narwhals.dependencies import get_pandas, is_pandas_dataframe
from pydantic import BaseModel

from kinwise.errors import InvalidInput

Frame = Any
"""A pandas, Polars or Arrow table. Neither pandas nor Polars need be installed, so their types cannot be named."""


def is_frame(value: object) -> bool:
    return isinstance(value, pa.RecordBatch) or isinstance(
        nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame
    )


def to_arrow(frame: Frame, *, index: bool = True) -> pa.Table:
    """Convert a frame to Arrow. With `index`, the named levels of a pandas index become columns."""
    if is_pandas_dataframe(frame):
        levels = [(name, at) for at, name in enumerate(frame.index.names) if index and name is not None]
        named = [(name, frame.index.get_level_values(at)) for name, at in levels if name not in list(frame.columns)]
        named += frame.items()
        names = [".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name, _ in named]
        return pa.table([_from_pandas(column) for _, column in named], names=names)
    if isinstance(frame, pa.RecordBatch | pa.Table):
        return pa.table(frame)
    if not is_frame(frame):
        raise InvalidInput(
            f"A table must be a pandas, Polars or Arrow table, and this is a {type(frame).__name__}.", code="bad_source"
        )
    whole = nw.from_native(frame).lazy().collect()
    beyond_arrow = (nw.Object, nw.Int128, nw.UInt128)
    columns = [array_of(one.to_list()) if one.dtype in beyond_arrow else one.to_arrow() for one in whole.iter_columns()]
    return pa.table(columns, names=whole.columns)


def array_of(values: Iterable[Any]) -> pa.Array:
    """Make an Arrow array, in the one type that holds all the values exactly, or else as text."""
    cells = [None if _is_missing(value) else value for value in values]
    kinds = {isinstance(cell, bool | np.bool_) for cell in cells if cell is not None}
    moments = {type(cell) for cell in cells if isinstance(cell, date)}
    # Arrow would read True among numbers as 1, and cut the times that follow a date to their days.
    if len(kinds) < 2 and len(moments) < 2:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = pa.array(cells)
            if not isinstance(array.type, pa.BaseExtensionType) and (
                not moments or all(cell is None or isinstance(cell, date) for cell in cells)
            ):
                return array
    return pa.array(map(as_text, cells), pa.string())


def levels_of(column: pa.ChunkedArray) -> list[str]:
    """The categories of an ordered categorical, lowest first. Any other column has none."""
    if not (pa.types.is_dictionary(column.type) and column.type.ordered):
        return []
    return [text for value in column.combine_chunks().dictionary.to_pylist() if (text := as_text(value))]


def text_column(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """A column as dictionary-encoded text. Two entries of the dictionary may be equal, or null."""
    coded = column.combine_chunks().dictionary_encode()
    texts = pa.array(map(as_text, coded.dictionary.to_pylist()), pa.string())
    return pa.DictionaryArray.from_arrays(coded.indices, texts)


def as_text(value: Any) -> str | None:
    """A value as the text of a category, in which 1 and 1.0 are the same."""
    match plain := jsonable(value):
        case None:
            return None
        case bool():
            return str(plain).lower()
        case float() if plain.is_integer() and abs(plain) <= 2**53:
            return str(int(plain))
    return str(plain)


def jsonable(value: Any) -> Any:
    """Nested values as JSON holds them. A table becomes a list of rows; NaN, NaT and infinity become null."""
    if _is_missing(value):
        return None
    match value:
        case float() | np.floating():
            # A float32 is the number that it prints as, as it is when a table is loaded.
            return float(str(value)) if math.isfinite(value) else None
        case str() | int():
            return value
        case np.datetime64():
            return str(value)
        case np.timedelta64():
            return float(value / np.timedelta64(1, "s"))
        case np.generic():
            return jsonable(value.item())
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.hex()
        case BaseModel():
            return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
        case Mapping():
            return {str(name): jsonable(item) for name, item in value.items()}
        case pa.Scalar():
            return jsonable(value.as_py())
    if is_frame(value):
        table = to_arrow(value)
        columns = [one.to_numpy() if one.type == pa.float32() else one.to_pylist() for one in table.columns]
        return [dict(zip(table.column_names, map(jsonable, row), strict=True)) for row in zip(*columns, strict=True)]
    return list(map(jsonable, value)) if isinstance(value, Iterable) else str(value)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(value != value)
    pandas = get_pandas()
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _from_pandas(column: Any) -> pa.Array:
    if column.dtype.name == "category":
        codes, texts = column.array.codes, pa.array(map(as_text, column.dtype.categories), pa.string())
        return pa.DictionaryArray.from_arrays(codes, texts, mask=codes < 0, ordered=bool(column.dtype.ordered))
    if column.dtype.name != "object":
        with suppress(pa.ArrowException, TypeError):
            array = pa.array(column, from_pandas=True)
            # Periods and intervals would arrive as their inner numbers.
            if not isinstance(array.type, pa.BaseExtensionType):
                return array
    return array_of(column)
