"""The pairs of root rows that are probably one record: filtered, and paged or exported."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kinwise.engine.arrays import Indices, blocks, indices
from kinwise.engine.threads import parallel_map
from kinwise.errors import InvalidInput, TooLarge
from kinwise.exports import Format, write_rows
from kinwise.ingest.columns.names import label_of
from kinwise.learn.duplicates import columns as compared
from kinwise.learn.duplicates.pairs import Pairs, find_pairs
from kinwise.learn.duplicates.words import Words
from kinwise.services.cache import Cache
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.serving.population import listed_numbers
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import file_columns, select_numbered
from kinwise.storage.sql import fetch_arrow
from kinwise.tables.keys import keys_from_arrow
from kinwise.tables.layout import ROW_COLUMN, Column
from kinwise.tables.rows import Row, row_select, rows_from_arrow
from kinwise_schemas.common import Condition, Key
from kinwise_schemas.similar import Difference, Duplicate, DuplicatePage

# The rows of a table, and its compared values. Either takes a few minutes of one core.
MOST_ROWS = 500_000
MOST_CELLS = 10_000_000
_CACHED_TABLES = 4
_EXPORTED_PAIRS = 2**15


@dataclass(frozen=True)
class Listing:
    """`pairs` of the root's rows, by their numbers, and the `columns` that were compared."""

    served: ServedModel
    columns: tuple[str, ...]
    pairs: Pairs

    def page(self, limit: int, cursor: str | None) -> DuplicatePage:
        offset, total = offset_of(cursor), len(self.pairs.a)
        part = slice(offset, offset + limit)
        sides = (self._rows(numbers[part]) for numbers in (self.pairs.a, self.pairs.b))
        items = [
            Duplicate(a=a, b=b, similarity=similarity, differences=self._differences(x, y), a_row=x, b_row=y)
            for (a, x), (b, y), similarity in zip(*sides, self.pairs.similarity[part].tolist(), strict=True)
        ]
        return DuplicatePage(items=items, total=total, next=next_cursor(offset, limit, total), columns=[*self.columns])

    def export(self, file: IO[bytes], form: Format) -> None:
        """Write the similarity and the names of the columns that differ, then each column of both rows."""
        own = file_columns(self.served, form)
        names = ["_similarity", "_differences", *(f"{side}_{name}" for name in own for side in "ab")]

        def lines(part: slice) -> pa.RecordBatch:
            sides = self.pairs.a[part], self.pairs.b[part]
            rows = zip(*map(self._rows, sides), strict=True)
            differing = [", ".join(each.column for each in self._differences(x, y)) for (_, x), (_, y) in rows]
            a, b = (select_numbered(self.served, numbers, ", ".join(own.values())).columns for numbers in sides)
            cells = [column.combine_chunks() for pair in zip(a, b, strict=True) for column in pair]
            return pa.record_batch([self.pairs.similarity[part], pa.array(differing, pa.string()), *cells], names)

        batches = map(lines, blocks(len(self.pairs.a), _EXPORTED_PAIRS))
        write_rows(pa.RecordBatchReader.from_batches(lines(slice(0)).schema, batches), names, file, form)

    def _rows(self, numbers: Indices) -> Iterator[tuple[Key, Row]]:
        root = self.served.root
        keys = ", ".join(column.value_sql("t") for column in root.key_columns)
        found = select_numbered(self.served, numbers, f"{keys}, {row_select(root, 't')}")
        named = map(shown_key, keys_from_arrow(root, found.columns[: len(root.key_columns)]))
        return zip(named, rows_from_arrow(root, found), strict=True)

    def _differences(self, a: Row, b: Row) -> list[Difference]:
        return [Difference(column=name, a=a[name], b=b[name]) for name in self.columns if a[name] != b[name]]


