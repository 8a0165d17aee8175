"""What the values of columns say about keys. It is read from text cells, before any table is typed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import pyarrow as pa

from kinwise.ingest.cells import FIRST_ROWS, Cells
from kinwise.ingest.columns.kinds import Address, DatasetStats, declared_kind, shared_storage
from kinwise.ingest.columns.names import words
from kinwise.ingest.columns.parser import USUAL_MISSING, time_sql
from kinwise.ingest.declarations import declared_column, declared_table
from kinwise.ingest.keys import names
from kinwise.ingest.keys.checks import all_differ, near_miss
from kinwise.storage.sql import Cursor, first_row, limit_sql, literals, registered
from kinwise.tables.layout import Spelling, Storage
from kinwise_schemas.datasets import DatasetSchema

# A sample that rules out most keys without a pass over the table.
_HEAD_ROWS = 200
# The values of tables up to this long are compared in memory: a query for each pair of columns would take longer.
_SHORT_ROWS = FIRST_ROWS
# Bounds the columns of such tables that are held.
_MOST_TALLIES = 512
# Fewer rows than this may differ by chance.
ENOUGH_ROWS = 20
# The share of a child's values that its parent must hold where the name plainly points at it.
NAMED_SHARE = 0.5
# The same where the name only hints, or says nothing.
HINTED_SHARE = 0.9
# Ids that fill less than this of their range are unlikely to be hit by other numbers.
SPARSE = 0.1
# Fewer matching values may be chance.
_FEWEST_VALUES = 3
# The most probability that all of a child's values hit sparse ids by chance.
_LOG_CHANCE = math.log(1e-9)
_GAPS = frozenset(USUAL_MISSING)


@dataclass(frozen=True)
class Overlap:
    """How many of a child's rows have a value, how many values those are, and how many of each a parent has."""

    rows: int
    values: int
    found_rows: int
    found_values: int

    @property
    def share(self) -> float:
        """The better of the shares of rows and of values found: one stand-in may be common, and orphans rare."""
        return max(self.found_rows / self.rows, self.found_values / self.values) if self.rows else 1.0

    @property
    def words(self) -> str:
        if self.found_values == self.values:
            return f"all its {self.values} values are" if self.values > 1 else "its one value is"
        return f"{self.found_values} of its {self.values} values are"


@dataclass(frozen=True)
class _Tally:
    """The keys that some columns hold: the `rows` of each, and in how many `spellings`. `gaps` stand for no value."""

    rows: Counter[tuple]
    spellings: Counter[tuple]
    gaps: set[tuple]
    keys: set[tuple]

    def within(self, parent: "_Tally") -> Overlap:
        found = self.keys & parent.keys
        left_out = self.gaps - found
        counts = self.rows, self.spellings
        return Overlap(
            *(each.total() - sum(map(each.__getitem__, left_out)) for each in counts),
            *(sum(map(each.__getitem__, found)) for each in counts),
        )


