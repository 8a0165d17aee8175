"""What the readers of typed files share: putting batches of text into a table, and saying what its types mean."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, Location, at_row, table_error
from kinwise.ingest.limits import Limits, UnpackQuota
from kinwise.ingest.read.cell_text import Type, spell_column
from kinwise.ingest.read.uploads import check_column_name
from kinwise.storage.sql import Cursor, first_row, fresh_name, registered
from kinwise.tables.state import Origin
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import Kind, TableSchema

# Reads one table of a file, given the name that it is to have and what was declared of it.
Reader = Callable[[str, TableSchema], Cells]

# Bounds the Python objects that are held at once, however wide the table.
_BATCH_CELLS = 500_000
_WARNINGS: dict[Type, tuple[str, str]] = {
    "nested": (
        "nested_values",
        "holds lists, which are kept as JSON text. To learn from their items, send them as a table of their own.",
    ),
    "binary": ("binary_values", "holds binary data, which is kept as hexadecimal text and ignored."),
    "infinite": ("infinite_values", "holds infinite numbers, which are read as missing."),
}


@dataclass(frozen=True)
class Workspace:
    """Where one request's files are read. What is staged lasts as long as the cursor and `scratch`."""

    cursor: Cursor
    scratch: Path
    quota: UnpackQuota
    limits: Limits


def batch_rows(columns: int) -> int:
    return max(1, min(_BATCH_CELLS // max(columns, 1), 50_000))


class Staging:
    """A table that is filled batch by batch. A later batch may bring new columns."""

    def __init__(self, workspace: Workspace, table: str, locate: Callable[[int], Location] = at_row) -> None:
        self._workspace, self._table, self._locate = workspace, table, locate
        self._source = fresh_name("staged")
        self._slots: dict[str, str] = {}
        self._types: dict[str, set[Type]] = defaultdict(set)
        self._rows = 0

    def add_values(self, names: Sequence[str], columns: Iterable[Sequence[Any]]) -> None:
        self.add(names, [spell_column(values) for values in columns])

    def add(self, names: Sequence[str], columns: Sequence[tuple[pa.Array, set[Type]]]) -> None:
        """Append rows, given each column as text with the types that it held."""
        self._widen(names)
        data = {}
        for name, (text, types) in zip(names, columns, strict=True):
            self._check_size(name, text)
            self._types[name] |= types
            data[self._slots[name]] = text
        batch = pa.table(data)
        cells = ", ".join(f"nullif({slot}, '') AS {slot}" for slot in data)
        with registered(self._workspace.cursor, batch) as view:
            self._workspace.cursor.execute(f"INSERT INTO {self._source} BY NAME SELECT {cells} FROM {view}")
        self._rows += batch.num_rows

    def cells(self, **origin: Any) -> Cells:
        if not self._slots:
            raise InvalidInput(
                f"The file of table {self._table!r} has no columns. Send at least one row that has a value.",
                code="no_columns",
                table=self._table,
            )
        text = {name: f"s.{slot}" for name, slot in self._slots.items()}
        kinds = {name: kind for name, types in self._types.items() if (kind := _kind(types))}
        kinds |= dict.fromkeys(self._throughout({"text"}, "regexp_full_match({}, '[+-]?[0-9]+')"), "nominal")
        # Files that have no type for dates hold them as midnights.
        for name in self._throughout({"time"}, "ends_with({}, ' 00:00:00')"):
            text[name] = f"left({text[name]}, -9)"
        warnings = [
            Notice(code=code, detail=f"Table {self._table!r}, column {name!r} {words}")
            for name, types in self._types.items()
            for held, (code, words) in _WARNINGS.items()
            if held in types
        ]
        origin["warnings"] = [*origin.get("warnings", ()), *warnings]
        return Cells(self._source, text, "s.rowid + 1", self._locate, origin=Origin(kinds=kinds, **origin))

    def _throughout(self, types: set[Type], test: str) -> list[str]:
        """The columns of just these types whose every cell passes a test."""
        names = [name for name in self._slots if self._types[name] == types]
        if not names:
            return []
        tests = ", ".join(f"bool_and({test.format(self._slots[name])})" for name in names)
        passed = first_row(self._workspace.cursor, f"SELECT {tests} FROM {self._source}")
        return [name for name, passes in zip(names, passed, strict=True) if passes]

    def _widen(self, names: Sequence[str]) -> None:
        check_names(self._table, names)
        new = [name for name in names if name not in self._slots]
        self._workspace.limits.check_columns(self._table, len(self._slots) + len(new))
        self._workspace.quota.spend(self._rows * len(new))
        slots = {name: f"c{index}" for index, name in enumerate(new, len(self._slots))}
        if self._slots:
            for slot in slots.values():
                self._workspace.cursor.execute(f"ALTER TABLE {self._source} ADD {slot} VARCHAR")
        else:
            columns = ", ".join(f"{slot} VARCHAR" for slot in slots.values())
            self._workspace.cursor.execute(f"CREATE TEMP TABLE {self._source} ({columns})")
        self._slots |= slots

    def _check_size(self, name: str, text: pa.Array) -> None:
        quota, lengths = self._workspace.quota, pc.utf8_length(text)
        if (longest := pc.max(lengths).as_py() or 0) > quota.limits.cell_length:
            at = self._locate(self._rows + pc.index(lengths, longest).as_py() + 1)
            where = f"column {name!r}, {at}"
            quota.limits.check_cell(self._table, longest, where, column=name, **at.fields)
        quota.spend((pc.sum(lengths).as_py() or 0) + len(text))


def check_names(table: str, names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        check_column_name(table, name)
        if name in seen:
            raise table_error(table, f"two columns are named {name!r}. Rename one.", "duplicate_column", column=name)
        seen.add(name)


def unreadable(filename: str, form: str, reason: object, code: str) -> InvalidInput:
    return InvalidInput(
        f"The file {filename!r} cannot be read as {form}: it is damaged or cut short ({str(reason)[:200]}). "
        "Save it anew and send it again.",
        code=code,
        file=filename,
    )


def _kind(types: set[Type]) -> Kind | None:
    """The kind that a column's types decide. Whole numbers may be codes and text may be dates, so they decide none."""
    if "binary" in types:
        return "ignore"
    if "nested" in types:
        return "text"
    return "numeric" if "fraction" in types and types <= {"integer", "fraction", "infinite"} else None
