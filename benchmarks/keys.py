"""The keys that are found with no schema, against those that each set's `schema.json` declares."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.errors import BenchmarkError
from benchmarks.report import progress, table
from benchmarks.server import serving
from benchmarks.sets import DataSet


@dataclass(frozen=True)
class Key:
    """A primary key, or a foreign key if it has a `parent`."""

    table: str
    columns: frozenset[str]
    parent: str | None = None

    def is_warned_of(self, warnings: list[dict[str, str]]) -> bool:
        """Whether a warning of this kind of key names its table, its columns and any parent."""
        code = "doubtful_foreign_key" if self.parent else "doubtful_primary_key"
        named = [f"Table {self.table!r}", *map(repr, self.columns), *([repr(self.parent)] if self.parent else [])]
        return any(each["code"] == code and all(part in each["detail"] for part in named) for each in warnings)

    def __str__(self) -> str:
        return f"{self.table}({', '.join(sorted(self.columns))})" + (f" -> {self.parent}" if self.parent else "")


@dataclass(frozen=True)
class Outcome:
    found: set[Key]
    warned: set[Key]
    missed: set[Key]
    extra: set[Key]


def compare(schema: dict[str, Any], description: dict[str, Any]) -> Outcome:
    """Sort the keys of a true `schema`, and of the `description` of its tables uploaded without it."""
    true, guessed = set(_keys(schema)), set(_keys(description))
    warned = {key for key in true - guessed if key.is_warned_of(description["warnings"])}
    return Outcome(true & guessed, warned, true - guessed - warned, guessed - true)


def run(folder: Path, threads: int) -> tuple[str, int]:
    """The table, and how many keys were missed in silence or would lose rows. A schema may leave out a true link."""
    sets = [DataSet.read(path.parent) for path in sorted(folder.glob("*/schema.json"))]
    if not sets:
        raise BenchmarkError(f"No folder in {folder} holds a schema.json.")
    outcomes = []
    with serving(threads) as server:
        for data in sets:
            description = server.call("POST", "datasets", data={"name": data.name}, files=table_files(data))
            outcomes.append(compare(data.schema, description))
            server.call("DELETE", f"datasets/{data.name}")
            for verdict in ("warned", "missed", "extra"):
                for key in sorted(map(str, getattr(outcomes[-1], verdict))):
                    progress(f"{data.name}: {verdict}: {key}")
    rows = []
    for kind, foreign in (("Primary", False), ("Foreign", True)):
        parts = zip(*(vars(outcome).values() for outcome in outcomes), strict=True)
        counts = [sum(bool(key.parent) == foreign for keys in part for key in keys) for part in parts]
        rows.append([kind, sum(counts[:3]), *counts])
    headings = [
        f"keys of {len(sets)} sets",
        "declared",
        "found",
        "in a warning",
        "missed in silence",
        "found, but not declared",
    ]
    faults = sum(len(each.missed) + sum(not key.parent for key in each.extra) for each in outcomes)
    return table(headings, rows, threads=threads), faults


def table_files(data: DataSet) -> list[tuple[str, tuple[str, bytes]]]:
    """The tables that a set's schema names, as an upload's parts. Its folder may hold other files."""
    paths = [path for name, path in data.files.items() if name in data.schema["tables"]]
    return [("files", (path.name, path.read_bytes())) for path in paths]


def _keys(schema: dict[str, Any]) -> Iterator[Key]:
    for name, said in schema["tables"].items():
        if said.get("primary_key"):
            yield Key(name, frozenset(said["primary_key"]))
    for link in schema.get("foreign_keys", ()):
        yield Key(link["table"], frozenset(link["columns"]), link["references"])
