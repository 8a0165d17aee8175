"""One row of features for each root row. No step here sees the target."""

import featuretools as ft
import pandas as pd

from benchmarks.peers.tables import Tables
from benchmarks.sets import DataSet

EXISTS_FROM = "_exists_from"
LOGICAL_TYPES = {"O": "Categorical", "M": "Datetime", "f": "Double", "i": "Integer", "b": "Boolean"}


def features_of(data: DataSet, tables: Tables) -> pd.DataFrame:
    """Numbers and categories, in the order of `tables.target`. Only a task with sets needs featuretools."""
    only_look_ups = all(link["table"] == data.model["root"] for link in tables.foreign_keys)
    frame = _joined(data, tables) if only_look_ups else _synthesised(data, tables)
    # LightGBM refuses the punctuation in featuretools' names.
    return pd.DataFrame({f"f{number}": _plain(frame[name]) for number, name in enumerate(frame)})


def _joined(data: DataSet, tables: Tables) -> pd.DataFrame:
    declared = data.schema["tables"]
    frame = tables.frames[data.model["root"]]
    for number, link in enumerate(tables.foreign_keys):
        parent = tables.frames[link["references"]].set_index(declared[link["references"]]["primary_key"])
        frame = frame.join(parent.add_prefix(f"{number}."), on=link["columns"], validate="many_to_one")
    # Keys are no features: trees would learn a key with thousands of values by heart.
    keys = {column for link in tables.foreign_keys for column in link["columns"]}
    return frame.set_index(declared[data.model["root"]]["primary_key"]).drop(columns=list(keys))


def _synthesised(data: DataSet, tables: Tables) -> pd.DataFrame:
    root, as_of = data.model["root"], data.model.get("as_of")
    cutoffs = None
    if as_of:
        cutoffs = pd.DataFrame({"instance_id": tables.target.index, "time": tables.frames[root][as_of].to_numpy()})
    matrix, _ = ft.dfs(
        entityset=_entity_set(data, tables),
        target_dataframe_name=root,
        max_depth=3 if as_of else 2,
        cutoff_time=cutoffs,
        include_cutoff_time=False,
        ignore_columns={root: [EXISTS_FROM]} if as_of else None,
    )
    return matrix.loc[tables.target.index]


def _entity_set(data: DataSet, tables: Tables) -> ft.EntitySet:
    declared, as_of = data.schema["tables"], data.model.get("as_of")
    entities = ft.EntitySet(data.name)
    for name, frame in tables.frames.items():
        time = declared[name].get("time_column") if as_of else None
        if as_of and name == data.model["root"]:
            # A strict cut-off at a row's own time would hide the row from itself.
            frame, time = frame.assign(**{EXISTS_FROM: frame[as_of] - pd.Timedelta(seconds=1)}), EXISTS_FROM
        (key,) = declared[name]["primary_key"]
        types = {column: LOGICAL_TYPES[dtype.kind] for column, dtype in frame.dtypes.items()}
        entities.add_dataframe(frame, name, index=key, time_index=time, logical_types=types)
    for link in tables.foreign_keys:
        (key,), (column,) = declared[link["references"]]["primary_key"], link["columns"]
        entities.add_relationship(link["references"], key, link["table"], column)
    return entities


def _plain(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        return (column - pd.Timestamp(0)).dt.total_seconds()
    if column.dtype.kind != "O":
        return column.astype(float)
    # featuretools gives the parts of a date as ordered categories, which LightGBM would treat as unordered.
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return column.cat.codes.where(column.notna())
    return column.astype("category")
