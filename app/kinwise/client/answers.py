"""The service's replies as tables. Beside a user's own columns, those of a reply begin with an underscore."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import narwhals.stable.v2 as nw
import pyarrow as pa

from kinwise.frames import Frame, array_of, as_text
from kinwise_schemas.versions import VERSION_COLUMN

Item = Mapping[str, Any]
Columns = dict[str, pa.Array]

_TIME = pa.timestamp("us")
_TYPES = {"numeric": pa.float64(), "boolean": pa.bool_(), "datetime": _TIME}
_TEXTS = pa.list_(pa.string())
# The rows of one column come from several tables, so a key's parts are text, and the row is JSON.
_CHILD_ROWS = pa.list_(pa.struct({"table": pa.string(), "key": _TEXTS, "row": pa.string()}))


@dataclass(frozen=True)
class Explanations:
    """Three frames, joined by `_example`: the example's position among those asked for."""

    predictions: Frame
    reasons: Frame
    precedents: Frame


@dataclass(frozen=True)
class TableShape:
    """A table's key and its columns' kinds, as far as they are known."""

    key: Sequence[str]
    kinds: Mapping[str, str | None]

    @classmethod
    def of(cls, table: Item | None) -> "TableShape":
        if table is None:
            return cls((), {})
        kinds = {name: column.get("kind") for name, column in table["columns"].items()}
        return cls(key, kinds) if (key := table.get("primary_key")) else cls(["_row"], {"_row": "key"} | kinds)

    def rows(self, rows: Sequence[Item]) -> Columns:
        names = dict.fromkeys(name for row in rows for name in row) or self.kinds
        return {name: self._column(name, [row.get(name) for row in rows]) for name in names}

    def keys(self, keys: Sequence[Any]) -> Columns:
        if not self.key:
            return {"_key": _keys(keys)}
        parts = [key if isinstance(key, list) else [key] * len(self.key) for key in keys]
        return {name: self._column(name, [key[at] for key in parts]) for at, name in enumerate(self.key)}

    def _column(self, name: str, values: list[Any]) -> pa.Array:
        """A column in its kind's type, or failing that in any: a model's copy of a row may be older than the kind."""
        kind = self.kinds.get(name)
        if kind in (None, "key"):
            return _keys(values)
        try:
            return _typed(values, _TYPES.get(kind, pa.string()))
        except (ValueError, TypeError):
            return array_of(values)


def as_frame(table: pa.Table, library: str) -> Frame:
    if library != "pandas":
        return table if library == "arrow" else nw.from_native(table).to_polars()
    import pandas as pd

    # Left to itself, pandas would round whole numbers that have a gap to floats.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and column.type in nullable:
            frame[name] = nullable[column.type].__from_arrow__(column)
    return frame


def fields(items: Sequence[Item], prefix: str = "", **types: pa.DataType | None) -> Columns:
    """One column for each named field, of its type. None stands for a key or a label."""
    values = {name: [item.get(name) for item in items] for name in types}
    return {
        prefix + name: _keys(values[name]) if held is None else _typed(values[name], held)
        for name, held in types.items()
    }


def cutoffs(items: Sequence[Item], model: Item, prefix: str = "_") -> Columns:
    return fields(items, prefix, at=_TIME) if model["cutoffs"] else {}


def versions(items: Sequence[Item], reply: Item) -> Columns:
    return {VERSION_COLUMN: pa.array([reply["version"]] * len(items), pa.int64())}


def labels(items: Sequence[Item], model: Item, name: str, prefix: str = "_") -> Columns:
    return fields(items, prefix, **{name: pa.float64() if model["task"] == "regression" else pa.string()})


