"""One change to a dataset: new tables or declarations in, a checked next version out."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, at_row, stored_cells
from kinwise.ingest.columns.kinds import DatasetStats, build_columns, inferred_kind
from kinwise.ingest.columns.parser import is_plain, known_value_sql, typed_select
from kinwise.ingest.columns.stats import dataset_stats
from kinwise.ingest.columns.warnings import table_warnings
from kinwise.ingest.declarations import declared_table, with_guesses
from kinwise.ingest.keys.checks import RowChecks, orphan_warning, row_values
from kinwise.ingest.keys.evidence import KeyEvidence
from kinwise.ingest.keys.inference import guess_keys
from kinwise.ingest.keys.links import resolve_links
from kinwise.ingest.read.uploads import check_column_name
from kinwise.ingest.schema.time_columns import with_times
from kinwise.storage.sql import first_row, fresh_name
from kinwise.tables.layout import ROW_COLUMN, ROW_KEY, Column, Layout, Table, unknown_column
from kinwise.tables.snapshots import Draft
from kinwise.tables.state import State
from kinwise_schemas.datasets import DatasetSchema, TableSchema


class Revision:
    """One change in the making: `lay_out`, change rows if need be, then `finish`.

    `base` is the draft's state with the declarations that are to hold. `incoming` tables are new files.
    """

    def __init__(self, draft: Draft, base: State, incoming: Mapping[str, Cells]) -> None:
        self.draft = draft
        self._declared = base.declared
        self._link_edits = base.link_edits
        self._source_schema = base.source_schema
        self._incoming = incoming
        self._old = {table.name: table for table in base.layout.tables}
        self.layout = base.layout
        self.stats = dataset_stats(draft, base.declared, {**self._old, **incoming}, incoming)
        self._origins = base.origins | {name: cells.origin for name, cells in incoming.items()}
        self._guesses = base.guesses
        draft.begin()

    def keep_kinds(self) -> None:
        """Let the incoming tables' columns keep their inferred kinds, as far as the new cells can be read so."""
        for table in self._incoming.keys() & self._old.keys():
            for name, was in self.draft.state.stats[table].items():
                now, kind = self.stats[table].get(name), inferred_kind(was)
                if now and (was.filled or not now.filled) and inferred_kind(now) != kind:
                    kept = now.model_copy(update={"kind": kind, "reason": was.reason})
                    self.stats[table][name] = kept if inferred_kind(kept) == kind else now

    def guess_keys(self, fresh: Collection[str]) -> None:
        """Infer the keys of the `fresh` tables. Changes to rows leave keys alone."""
        stored = {name: stored_cells(table, self.draft.source(table)) for name, table in self._old.items()}
        evidence = KeyEvidence(self.draft.cursor, stored | dict(self._incoming), self.stats, self._declared)
        new = self._incoming.keys() - self._old.keys()
        self._guesses = guess_keys(evidence, self._declared, self._link_edits, self._origins, self._guesses, fresh, new)

    def lay_out(self) -> None:
        """Decide kinds and keys from `stats`, and store the tables accordingly."""
        layout = _build_layout(with_guesses(self._declared, self._guesses), self.stats, self.draft.layout)
        tables = [self._store(table) for table in layout.tables]
        self.layout = Layout(tuple(self._settled(self._keyed(table)) for table in tables), layout.foreign_keys)

    def resize(self, table: Table, *, added: int = 0, removed: int = 0) -> None:
        resized = replace(table, rows=table.rows + added - removed, last_row=table.last_row + added)
        tables = tuple(resized if other.name == table.name else other for other in self.layout.tables)
        self.layout = Layout(tables, self.layout.foreign_keys)

    def finish(self) -> State:
        """Check the foreign keys, and give the state to commit."""
        for link in self.layout.foreign_keys:
            parent = self.layout.table(link.references)
            if set(link.referenced_columns) != set(parent.primary_key):
                referenced = [parent.column(name) for name in link.referenced_columns]
                self._checks(parent).unique(referenced, f"what table {link.table!r} refers to")
        orphans = (orphan_warning(self.draft, self.layout, link) for link in self.layout.foreign_keys)
        warnings = [warning for warning in orphans if warning]
        warnings += [
            warning
            for table in self.layout.tables
            for warning in table_warnings(self.draft, table, self._declared, self.stats[table.name])
        ]
        warnings += [warning for about in self._guesses.warnings.values() for warning in about]
        warnings += [warning for origin in self._origins.values() for warning in origin.warnings]
        return State(
            declared=self._declared,
            layout=self.layout,
            stats=self.stats,
            origins=self._origins,
            guesses=self._guesses,
            link_edits=self._link_edits,
            source_schema=self._source_schema,
            warnings=warnings,
        )

    def _store(self, table: Table) -> Table:
        old = self._old.get(table.name)
        if old is None or table.name in self._incoming:
            stored = self._write(table, self._incoming[table.name], list(table.columns))
            return replace(stored, last_row=stored.rows)
        changed = [new for new, was in zip(table.columns, old.columns, strict=True) if _reading(new) != _reading(was)]
        if not changed:
            return replace(table, physical=old.physical, rows=old.rows, last_row=old.last_row)
        return replace(self._write(table, stored_cells(old, self.draft.source(old)), changed), last_row=old.last_row)

    def _keyed(self, table: Table) -> Table:
        """Check the primary key. A file's repeats of a row are dropped; stored rows never are."""
        if not table.primary_key or table == self._old.get(table.name):
            return table
        checks, alike = self._checks(table), row_values(table.columns) if table.name in self._incoming else []
        if checks.are_integer_keys(table.key_columns):
            return table
        checks.filled(table.key_columns)
        return replace(table, rows=table.rows - checks.unique(table.key_columns, "a primary key", alike))

    def _settled(self, table: Table) -> Table:
        """Of a table that was stored anew, keep one copy: the old one, if it is the same."""
        old = self._old.get(table.name)
        if old is None or old.physical == table.physical:
            return table
        is_same = replace(table, physical=old.physical, last_row=old.last_row) == old and self._hold_the_same(
            old, table
        )
        self.draft.cursor.execute(f"DROP TABLE {self.draft.source(table if is_same else old)}")
        return old if is_same else table

    def _hold_the_same(self, old: Table, new: Table) -> bool:
        parts = [part for column in old.shown_columns for part in column.physical]
        a, b = (f"(FROM {self.draft.source(each)} t ORDER BY {ROW_COLUMN.value_sql('t')})" for each in (old, new))
        differs = " OR ".join(f"a.{part} IS DISTINCT FROM b.{part}" for part in parts)
        return not first_row(self.draft.cursor, f"SELECT 1 FROM {a} a POSITIONAL JOIN {b} b WHERE {differs} LIMIT 1")

    def _write(self, table: Table, cells: Cells, to_read: list[Column]) -> Table:
        """Store a table anew. The columns that are not `to_read` are copied from a stored `cells.source`."""
        table = replace(table, physical=fresh_name("t"))
        read = {column.slot for column in to_read}
        copied = {part: f"s.{part}" for column in table.columns if column.slot not in read for part in column.physical}
        plain = [name for name, stats in self.stats[table.name].items() if stats.plain and table.name in self._incoming]
        select = typed_select(cells, to_read, dict.fromkeys(ROW_COLUMN.physical, cells.number) | copied, plain)
        (rows,) = first_row(self.draft.cursor, f"CREATE TABLE {self.draft.source(table)} AS {select}")
        self._checks(table).readable(
            [each for each in to_read if not (is_plain(each, plain) or known_value_sql(cells, each))]
        )
        return replace(table, rows=rows)

    def _checks(self, table: Table) -> RowChecks:
        locate = self._incoming[table.name].locate if table.name in self._incoming else at_row
        return RowChecks(self.draft.cursor, table.name, self.draft.source(table), locate)


