"""Seeded sets of any size: a table `item` with a set of `event` rows below it, or below a `hub` that it looks up."""

import json
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.sets import DataSet
from kinwise.engine.arrays import Flags, Floats, Indices, blocks

_FIRST_DAY, _DAYS = np.datetime64("2020-01-01"), 1000
_WRITTEN = 2_000_000  # The events that are held at once.
Columns = dict[str, Any]


@dataclass(frozen=True)
class Generated:
    """The items with the `keys` have no target in the files. `truth` has it, and `chances` are its true odds."""

    data: DataSet
    keys: list[int]
    truth: Flags
    chances: Floats


def own_sets(folder: Path, sizes: Indices, unlabelled: int = 0) -> Generated:
    """An item for each of the `sizes`, with that many events.

    Half of the signal is the sum of a set's amounts over the root of its size. So it is as strong at every size, and
    a learner that reads only some of a set's rows loses it.
    """
    rng, count = np.random.default_rng(0), len(sizes)
    owners = np.repeat(np.arange(count), sizes)
    events = _events(rng, len(owners)) | {"item_id": owners + 1}
    items, chances = _items(rng, np.bincount(owners, events["amount"], count) / np.sqrt(np.maximum(sizes, 1)))
    truth, hidden = items["outcome"] == "yes", np.arange(count) >= count - unlabelled
    items["outcome"] = pa.array(items["outcome"], mask=hidden)
    data = _write(folder, {"item": items, "event": events}, [("event", "item")])
    return Generated(data, items["item_id"][hidden].tolist(), truth[hidden], chances[hidden])


def event_log(folder: Path, count: int, size: int, unlabelled: int = 0) -> Generated:
    """As `own_sets`, but as a business has it: in order of time, so that an item's events lie all over the file.

    An item has `size` events on average. They are written a part at a time, however many they are.
    """
    rng, total, link = np.random.default_rng(0), count * size, [("event", "item")]
    sums, sizes = np.zeros((2, count))
    folder.mkdir()
    with ExitStack() as files:
        writer = None
        for part in blocks(total, _WRITTEN):
            owners, numbers = rng.integers(count, size=part.stop - part.start), np.arange(part.start, part.stop)
            events = _events(rng, len(owners)) | {"event_id": numbers + 1, "item_id": owners + 1}
            table = pa.table(events | {"day": _FIRST_DAY + numbers * _DAYS // total})
            writer = writer or files.enter_context(csv.CSVWriter(folder / "event.csv", table.schema))
            writer.write_table(table)
            sums += np.bincount(owners, events["amount"], count)
            sizes += np.bincount(owners, minlength=count)
    items, chances = _items(rng, sums / np.sqrt(np.maximum(sizes, 1)))
    truth, hidden = items["outcome"] == "yes", np.arange(count) >= count - unlabelled
    csv.write_csv(pa.table(items | {"outcome": pa.array(items["outcome"], mask=hidden)}), folder / "item.csv")
    data = _described(folder, {"item": items, "event": events}, link)
    return Generated(data, items["item_id"][hidden].tolist(), truth[hidden], chances[hidden])


def shared_set(folder: Path, count: int, size: int) -> DataSet:
    """`count` items that all look up one hub, which has `size` events."""
    rng = np.random.default_rng(0)
    tables = {
        "item": _items(rng, np.zeros(count))[0] | {"hub_id": np.ones(count, int)},
        "hub": {"hub_id": [1], "capacity": [2.5]},
        "event": _events(rng, size) | {"hub_id": np.ones(size, int)},
    }
    return _write(folder, tables, [("item", "hub"), ("event", "hub")])


def many_tables(folder: Path, count: int, size: int, tables: int) -> DataSet:
    """`count` items, each seen as of its day, with `size` events in each of that many tables. The first tells."""
    rng, owners = np.random.default_rng(0), np.repeat(np.arange(count), size)
    events = {f"event{n}": _events(rng, len(owners)) | {"item_id": owners + 1} for n in range(tables)}
    for name, columns in events.items():
        columns[f"{name}_id"] = columns.pop("event_id")
    items = _items(rng, np.bincount(owners, events["event0"]["amount"]) / np.sqrt(size))[0]
    # Each item sees about half of its events, or more.
    items["day"] = items["day"] + _DAYS // 2
    return _write(folder, {"item": items} | events, [(name, "item") for name in events], as_of="day")


def _items(rng: np.random.Generator, signal: Floats) -> tuple[Columns, Floats]:
    count = len(signal)
    numbers, groups = rng.normal(size=(3, count)).round(3), rng.integers(4, size=count)
    chances = 1 / (1 + np.exp(-1.5 * (signal + 0.8 * numbers[0] + np.where(groups < 2, 0.6, -0.6))))
    columns = {
        "item_id": np.arange(count) + 1,
        **dict(zip(("x", "y", "z"), numbers, strict=True)),
        "region": np.array(["north", "east", "south", "west"])[groups],
        "day": _days(rng, count),
        "outcome": np.where(rng.random(count) < chances, "yes", "no"),
    }
    return columns, chances


def _events(rng: np.random.Generator, count: int) -> Columns:
    return {
        "event_id": np.arange(count) + 1,
        "amount": rng.normal(size=count).round(3),
        "duration": rng.exponential(size=count).round(3),
        "channel": pa.array(["web", "shop", "phone"]).take(rng.integers(3, size=count)),
        "day": _days(rng, count),
    }


def _days(rng: np.random.Generator, count: int) -> np.ndarray:
    return _FIRST_DAY + rng.integers(_DAYS, size=count)


def _write(
    folder: Path, tables: dict[str, Columns], links: list[tuple[str, str]], as_of: str | bool = False
) -> DataSet:
    folder.mkdir()
    for name, columns in tables.items():
        csv.write_csv(pa.table(columns), folder / f"{name}.csv")
    return _described(folder, tables, links, as_of)


def _described(
    folder: Path, tables: dict[str, Columns], links: list[tuple[str, str]], as_of: str | bool = False
) -> DataSet:
    schema = {
        "tables": {
            name: {"primary_key": [f"{name}_id"], "time_column": "day" if "day" in columns else None}
            for name, columns in tables.items()
        },
        "foreign_keys": [{"table": own, "columns": [f"{parent}_id"], "references": parent} for own, parent in links],
    }
    task = {"model": {"root": "item", "target": "outcome", "task": "classification", "as_of": as_of}}
    for name, content in (("schema", schema), ("task", task)):
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    return DataSet.read(folder)
