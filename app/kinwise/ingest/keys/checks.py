"""What typed rows must satisfy. The tables have no constraints of their own: keys are checked here."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Location, column_error
from kinwise.ingest.columns.parser import unread_fault, unread_sql
from kinwise.storage.sql import Cursor, first_row, literal
from kinwise.tables.layout import ROW_COLUMN, Column, ForeignKey, Layout, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.spellings import SPACES
from kinwise.tables.values import json_value
from kinwise_schemas.common import Notice

_ROW = ROW_COLUMN.value_sql("t")
# The time to plan a query grows with the square of their number.
_MOST_AGGREGATES = 200
_BATCH_ROWS = 1 << 17


class RowChecks:
    """Checks of the typed rows in `source`. Each names the first row at fault, by the SQL `number` over `t`."""

    def __init__(
        self, cursor: Cursor, table: str, source: str, locate: Callable[[int], Location], number: str = _ROW
    ) -> None:
        self._cursor, self._table, self._source, self._locate, self._number = cursor, table, source, locate, number

    def readable(self, columns: Sequence[Column]) -> None:
        """Refuse a cell that its column's type or levels cannot hold."""
        tests = {column: test for column in columns if (test := unread_sql(column, "t"))}
        # The whole test is slow to plan, and only a cell that has text but no value can fail it.
        gaps = {each: f"{each.value_sql('t')} IS NULL AND t.t{each.slot} NOTNULL" for each in tests if not each.levels}
        clean = gaps.keys() - self._faults(gaps).keys()
        tests = {column: test for column, test in tests.items() if column not in clean}
        if found := self._first_fault(tests):
            column, number = found
            (text,) = self._at(number, column.cell_sql("t"))
            code, fault = unread_fault(column, text)
            raise column_error(self._table, column.name, fault, code, self._locate(number), value=text[:200])

    def are_integer_keys(self, key: Sequence[Column]) -> bool:
        """A quick test that most keys pass, and that leaves nothing for `filled` and `unique` to find."""
        is_integer = [column.storage for column in key] == ["BIGINT"]
        return is_integer and all_differ(self._cursor, key[0].value_sql("t"), f"{self._source} t")

    def filled(self, key: Sequence[Column]) -> None:
        if found := self._first_fault({column: f"{column.value_sql('t')} IS NULL" for column in key}):
            fault = "the primary key has no value. Give it one, or choose another key."
            raise column_error(self._table, found[0].name, fault, "missing_key", self._locate(found[1]))

    def unique(self, key: Sequence[Column], role: str, alike: Sequence[str] = ()) -> int:
        """Refuse two rows with one key. Rows with a missing part do not count. `role` says why it must be unique.

        A row that repeats an earlier one in all of `alike`, SQL over `t`, is deleted instead. Returns how many.
        """
        values = ", ".join(column.value_sql("t") for column in key)
        if self.are_integer_keys(key):
            return 0
        rows = f"FROM {self._source} t WHERE {_all_present(key, 't')} GROUP BY {values} HAVING count(*) > 1"
        if not first_row(self._cursor, f"SELECT 1 {rows} LIMIT 1"):
            return 0
        if alike:
            firsts = f"SELECT min({self._number}) FROM {self._source} t GROUP BY {', '.join(alike)}"
            (repeats,) = first_row(self._cursor, f"DELETE FROM {self._source} t WHERE {self._number} NOT IN ({firsts})")
            return int(repeats) + self.unique(key, role)
        numbers, *parts = first_row(
            self._cursor, f"SELECT min({self._number}, 2) AS n, {values} {rows} ORDER BY n[2] LIMIT 1"
        )
        first, second = map(self._locate, numbers)
        shown = _shown_key(parts)
        raise InvalidInput(
            f"Table {self._table!r}, {_named(key)}: {first} and {second} both hold {shown!r}, "
            f"but {role} must be unique. Remove or correct one of them, or choose another key.",
            code="duplicate_key",
            table=self._table,
            column=key[0].name,
            columns=[column.name for column in key],
            key=shown,
            value=shown,
            **second.fields,
            **{f"{name}s": [first.fields.get(name), value] for name, value in second.fields.items()},
        )

    def _first_fault(self, tests: dict[Column, str]) -> tuple[Column, int] | None:
        return min(self._faults(tests).items(), key=lambda fault: fault[1], default=None)

    def _faults(self, tests: dict[Column, str]) -> dict[Column, int]:
        """The first row that meets each test, if one does."""
        firsts = [f"min(CASE WHEN {test} THEN {self._number} END)" for test in tests.values()]
        numbers: list[int | None] = []
        for start in range(0, len(firsts), _MOST_AGGREGATES):
            select = ", ".join(firsts[start : start + _MOST_AGGREGATES])
            numbers += first_row(self._cursor, f"SELECT {select} FROM {self._source} t")
        return {column: number for column, number in zip(tests, numbers, strict=True) if number is not None}

    def _at(self, number: int, sql: str) -> tuple[str, ...]:
        return first_row(self._cursor, f"SELECT {sql} FROM {self._source} t WHERE {self._number} = {number}")