def revise(
    draft: Draft,
    base: State,
    incoming: Mapping[str, Cells],
    fresh: Collection[str] | None = None,
    *,
    keep_kinds: bool = False,
) -> State:
    """Apply the declarations of `base`, and create or replace the `incoming` tables. The caller commits.

    Keys are looked for in the `fresh` tables: by default the incoming ones, or with none all.
    """
    revision = Revision(draft, base, incoming)
    if keep_kinds:
        revision.keep_kinds()
    revision.guess_keys(list(incoming or base.stats) if fresh is None else fresh)
    revision.lay_out()
    return revision.finish()


def _reading(column: Column) -> object:
    """All that decides what a column's cells are stored as, and whether they can be."""
    return column.storage, column.spelling, column.levels


def _build_layout(declared: DatasetSchema, all_stats: DatasetStats, previous: Layout) -> Layout:
    """Lay out the tables in `all_stats`. Where they are stored, and their sizes, are left to be filled in."""
    for name, columns in all_stats.items():
        _check_names(name, declared_table(declared, name), list(columns))
    links = resolve_links(declared, all_stats, previous.foreign_keys)
    built = build_columns(declared, all_stats, links)
    tables = []
    for name, columns in all_stats.items():
        said = declared_table(declared, name)
        own = tuple(built[name, column] for column in columns)
        tables.append(Table(name, "", own, tuple(said.primary_key or ()), None, 0))
    return with_times(Layout(tuple(tables), links), declared)


def _check_names(table: str, said: TableSchema, columns: list[str]) -> None:
    if not columns:
        raise InvalidInput(
            f"Table {table!r} has no columns yet. Send a file, or rows that hold some.", code="no_columns", table=table
        )
    for name in columns:
        check_column_name(table, name)
    if ROW_KEY in columns:
        raise InvalidInput(
            f"Table {table!r} has a column {ROW_KEY!r}, a name that is kept for row numbers. Rename or remove it.",
            code="reserved_name",
            table=table,
            column=ROW_KEY,
        )
    for name in (*(said.primary_key or ()), *filter(None, [said.time_column, said.end_column]), *said.columns):
        if name not in columns:
            raise unknown_column(table, name, columns)
