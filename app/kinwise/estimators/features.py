"""An estimator's X as a forest of one node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.utils.validation import assert_all_finite, validate_data

from kinwise.engine.arrays import Floats, indices
from kinwise.engine.data.forest import Forest, Labels
from kinwise.engine.data.shape import Field, Node
from kinwise.frames import array_of, is_frame, levels_of, text_column, to_arrow

_NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration)
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_forest(estimator: BaseEstimator, X: Any, node: Node | None = None) -> Forest:
    """Read X as a forest. With the fitted `node`, each column keeps the kind it had; else its type tells."""
    if is_frame(X):
        validate_data(estimator, X, reset=node is None, skip_check_array=True)
        table = to_arrow(X, index=False)
        if 0 in table.shape:
            raise ValueError(f"X has {len(table)} sample(s) and {table.num_columns} feature(s). It needs one of each.")
        columns = table.columns
    else:
        numeric = node is None or all(field.kind == "numeric" for field in node.fields)
        array = validate_data(
            estimator, X, reset=node is None, dtype=np.float64 if numeric else object, ensure_all_finite="allow-nan"
        )
        columns = [pa.chunked_array([column if numeric else array_of(column)]) for column in array.T]
    if node is None:
        names: Sequence[str] = getattr(estimator, "feature_names_in_", [f"x{at}" for at in range(len(columns))])
        node = Node((), "X", tuple(map(_field, names, columns)))
    return Forest(node, len(columns[0]), tuple(map(_values, node.fields, columns)))


def _field(name: str, column: pa.ChunkedArray) -> Field:
    if pa.types.is_nested(column.type):
        raise ValueError(f"Column {name!r} holds lists or records. Flatten it, or load related tables with a Client.")
    if levels := levels_of(column):
        return Field((), name, "ordinal", tuple(levels))
    if any(is_type(column.type) for is_type in _NUMBERS):
        return Field((), name, "numeric")
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return Field((), name, "datetime")
    return Field((), name, "boolean" if pa.types.is_boolean(column.type) else "nominal")


def _values(field: Field, column: pa.ChunkedArray) -> Floats | Labels:
    try:
        if field.kind in ("numeric", "datetime"):
            return _numbers(field, column)
        coded = text_column(column).dictionary_decode().dictionary_encode()
    except pa.ArrowException as error:
        raise ValueError(f"Column {field.column!r} cannot be read as {field.kind}: {error}") from error
    labels = Labels(indices(coded.indices.fill_null(-1).to_numpy()), coded.dictionary.to_pylist())
    if field.kind != "ordinal":
        return labels
    if unknown := [value for value in labels.values if value not in field.levels]:
        raise ValueError(f"Column {field.column!r} holds {unknown[0]!r}, which was not among its ordered categories.")
    return np.array([*map(field.levels.index, labels.values), np.nan])[labels.codes]


def _numbers(field: Field, column: pa.ChunkedArray) -> Floats:
    """A column as floats, with times in days and durations in seconds."""
    unit = 1.0
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if field.kind == "datetime":
        column, unit = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64()), 86_400e6
    elif pa.types.is_duration(column.type):
        column, unit = column.cast(pa.int64()), _PER_SECOND[column.type.unit]
    numbers: Floats = column.cast(pa.float64(), safe=False).to_numpy() / unit
    assert_all_finite(numbers, allow_nan=True, input_name=f"column {field.column!r}")
    return numbers