def row_values(columns: Sequence[Column]) -> list[str]:
    """SQL over `t` for all that makes two rows the same. How a value was spelt does not count."""
    times = [column for column in columns if column.storage == "TIMESTAMP"]
    return [*(column.value_sql("t") for column in columns), *(column.hourless_sql("t") for column in times)]


def all_differ(cursor: Cursor, integer: str, source: str) -> bool:
    """Whether every row has an integer, and no two the same. NumPy sorts them far faster than DuckDB groups them.

    Most keys ascend, which is seen a batch at a time. Others are gathered, at eight bytes a row.
    """

    def batches() -> Iterator[pa.Array]:
        with cursor.execute(f"SELECT {integer} FROM {source}").to_arrow_reader(_BATCH_ROWS) as reader:
            yield from (batch[0] for batch in reader if len(batch))

    rows, ascends, last = 0, True, np.zeros(0, np.int64)
    for batch in batches():
        if batch.null_count:
            return False
        run = np.concatenate([last, batch.to_numpy()])
        rows, ascends, last = rows + len(batch), ascends and bool((run[1:] > run[:-1]).all()), run[-1:]
    if ascends:
        return True
    values, filled = np.empty(rows, np.int64), 0
    for batch in batches():
        values[filled : filled + len(batch)] = batch.to_numpy()
        filled += len(batch)
    values.sort()
    return not (values[1:] == values[:-1]).any()


def orphan_warning(snapshot: Snapshot, layout: Layout, link: ForeignKey) -> Notice | None:
    """A warning if some rows' foreign key has no parent row."""
    child, parent = layout.table(link.table), layout.table(link.references)
    own, referenced = list(map(child.column, link.columns)), list(map(parent.column, link.referenced_columns))
    joined = " AND ".join(f"{a.value_sql('t')} = {b.value_sql('p')}" for a, b in zip(own, referenced, strict=True))
    examples = ", ".join(f"arg_min({column.value_sql('t')}, {_ROW})" for column in own)
    count, *example = first_row(
        snapshot.cursor,
        f"SELECT count(*), {examples} FROM {snapshot.source(child)} t "
        f"ANTI JOIN {snapshot.source(parent)} p ON {joined} WHERE {_all_present(own, 't')}",
    )
    if not count:
        return None
    cause = None
    if any(column.storage == "VARCHAR" for column in own):
        cause = near_miss(snapshot.cursor, _texts(snapshot, child, own), _texts(snapshot, parent, referenced), len(own))
    return Notice(
        code="orphan_rows",
        detail=f"Table {child.name!r}, {_named(own)}: {count} of {child.rows} rows point at no row of table "
        f"{parent.name!r}, the first with {_shown_key(example)!r}. They are kept, and their look-up is missing."
        + (f" {cause}" if cause else ""),
    )


def _texts(snapshot: Snapshot, table: Table, columns: Sequence[Column]) -> str:
    values = ", ".join(f"{column.value_sql('t')}::VARCHAR" for column in columns)
    return f"SELECT {values} FROM {snapshot.source(table)} t"


def _all_present(columns: Sequence[Column], alias: str) -> str:
    return " AND ".join(f"{column.value_sql(alias)} IS NOT NULL" for column in columns)


def _named(columns: Sequence[Column]) -> str:
    return f"column{'s' if len(columns) > 1 else ''} {', '.join(repr(column.name) for column in columns)}"


def _shown_key(parts: Sequence[object]) -> object:
    return json_value(parts[0]) if len(parts) == 1 else list(map(json_value, parts))


def near_miss(cursor: Cursor, children: str, parents: str, width: int = 1) -> str | None:
    """A sentence on a value of `children` that `parents` holds only in another spelling, if there is one.

    Both are queries for `width` columns of text.
    """
    names = [f"k{n}" for n in range(width)]
    columns, loose = ", ".join(names), ", ".join(map(_loose_sql, names))

    def spelt(query: str) -> str:
        present = f"SELECT DISTINCT * FROM ({query}) WHERE COLUMNS(*) IS NOT NULL"
        return f"SELECT [{columns}] AS own, [{loose}] AS loose FROM ({present}) q({columns})"

    found = first_row(
        cursor,
        f"WITH p AS ({spelt(parents)}) SELECT c.own, p.own FROM (FROM ({spelt(children)}) ANTI JOIN p USING (own)) c "
        "JOIN p USING (loose) ORDER BY 1, 2 LIMIT 1",
    )
    return _difference(*found) if found else None


def _loose_sql(text: str) -> str:
    return rf"regexp_replace(lower(trim({text}, {literal(SPACES)})), '^0*([0-9]+?)(\.0+)?$', '\1')"


def _difference(own: Sequence[str], other: Sequence[str]) -> str:
    child, parent = next(pair for pair in zip(own, other, strict=True) if pair[0] != pair[1])
    bare, other_bare = child.strip(SPACES), parent.strip(SPACES)
    if bare == other_bare:
        cause = "the spaces round it"
    elif bare.lower() == other_bare.lower():
        cause = "its letter case"
    else:
        cause = "its decimal zeros" if "." in bare + other_bare else "its leading zeros"
    return (
        f"{child[:80]!r} differs from the parent's {parent[:80]!r} only in {cause}. Write the keys alike in both files."
    )
