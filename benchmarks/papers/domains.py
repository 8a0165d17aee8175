"""Our reconstruction of the LFW-RNPC paper's three artificial domains.

They were fixed before any result on them was seen. Changing them would make the experiment a search for data
that suits the method.
"""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.sets import DataSet
from kinwise.engine.arrays import Floats

# Each attribute's axis has two halves of this length. A region lies in one half of each.
HALF = 50.0
NARROW, WIDE = 5.0, (25.0, 50.0)
MOST_PARTS = 5
CLASSES = ("a", "b")


@dataclass(frozen=True)
class Domain:
    """An `item` has the attributes x and y. With two tables, it also has a set of `part`s, with u and v."""

    name: str
    tables: int
    regions: int
    examples: int
    seed: int

    def boxes(self) -> Floats:
        """The low and the high end of each attribute, as (regions, classes, 2, attributes).

        No two regions share a cell of the grid. In each, one attribute has a narrow range, whose two halves are
        the classes. The other attributes have wide ranges, which both classes share.
        """
        rng, width = np.random.default_rng([self.seed, 0]), 2 * self.tables
        boxes = np.empty((self.regions, len(CLASSES), 2, width))
        for region, cell in enumerate(rng.choice(2**width, self.regions, replace=False)):
            telling, spans = region % width, rng.uniform(*WIDE, width)
            spans[telling] = NARROW
            low = HALF * (cell >> np.arange(width) & 1) + rng.uniform(0, HALF - spans)
            boxes[region] = low, low + spans
            lower, upper = rng.permutation(len(CLASSES))
            boxes[region, lower, 1, telling] = boxes[region, upper, 0, telling] = low[telling] + NARROW / 2
        return boxes

    def rows(self) -> dict[str, list[list[object]]]:
        """Each table, header first. Examples are dealt evenly to regions and classes, and are uniform in their box."""
        rng, boxes = np.random.default_rng([self.seed, 1]), self.boxes()
        items: list[list[object]] = [["item_id", "x", "y", "class"]]
        parts: list[list[object]] = [["part_id", "item_id", "u", "v"]]
        for key, turn in enumerate(rng.permutation(self.examples).tolist(), start=1):
            region, label = divmod(turn % (self.regions * len(CLASSES)), len(CLASSES))
            low, high = boxes[region, label]
            items.append([key, *rng.uniform(low[:2], high[:2]).round(4).tolist(), CLASSES[label]])
            for _ in range(rng.integers(1, MOST_PARTS + 1) if self.tables == 2 else 0):
                parts.append([len(parts), key, *rng.uniform(low[2:], high[2:]).round(4).tolist()])
        return {"item": items, "part": parts} if self.tables == 2 else {"item": items}

    def write(self, parent: Path) -> DataSet:
        """The domain as a set's folder under `parent`."""
        folder, tables = parent / self.name, self.rows()
        folder.mkdir()
        for table, rows in tables.items():
            with (folder / f"{table}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        schema = {
            "tables": {table: {"primary_key": [f"{table}_id"]} for table in tables},
            "foreign_keys": [{"table": "part", "columns": ["item_id"], "references": "item"}] * ("part" in tables),
        }
        task = {"model": {"root": "item", "target": "class", "task": "classification"}}
        (folder / "schema.json").write_text(json.dumps(schema), encoding="utf-8")
        (folder / "task.json").write_text(json.dumps(task), encoding="utf-8")
        return DataSet.read(folder)


DOMAINS = (
    Domain("domain1", tables=1, regions=2, examples=200, seed=1),
    Domain("domain2", tables=2, regions=8, examples=200, seed=2),
    Domain("domain3", tables=2, regions=8, examples=800, seed=3),
)