def predictions(items: Sequence[Item], model: Item, shape: TableShape) -> Columns:
    """The columns of predictions, named as in the list of all rows."""
    keys = [item["key"] for item in items]
    columns = shape.keys(keys) if not keys or any(key is not None for key in keys) else {}
    columns |= cutoffs(items, model) | labels(items, model, "prediction")
    if model["task"] == "regression":
        ends = [dict(zip(("low", "high"), item["interval"], strict=True)) for item in items]
        columns |= fields(ends, "_", low=pa.float64(), high=pa.float64())
    elif model["task"] == "classification":
        shown = [item["probabilities"][model["positive"] or item["prediction"]] for item in items]
        columns["_probability"] = pa.array(shown, pa.float64())
        for label in model["classes"]:
            columns[f"_probability_{label}"] = pa.array([item["probabilities"][label] for item in items], pa.float64())
    return columns | fields(items, "_", prototype=None, in_training=pa.bool_(), version=pa.int64())


def attributes(items: Sequence[Item]) -> Columns:
    return fields(items, attribute=pa.string(), path=_TEXTS, column=pa.string(), name=pa.string(), text=pa.string())


def explanations(items: Sequence[Item], model: Item, shape: TableShape) -> list[Columns]:
    """The tables of `Explanations`."""
    told = [item["explanation"] | {"example": at} for at, item in enumerate(items)]
    reasons = [
        reason | {"example": one["example"], "rows": list(map(_child_row, reason["rows"]))}
        for one in told
        for reason in one["reasons"]
    ]
    cases = [
        case
        | {"example": one["example"], "rival": case is one["rival"], "alike": [each["text"] for each in case["alike"]]}
        for one in told
        for case in filter(None, [*one["precedents"], one["rival"]])
    ]
    number, text = pa.float64(), pa.string()
    return [
        fields(told, "_", example=pa.int64())
        | predictions(items, model, shape)
        | fields(told, "_", score=number, base=number, rest=number, novelty=number)
        | _evidence([one["evidence"] or {} for one in told], model),
        fields(reasons, "_", example=pa.int64())
        | attributes(reasons)
        | fields(reasons, value=text, typical=text, unit=text, effect=number, words=_TEXTS, rows=_CHILD_ROWS),
        fields(cases, "_", example=pa.int64())
        | shape.keys([case["key"] for case in cases])
        | cutoffs(cases, model)
        | labels(cases, model, "label")
        | fields(cases, "_", similarity=number, rival=pa.bool_(), alike=_TEXTS),
    ]


def _child_row(child: Item) -> Item:
    key = child["key"]
    parts = None if key is None else list(map(as_text, key if isinstance(key, list) else [key]))
    return {"table": child["table"], "key": parts, "row": json.dumps(child["row"], ensure_ascii=False)}


def _evidence(found: Sequence[Item], model: Item) -> Columns:
    columns = fields(found, "_evidence_", rows=pa.int64(), agrees=pa.bool_())
    if model["task"] == "regression":
        return columns | fields(found, "_evidence_", mean=pa.float64(), low=pa.float64(), high=pa.float64())
    counts = [one.get("classes", {}) for one in found]
    for label in model["classes"] or sorted({label for one in counts for label in one}):
        columns[f"_evidence_rows_{label}"] = pa.array([one.get(label, 0) for one in counts], pa.int64())
    return columns


def _typed(values: list[Any], held: pa.DataType) -> pa.Array:
    read = {_TIME: datetime.fromisoformat, pa.string(): as_text, pa.float64(): float}.get(held)
    return pa.array([read(value) if read and value is not None else value for value in values], held)


def _keys(values: Sequence[Any]) -> pa.Array:
    """Keys as an array. Integers beyond 2⁵³ come as text, and are restored; a composite key's parts stay text."""
    if any(isinstance(value, list) for value in values):
        return pa.array([value and list(map(as_text, value)) for value in values], pa.list_(pa.string()))
    return array_of(int(value) if _is_big(value) else value for value in values)


def _is_big(value: Any) -> bool:
    return (
        isinstance(value, str) and bool(re.fullmatch(r"-?[1-9][0-9]{15,18}", value)) and 2**53 < abs(int(value)) < 2**63
    )