class Duplicates:
    """Holds the pairs of the tables last asked about. They depend on a table and its columns, and on no model."""

    def __init__(self) -> None:
        self._found: Cache[object, tuple[tuple[str, ...], Pairs]] = Cache(_CACHED_TABLES)

    def listing(
        self, served: ServedModel, *, where: Sequence[Condition], least: float, names: Sequence[str] = ()
    ) -> Listing:
        """Return the pairs of at least this similarity in which either row is in the population and passes `where`."""
        root, snapshot = served.root, served.snapshot
        served.source(root)
        columns = tuple(map(root.column, dict.fromkeys(names))) or _own_columns(served)
        _check(served, columns)
        passing = listed_numbers(served, where)
        asked = snapshot.uid, snapshot.version, root.name, tuple(column.name for column in columns), bool(names)
        used, pairs = self._found.get(asked, lambda: _find(served, columns, is_chosen=bool(names)))
        kept = pairs.similarity >= least
        if passing is not None:
            kept &= np.isin(pairs.a, passing) | np.isin(pairs.b, passing)
        return Listing(served, used, Pairs(pairs.a[kept], pairs.b[kept], pairs.similarity[kept]))


def _references(served: ServedModel) -> set[str]:
    """Return the root's columns that name rows of a table."""
    links = served.tables.layout.foreign_keys
    return {name for link in links if link.table == served.root.name for name in link.columns}


def _own_columns(served: ServedModel) -> tuple[Column, ...]:
    """Return those that the model reads; and those that tell rows apart and teach it nothing, such as addresses."""
    plan, root = served.model.plan, served.root
    read = {field.column for field in plan.root.fields} | {plan.as_of} | _references(served)
    return tuple(
        column
        for column in root.columns
        if (column.name in read or column.kind == "key") and column.name not in (*root.primary_key, plan.target)
    )


def _check(served: ServedModel, columns: Sequence[Column]) -> None:
    root = served.root
    if ROW_COLUMN in columns:
        raise InvalidInput(f"No two rows share a {ROW_COLUMN.name!r}. Leave it out of `column`.", code="invalid_value")
    if root.rows > MOST_ROWS or root.rows * len(columns) > MOST_CELLS:
        remedy = "Upload a part of it." if root.rows > MOST_ROWS else "Name fewer columns with `column`."
        raise TooLarge(
            f"Table {root.name!r} has {root.rows:,} rows, with {len(columns):,} columns to compare. Duplicates are "
            f"found among at most {MOST_ROWS:,} rows and {MOST_CELLS:,} values. {remedy}",
            code="too_many_comparisons",
            table=root.name,
        )


def _find(served: ServedModel, columns: Sequence[Column], *, is_chosen: bool) -> tuple[tuple[str, ...], Pairs]:
    number, references = ROW_COLUMN.value_sql("t"), _references(served)
    selected = ", ".join([number, *(column.value_sql("t") for column in columns)])
    query = f"SELECT {selected} FROM {served.source(served.root)} t ORDER BY {number}"
    numbers, *values = fetch_arrow(served.tables.cursor, query).columns
    kept = [each for each in zip(columns, values, strict=True) if is_chosen or not _is_another_key(*each)]
    pairs = find_pairs(parallel_map(lambda each: _compared(*each, each[0].name in references), kept), len(numbers))
    found = Pairs(indices(numbers)[pairs.a], indices(numbers)[pairs.b], pairs.similarity)
    return tuple(column.name for column, _ in kept), found


def _is_another_key(column: Column, values: pa.ChunkedArray) -> bool:
    """Return whether it is an identifier in which copies differ too: one that never recurs, and is no address."""
    if column.kind != "key" or label_of(column.name) == "contact" or "@" in str(pc.max(values).as_py()):
        return False
    return bool(pc.count_distinct(values).as_py() == pc.count(values).as_py())


def _compared(column: Column, values: pa.ChunkedArray, is_reference: bool) -> compared.Column:
    distinct = pc.unique(values).drop_null().sort()
    codes = indices(pc.index_in(values, distinct).fill_null(-1))
    if is_reference or column.kind in ("boolean", "ordinal"):
        return compared.Levels.of(codes)
    spellings = distinct.cast(pa.string()).to_pylist()
    if column.storage == "TIMESTAMP":
        spellings = [each.removesuffix(".000000").removesuffix(" 00:00:00") for each in spellings]
        distinct = distinct.cast(pa.int64())
    if column.kind in ("numeric", "datetime"):
        return compared.Numbers.of(codes, np.nan_to_num(np.asarray(distinct, np.float64)), spellings)
    return Words.of(codes, spellings)
