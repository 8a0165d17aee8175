"""Khiops with its defaults. It knows neither look-ups nor cut-off times, so pandas joins and cuts for it."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from khiops.sklearn import KhiopsClassifier

from benchmarks.peers.tables import Tables, read_tables
from benchmarks.sets import DataSet

_CUT_OFF = "_cut_off"
Link = dict[str, Any]
# A table's path from the root, its rows and its key.
Part = tuple[tuple[str, ...], pd.DataFrame, list[str]]


def run(folder: Path, threads: int) -> dict[str, Any]:
    """From files to a model of all rows, after one small fit has paid for whatever happens only once."""
    KhiopsClassifier(n_cores=threads).fit(pd.DataFrame({"x": range(20)}), pd.Series(["a", "b"] * 10))
    data = DataSet.read(folder)
    start = time.perf_counter()
    tables = read_tables(data)
    (_, root, key), *sets = _Nesting(data, tables).parts()
    target = tables.target.reset_index(drop=True)
    below = {"/".join(path): (frame, keys) for path, frame, keys in sets}
    prepared = time.perf_counter()
    model = KhiopsClassifier(n_cores=threads).fit({"main_table": (root, key), "additional_data_tables": below}, target)
    return {
        "seconds": time.perf_counter() - start,
        "loading_seconds": prepared - start,
        "shapes": {"/".join(path): frame.shape for path, frame, _ in [((), root, key), *sets]},
        "features": int(model.model_report_.preparation_report.constructed_variable_number),
    }


class _Nesting:
    """The task's tables as a tree. Sets hang from a table and its direct look-ups, and no farther one."""

    def __init__(self, data: DataSet, tables: Tables) -> None:
        self._model, self._declared, self._tables = data.model, data.schema["tables"], tables
        self._depth = self._model.get("max_depth", 3)

    def parts(self) -> Iterator[Part]:
        root = self._model["root"]
        frame = self._tables.frames[root]
        frame = frame.assign(**{_CUT_OFF: frame[self._model["as_of"]]})
        return self._below(root, frame, (), [self._key(root)], None, 0)

    def _below(
        self, table: str, frame: pd.DataFrame, path: tuple[str, ...], keys: list[str], came_by: Link | None, depth: int
    ) -> Iterator[Part]:
        yield path, self._typed(self._joined(table, frame, came_by, depth).assign(**frame[keys]), keys), keys
        holders = [(table, self._key(table), came_by, depth)]
        holders += [(up["references"], up["columns"][0], up, depth + 1) for up in self._look_ups(table, came_by, depth)]
        for holder, column, back, level in holders:
            for link in self._tables.foreign_keys if level < self._depth else ():
                if link["references"] != holder or link == back:
                    continue
                child = link["table"]
                owners = frame[[*keys, _CUT_OFF]].assign(_owner=frame[column])
                rows = owners.merge(self._tables.frames[child].rename(columns={link["columns"][0]: "_owner"}))
                if time_column := self._declared[child].get("time_column"):
                    rows = rows[rows[time_column] < rows[_CUT_OFF]]
                has_sets = any(each["references"] == child for each in self._tables.foreign_keys)
                own = [self._key(child)] if has_sets else []
                yield from self._below(child, rows.drop(columns="_owner"), (*path, child), keys + own, link, level + 1)

    def _joined(self, table: str, frame: pd.DataFrame, came_by: Link | None, depth: int) -> pd.DataFrame:
        for link in self._look_ups(table, came_by, depth):
            name = link["references"]
            parent = self._tables.frames[name].set_index(self._key(name))
            frame = frame.join(self._joined(name, parent, link, depth + 1).add_prefix(f"{name}_"), on=link["columns"])
        foreign = [link["columns"][0] for link in self._tables.foreign_keys if link["table"] == table]
        unused = [name for name in (*foreign, self._key(table)) if name in frame]
        return frame.drop(columns=unused)

    def _look_ups(self, table: str, came_by: Link | None, depth: int) -> list[Link]:
        links = self._tables.foreign_keys if depth < self._depth else []
        return [link for link in links if link["table"] == table and link != came_by]

    def _key(self, table: str) -> str:
        (key,) = self._declared[table]["primary_key"]
        return str(key)

    def _typed(self, frame: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """Keys of digits alone would fail in `predict`. Times become ages, as Khiops's default rules skip times."""
        cut_off = frame.pop(_CUT_OFF)
        for name, column in frame.items():
            if name in keys:
                frame[name] = "k" + column.astype(str)
            elif column.dtype.kind == "M":
                frame[name] = (cut_off - column).dt.days
            elif column.dtype.kind == "O":
                frame[name] = column.astype(object)
        return frame
