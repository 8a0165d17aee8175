"""A set's tables as data frames, typed as its schema says and without what its task ignores."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchmarks.sets import DataSet

ISO_DATE = r"\d{4}-\d\d-\d\d"


@dataclass(frozen=True)
class Tables:
    """`frames` hold no target. `target` is indexed by the root's key, in the order of the root's rows."""

    frames: dict[str, pd.DataFrame]
    foreign_keys: list[dict[str, Any]]
    target: pd.Series


def read_tables(data: DataSet) -> Tables:
    model, tables = data.model, data.schema["tables"]
    names = [name for name in data.files if name not in model.get("ignore", [])]
    links = [link for link in data.schema["foreign_keys"] if {link["table"], link["references"]} <= set(names)]
    frames = {name: _read(data, name) for name in names}
    root = frames[model["root"]]
    (key,) = tables[model["root"]]["primary_key"]
    target = root.pop(model["target"]).astype(float if model["task"] == "regression" else str)
    return Tables(frames, links, target.set_axis(root[key]))


def _read(data: DataSet, table: str) -> pd.DataFrame:
    declared = data.schema["tables"][table].get("columns", {})
    kinds = {name: column.get("kind") for name, column in declared.items()}
    ignored = data.model.get("ignore", [])
    frame = pd.read_csv(
        data.files[table],
        usecols=lambda name: kinds.get(name) != "ignore" and f"{table}.{name}" not in ignored,
        dtype={name: str for name, kind in kinds.items() if kind in ("nominal", "ordinal")},
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    for name in frame.select_dtypes(object):
        values = frame[name]
        if kinds.get(name) == "ordinal":
            frame[name] = values.map({level: rank for rank, level in enumerate(declared[name]["levels"])})
        elif kinds.get(name) != "nominal" and values.dropna().head(100).str.match(ISO_DATE).all():
            frame[name] = pd.to_datetime(values, format="ISO8601", utc=True).dt.tz_localize(None)
        else:
            frame[name] = values.astype("category")
    return frame
