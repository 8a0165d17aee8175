"""Loading many tables and many columns with no schema: ten times as many should take ten times as long at most."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.report import table
from benchmarks.server import Server, serving

Files = dict[str, str]


class Growth(NamedTuple):
    """The server's CPU seconds for `few` tables or columns, and for ten times as many."""

    unit: str
    few: int
    short: float
    long: float

    @property
    def ratio(self) -> float:
        return self.long / self.short


def measure(threads: int, quick: bool = False) -> list[Growth]:
    """For tables, and then for columns."""
    shapes: list[tuple[str, Callable[[int], Files], int]] = [("tables", tree, 20), ("columns", wide, 100)]
    found = []
    with serving(threads) as server:
        _load(server, tree(2))
        for unit, make, full in shapes:
            few = full // 4 if quick else full
            found.append(Growth(unit, few, *(_load(server, make(count)) for count in (few, 10 * few))))
    return found


def table_of(found: list[Growth], threads: int) -> str:
    rows = [
        [f"{each.few:,} → {10 * each.few:,} {each.unit}", f"{each.short:.2f} → {each.long:.2f} s", f"{each.ratio:.1f}×"]
        for each in found
    ]
    return table(["dataset", "CPU time", "ratio"], rows, threads=threads)


def tree(tables: int) -> Files:
    """Tables of 50 rows and six columns. Each but the first refers to an earlier one."""
    rng, files = np.random.default_rng(0), {}
    for number in range(tables):
        parent = f"t{(number - 1) // 2}_id" if number else "size"
        columns = {parent: rng.integers(1, 51, 50).tolist()} | {f"x{at}": _cells(rng, at, 50) for at in range(4)}
        files[f"t{number}.csv"] = _csv(columns)
    return files


def wide(columns: int) -> Files:
    """One table of 200 rows."""
    rng = np.random.default_rng(0)
    return {"wide.csv": _csv({f"x{at}": _cells(rng, at, 200) for at in range(columns - 1)})}


def _cells(rng: np.random.Generator, position: int, rows: int) -> list[str]:
    """Integers, fractions, words or dates, in turn."""
    return [
        (str(n), str(n / 100), ("red", "green", "blue")[n % 3], f"2024-{n % 12 + 1:02}-{n % 28 + 1:02}")[position % 4]
        for n in rng.integers(0, 10_000, rows).tolist()
    ]


def _csv(columns: dict[str, list]) -> str:
    rows = ((number, *cells) for number, cells in enumerate(zip(*columns.values(), strict=True), 1))
    return "\n".join(",".join(map(str, row)) for row in (("id", *columns), *rows))


def _load(server: Server, files: Files) -> float:
    start = server.cpu_seconds()
    loaded = server.call("POST", "datasets", data={"name": "shape"}, files=[("files", each) for each in files.items()])
    seconds = server.cpu_seconds() - start
    server.call("DELETE", "datasets/shape")
    if len(loaded["foreign_keys"]) != len(files) - 1:
        raise BenchmarkError(f"The upload found {len(loaded['foreign_keys'])} foreign keys among {len(files)} tables.")
    return seconds
