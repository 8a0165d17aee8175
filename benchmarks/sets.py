"""A data set's folder: its tables, `schema.json`, `task.json` and `folds.txt`.

The peers read it too, so this module needs only the standard library.
"""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.errors import BenchmarkError


@dataclass(frozen=True)
class DataSet:
    folder: Path
    schema: dict[str, Any]
    task: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "DataSet":
        try:
            schema, task = (json.loads((folder / name).read_bytes()) for name in ("schema.json", "task.json"))
        except FileNotFoundError as error:
            raise BenchmarkError(f"{error.filename} is missing. --data must hold a folder for each set.") from error
        return cls(folder.resolve(), schema, task)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> dict[str, Any]:
        """The task as the fields of a model: `root`, `target`, `task` and so on."""
        return dict(self.task["model"])

    @property
    def files(self) -> dict[str, Path]:
        """Each table's file, by the table's name."""
        paths = sorted([*self.folder.glob("*.csv"), *self.folder.glob("*.csv.gz")])
        return {path.name.removesuffix(".gz").removesuffix(".csv"): path for path in paths}

    @property
    def test_divisor(self) -> int | None:
        """A set with no folds is tested once, on the root keys that this divides."""
        found = re.search(r"divisible by (\d+)", self.task.get("test", ""))
        return int(found[1]) if found else None

    def folds(self) -> list[dict[str, int]]:
        """For each repeat, the fold of each root key, spelt as in the file. Empty if the set has no folds."""
        path = self.folder / "folds.txt"
        if not path.exists():
            return []
        header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
        return [{row[0]: int(row[repeat]) for row in rows} for repeat in range(1, len(header))]