class KeyEvidence:
    def __init__(
        self, cursor: Cursor, cells: Mapping[str, Cells], all_stats: DatasetStats, declared: DatasetSchema
    ) -> None:
        self._cursor, self._cells, self._declared = cursor, cells, declared
        self.stats = all_stats
        self._storage = partial(shared_storage, all_stats)
        self._kind = cache(partial(declared_kind, declared))
        self._tally = lru_cache(_MOST_TALLIES)(self._count)
        self.can_be_key = cache(self._can_be_key)
        self.is_unique = cache(self._is_unique)
        self.sample = cache(self._sample)
        self.rows = cache(self._rows)
        self.flaw = cache(self._flaw)
        self.span = cache(self._span)
        self.head = cache(self._head)
        self.overlap = cache(self._overlap)
        self.words = cache(lambda table: names.column_words(all_stats[table]))

    def spellings(self, table: str, column: str) -> set[str]:
        """A column's name with no separators, unless any two tables might have such a column."""
        return {"".join(self.words(table)[column]), "".join(words(column))} - names.GENERIC - {""}

    @cached_property
    def spelt_as(self) -> Mapping[str, list[Address]]:
        """The columns that have each of the `spellings`."""
        found = defaultdict(list)
        for table, columns in self.stats.items():
            for column in columns:
                for spelling in self.spellings(table, column):
                    found[spelling].append((table, column))
        return found

    def declared_key(self, table: str) -> list[str] | None:
        """The primary key that the schema gives a table, or else the file that brings it."""
        said = declared_table(self._declared, table).primary_key
        return said if said is not None else self._cells[table].origin.primary_key or None

    def may_be_key(self, table: str, column: str) -> bool:
        """Whether a column's declared kind, if any, allows it to be a key."""
        return self._kind(table, column) in (None, "key", "nominal", "datetime")

    def may_join(self, child: Address, parent: Address) -> bool:
        """Whether two columns can be stored alike: one that is declared a datetime needs times on the other side."""
        kinds = self._kind(*child), self._kind(*parent)
        return "datetime" not in kinds or (
            "nominal" not in kinds and all("time" in self.stats[table][name].forms for table, name in (child, parent))
        )

    def _can_be_key(self, table: str, column: str) -> bool:
        """Whether a column's kind and values allow it to be a key. Fractions and truth values name no row."""
        if not self.may_be_key(table, column):
            return False
        stats = self.stats[table][column]
        if not stats.filled or self.is_integer(table, column):
            return True
        if "number" in stats.forms:
            value = f"TRY_CAST({self._cells[table].text[column]} AS DOUBLE)"
            return not self._first(table, "1", f"WHERE {value} != trunc({value}) LIMIT 1")
        return "boolean" not in stats.forms

    def is_integer(self, table: str, column: str) -> bool:
        return "integer" in self.stats[table][column].forms

    def is_text(self, table: str, column: str) -> bool:
        return not self.stats[table][column].forms

    def is_time(self, table: str, column: str) -> bool:
        return self.stats[table][column].filled and self._storage((table, column)) == "TIMESTAMP"

    def _is_unique(self, table: str, *columns: str) -> bool:
        """Whether the columns can be a key, and every row has values of its own. The first rows rule out most."""
        first = list(zip(*(self.head(table)[column] for column in columns), strict=True))
        return (
            len({row for row in first if None not in row}) == len(first)
            and all(self.can_be_key(table, column) for column in columns)
            and not self.flaw(table, columns)
        )

    def density(self, table: str, column: str) -> float:
        """How much of its range a column of unique integers fills."""
        low, high = self.span(table, column)
        return self.rows(table) / (high - low + 1)

    def days(self, table: str, column: str) -> int:
        """How many days lie between the first and the last of a column of times."""
        value = self._value(table, column, "TIMESTAMP")
        return int(self._first(table, f"date_diff('day', min({value}), max({value}))")[0] or 0)

    def is_beyond_chance(self, child: Address, parent: Address) -> bool:
        """Whether values alone show that one column refers to another: codes, or ids too sparse to be hit by luck."""
        overlap = self.overlap(child[0], child[1:], parent[0], parent[1:])
        if overlap.found_values < _FEWEST_VALUES or overlap.share < HINTED_SHARE:
            return False
        if not self.is_integer(*child):
            # Single letters are grades and sizes everywhere, and two lists of names may be the same people twice.
            repeats = overlap.values < overlap.rows or names.is_like_reference(self.words(child[0])[child[1]])
            return repeats and max(map(len, self.sample(*child)), default=0) > 1
        # Ids with gaps may still start with a stretch that holds every small number.
        low, high = self.span(*child)
        density = self._count_between(parent, low, high) / (high - low + 1)
        return 0 < density < SPARSE and overlap.found_values * math.log(density) < _LOG_CHANCE

    def _count_between(self, address: Address, low: int, high: int) -> int:
        table, column = address
        if self._is_short(table):
            tally = self._tally(table, (column,), ("BIGINT",))
            return sum(tally.rows[key] for key in tally.keys if low <= int(key[0]) <= high)
        within = f"WHERE {self._value(table, column, 'BIGINT')} BETWEEN {low} AND {high}"
        return int(self._first(table, "count(*)", within)[0])

    def _is_short(self, table: str) -> bool:
        return self.rows(table) <= _SHORT_ROWS

    def _count(self, table: str, columns: tuple[str, ...], stored: tuple[Storage, ...]) -> _Tally:
        cells, width = self._cells[table], len(columns)
        if stored == ("BIGINT",) and self._typed(table, columns[0], "BIGINT"):
            found: list[tuple] = [(cell, cell) for cell in cells.first(columns[0], _SHORT_ROWS) or ()]
        else:
            values = [f"({self._value(table, *each)})::VARCHAR" for each in zip(columns, stored, strict=True)]
            select = ", ".join([*values, *(cells.text[column] for column in columns)])
            found = self._cursor.execute(f"SELECT {select} FROM {cells.source} s").fetchall()
        rows, spellings = (Counter(row[:width] for row in each) for each in (found, set(found)))
        gaps = {key for key in rows if not _GAPS.isdisjoint((part or "").lower() for part in key)}
        return _Tally(rows, spellings, gaps, {key for key in rows if None not in key})

    def _rows(self, table: str) -> int:
        return self._cells[table].count(self._cursor)

    def _flaw(self, table: str, columns: tuple[str, ...], gaps: bool = False) -> str | None:
        """Why these columns cannot name the table's rows, if they cannot. With `gaps`, some rows may go unnamed."""
        cells, stored = self._cells[table], tuple(self._storage((table, column)) for column in columns)
        if self._is_short(table) and len(self._tally(table, columns, stored).keys) == self.rows(table):
            return None
        values = [self._value(table, *each) for each in zip(columns, stored, strict=True)]
        present = " AND ".join(f"{value} IS NOT NULL" for value in values)
        key = values[0] if len(values) == 1 else f"CASE WHEN {present} THEN ({', '.join(values)}) END"
        if (
            len(columns) == 1
            and self.is_integer(table, *columns)
            and all_differ(self._cursor, key, f"{cells.source} s")
        ):
            return None
        rows, filled, distinct = self._first(table, f"count(*), count({key}), count(DISTINCT {key})")
        if filled < rows and not gaps:
            (number,) = self._first(table, f"min({cells.number})", f"WHERE {key} IS NULL")
            return f"{cells.locate(number)} has no value"
        if distinct == filled:
            return None
        numbers, value = self._first(
            table,
            f"min({cells.number}, 2) AS n, ({key})::VARCHAR AS k",
            f"WHERE {present} GROUP BY k HAVING count(*) > 1 ORDER BY n[2] LIMIT 1",
        )
        return f"{' and '.join(str(cells.locate(number)) for number in numbers)} both hold {value[:80]!r}"

    def _span(self, table: str, column: str) -> tuple[int, int]:
        """The least and greatest of a column of integers."""
        if self._is_short(table):
            numbers = [int(key) for (key,) in self._tally(table, (column,), ("BIGINT",)).keys]
            return min(numbers, default=0), max(numbers, default=0)
        value = self._value(table, column, "BIGINT")
        low, high = self._first(table, f"min({value}), max({value})")
        return low or 0, high or 0

    def _overlap(self, child: str, columns: tuple[str, ...], parent: str, key: tuple[str, ...]) -> Overlap:
        pairs = list(zip(columns, key, strict=True))
        stored = tuple(self._storage((child, own), (parent, other)) for own, other in pairs)
        if self._is_short(child) and self._is_short(parent):
            return self._tally(child, columns, stored).within(self._tally(parent, key, stored))
        # Grouping the bare cells first leaves few to convert.
        typed = [self._typed(child, *each) for each in zip(columns, stored, strict=True)]
        bare = ", ".join(f"{typed[n] or self._cells[child].text[own]} AS c{n}" for n, own in enumerate(columns))
        own = ", ".join(
            f"{f'c{n}' if typed[n] else self._read(f'c{n}', child, name, stored[n])} AS k{n}"
            for n, name in enumerate(columns)
        )
        other = ", ".join(f"{self._value(parent, name, stored[n])} AS k{n}" for n, name in enumerate(key))
        parts = [f"k{n}" for n in range(len(key))]
        # A usual spelling of no value counts only where the parent has it.
        valued = " AND ".join(
            f"lower(coalesce({name}::VARCHAR, '')) NOT IN ({literals(USUAL_MISSING)})" for name in parts
        )
        counts = first_row(
            self._cursor,
            f"SELECT sum(n), count(*), sum(n) FILTER (found), count(found) FROM (SELECT {own}, n FROM "
            f"(SELECT {bare}, count(*) AS n FROM {self._cells[child].source} s GROUP BY ALL)) LEFT JOIN "
            f"(SELECT DISTINCT {other}, true AS found FROM {self._cells[parent].source} s) USING ({', '.join(parts)}) "
            f"WHERE found OR ({valued})",
        )
        return Overlap(*(int(count or 0) for count in counts))

    def near_miss(self, child: Address, parent: Address) -> str | None:
        """A sentence on a value that the parent holds in another spelling, if there is one."""
        values = (
            f"SELECT {self._value(table, column, 'VARCHAR')} FROM {self._cells[table].source} s"
            for table, column in (child, parent)
        )
        return near_miss(self._cursor, next(values), next(values))

    def _head(self, table: str) -> dict[str, list[str | None]]:
        """Each column's values in the first rows."""
        if not (columns := self.stats[table]):
            return {}
        values = ", ".join(f"({self._value(table, name, self._storage((table, name)))})::VARCHAR" for name in columns)
        query = f"SELECT {values} FROM {self._cells[table].source} s {limit_sql(_HEAD_ROWS, self.rows(table))}"
        head = self._cursor.execute(query).fetchall()
        return {column: [row[n] for row in head] for n, column in enumerate(columns)}

    def _sample(self, table: str, column: str) -> set[str]:
        """A column's distinct values in the first rows."""
        return {value for value in self.head(table)[column] if value is not None}

    def mostly_within(self, children: Sequence[Address], table: str, column: str) -> list[Address]:
        """The `children` most of whose first values this column holds, all in one query."""
        samples = {child: sample for child in children if (sample := self.sample(*child))}
        if not samples:
            return []
        found = self._held(table, column, samples.values())
        return [address for address, sample in samples.items() if 2 * len(sample & found) > len(sample)]

    def _held(self, table: str, column: str, samples: Iterable[set[str]]) -> set[str]:
        """A column's values: at least those that are in some sample."""
        storage = self._storage((table, column))
        if self._is_short(table):
            return {value for (value,) in self._tally(table, (column,), (storage,)).keys}
        wanted = pa.table({"value": pa.array(set().union(*samples), pa.string())})
        value = self._value(table, column, storage)
        with registered(self._cursor, wanted) as name:
            query = f"FROM {name} WHERE value IN (SELECT ({value})::VARCHAR FROM {self._cells[table].source} s)"
            return {value for (value,) in self._cursor.execute(query).fetchall()}

    def _value(self, table: str, column: str, storage: Storage) -> str:
        return self._typed(table, column, storage) or self._read(
            self._cells[table].text[column], table, column, storage
        )

    def _typed(self, table: str, column: str, storage: Storage) -> str | None:
        """SQL for the values, if the reader has them and no declaration reads the cells in another way."""
        is_usual = self.stats[table][column].spelling == Spelling() and not self._missing(table, column)
        return self._cells[table].typed(column, storage) if is_usual else None

    def _missing(self, table: str, column: str) -> Sequence[str]:
        return declared_column(self._declared, table, column).missing or self.stats[table][column].gaps

    def _read(self, text: str, table: str, column: str, storage: Storage) -> str:
        if missing := self._missing(table, column):
            text = f"(CASE WHEN {text} NOT IN ({literals(missing)}) THEN {text} END)"
        if storage == "TIMESTAMP":
            spelling = self.stats[table][column].spelling
            return time_sql(text, spelling, self._cells[table].iso_first)
        return f"TRY_CAST({text} AS BIGINT)" if storage == "BIGINT" else f"nullif(trim({text}), '')"

    def _first(self, table: str, select: str, rest: str = "") -> tuple:
        return first_row(self._cursor, f"SELECT {select} FROM {self._cells[table].source} s {rest}")
