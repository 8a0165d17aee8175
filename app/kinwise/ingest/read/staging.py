"""What the readers of typed files share: putting batches of text into a table, and saying what its types mean."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kinwise.arrow_text import MIDNIGHT, Spelt, Type
from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, Location, at_row, table_error
from kinwise.ingest.limits import Limits, UnpackQuota
from kinwise.ingest.read.cell_text import spell_column
from kinwise.ingest.read.narrow import narrowed
from kinwise.ingest.read.spool import Spool
from kinwise.ingest.read.uploads import check_column_name
from kinwise.storage.sql import Cursor, first_row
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
    "infinite": ("infinite_values", "holds infinite values, which are read as missing."),
    "far": ("far_times", "holds times outside the years 1 to 9999, which are read as missing."),
    "nanoseconds": ("nanoseconds", "holds times with nanoseconds, which are cut to microseconds."),
    "months": (
        "month_intervals",
        "holds intervals of months, which are read as seconds at 30 days a month and 365.25 days a year.",
    ),
}
# Whether the bytes that a cell spells are UTF-8 with no control character.
_IS_TEXT = r"({0} IS NULL OR coalesce(NOT regexp_matches(try(decode(unhex({0}))), '[\x00-\x08\x0e-\x1f]'), false))"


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
        self._spool = Spool(workspace.cursor, workspace.scratch)
        self._names: dict[str, None] = {}
        self._types: dict[str, set[Type]] = defaultdict(set)

    def add_values(self, names: Sequence[str], columns: Iterable[Sequence[Any]]) -> None:
        self.add(names, [spell_column(values) for values in columns])

    def add(self, names: Sequence[str], columns: Sequence[Spelt]) -> None:
        """Append rows, given each column as text with the types that it held."""
        self._widen(names)
        data = {}
        for name, (text, types) in zip(names, columns, strict=True):
            self._check_size(name, text)
            self._types[name] |= types
            empty = pc.equal(text, "")
            data[name] = narrowed(pc.if_else(empty, None, text) if empty.true_count else text)
        absent = pa.nulls(len(columns[0][0]))
        self._spool.add([data.get(name, absent) for name in self._names])

    def cells(self, **origin: Any) -> Cells:
        if not self._names:
            raise InvalidInput(
                f"The file of table {self._table!r} has no columns. Send at least one row that has a value.",
                code="no_columns",
                table=self._table,
            )
        cells = self._spool.cells()
        text = dict(zip(self._names, cells.text.values(), strict=True))
        cells = replace(cells, text=text, locate=self._locate)
        # Impala, Hive and older writers do not mark their strings as text.
        for name in self._throughout(cells, {"binary"}, _IS_TEXT):
            text[name], self._types[name] = f"decode(unhex({text[name]}))", self._types[name] - {"binary"} | {"text"}
        kinds = {name: kind for name, types in self._types.items() if (kind := _kind(types))}
        # Categories that are words or dates are left to inference, which also finds their spellings of no value.
        categories = [name for name, types in self._types.items() if "category" in types]
        numbers = self._passing(cells, categories, "{0} IS NULL OR try_cast({0} AS DOUBLE) NOTNULL")
        kinds |= dict.fromkeys(numbers, "nominal")
        # Files that have no type for dates hold them as midnights.
        for name in self._throughout(cells, {"time"}, f"ends_with({{}}, '{MIDNIGHT}')"):
            text[name] = f"left({text[name]}, -{len(MIDNIGHT)})"
        warnings = [
            Notice(code=code, detail=f"Table {self._table!r}, column {name!r} {words}")
            for name, types in self._types.items()
            for held, (code, words) in _WARNINGS.items()
            if held in types
        ]
        origin["warnings"] = [*origin.get("warnings", ()), *warnings]
        return replace(cells, origin=Origin(kinds=kinds, **origin))

    def _throughout(self, cells: Cells, types: set[Type], test: str) -> list[str]:
        """The columns of just these types whose every cell passes a test."""
        return self._passing(cells, [name for name in self._names if self._types[name] - {"category"} == types], test)

    def _passing(self, cells: Cells, names: list[str], test: str) -> list[str]:
        if not names:
            return []
        tests = ", ".join(f"bool_and({test.format(cells.text[name])})" for name in names)
        passed = first_row(self._workspace.cursor, f"SELECT {tests} FROM {cells.source} s")
        return [name for name, passes in zip(names, passed, strict=True) if passes]

    def _widen(self, names: Sequence[str]) -> None:
        check_names(self._table, names)
        new = [name for name in names if name not in self._names]
        self._workspace.limits.check_columns(self._table, len(self._names) + len(new))
        self._workspace.quota.spend(self._spool.rows * len(new))
        self._names |= dict.fromkeys(new)

    def _check_size(self, name: str, text: pa.Array) -> None:
        quota, lengths = self._workspace.quota, pc.utf8_length(text)
        if (longest := pc.max(lengths).as_py() or 0) > quota.limits.cell_length:
            at = self._locate(self._spool.rows + pc.index(lengths, longest).as_py() + 1)
            where = f"column {name!r}, {at}"
            quota.limits.check_cell(self._table, longest, where, column=name, **at.fields)
        quota.spend((pc.sum(lengths).as_py() or 0) + len(text))


def with_key_if_unique(workspace: Workspace, cells: Cells, key: list[str]) -> Cells:
    """Take a frame's index as the primary key if it can be one. Unlike a database, a frame does not promise that."""
    is_key = bool(key) and all(name in cells.text and cells.origin.kinds.get(name) != "numeric" for name in key)
    if is_key:
        values = [cells.text[name] for name in key]
        gaps = " OR ".join(f"{value} IS NULL" for value in values)
        sql = f"SELECT 1 FROM {cells.source} s GROUP BY {', '.join(values)} HAVING count(*) > 1 OR {gaps} LIMIT 1"
        is_key = not first_row(workspace.cursor, sql)
    return replace(cells, origin=cells.origin.model_copy(update={"primary_key": key if is_key else None}))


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
    return "numeric" if "fraction" in types and types <= {"integer", "fraction", "infinite", "months"} else None
