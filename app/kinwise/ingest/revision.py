"""One change to a dataset: new tables or declarations in, a checked next version out."""

from collections.abc import Mapping
from dataclasses import replace

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, at_row, stored_cells
from kinwise.ingest.columns.kinds import DatasetStats, build_columns
from kinwise.ingest.columns.parser import is_plain, typed_select
from kinwise.ingest.columns.stats import table_stats
from kinwise.ingest.columns.warnings import table_warnings
from kinwise.ingest.declarations import declared_table, with_guesses
from kinwise.ingest.keys.checks import RowChecks, orphan_warning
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
    """One change in the making: `lay_out`, change rows if need be, then `finish`. `incoming` tables are new files."""

    def __init__(self, draft: Draft, declared: DatasetSchema, incoming: Mapping[str, Cells]) -> None:
        self.draft = draft
        self._declared = declared
        self._incoming = incoming
        self._old = {table.name: table for table in draft.layout.tables}
        self.layout = draft.layout
        self.stats = {
            name: table_stats(draft, declared, name, incoming.get(name)) for name in {**self._old, **incoming}
        }
        self._origins = draft.state.origins | {name: cells.origin for name, cells in incoming.items()}
        self._guesses = draft.state.guesses
        draft.begin()

    def guess_keys(self) -> None:
        """Infer the keys of the incoming tables, or with none of all tables. Other changes leave keys alone."""
        stored = {name: stored_cells(table, self.draft.source(table)) for name, table in self._old.items()}
        evidence = KeyEvidence(self.draft.cursor, stored | dict(self._incoming), self.stats, self._declared)
        fresh = list(self._incoming or self._old)
        self._guesses = guess_keys(evidence, self._declared, self._origins, self._guesses, fresh)

    def lay_out(self) -> None:
        """Decide kinds and keys from `stats`, and store the tables accordingly."""
        layout = _build_layout(with_guesses(self._declared, self._guesses), self.stats, self.draft.layout)
        self.layout = Layout(tuple(map(self._store, layout.tables)), layout.foreign_keys)
        for table in layout.tables:
            if self._old.get(table.name) != (stored := self.layout.table(table.name)) and table.primary_key:
                self._checks(stored).filled(table.key_columns)
                self._checks(stored).unique(table.key_columns, "a primary key")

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
            warnings=warnings,
        )

    def _store(self, table: Table) -> Table:
        old = self._old.get(table.name)
        if old is None or table.name in self._incoming:
            cells = self._incoming[table.name]
            stored = self._write(table, cells, list(table.columns))
            stored = replace(stored, last_row=stored.rows)
        else:
            changed = [
                new for new, was in zip(table.columns, old.columns, strict=True) if _reading(new) != _reading(was)
            ]
            if not changed:
                return replace(table, physical=old.physical, rows=old.rows, last_row=old.last_row)
            cells = stored_cells(old, self.draft.source(old))
            stored = replace(self._write(table, cells, changed), last_row=old.last_row)
        if old:
            self.draft.cursor.execute(f"DROP TABLE {self.draft.source(old)}")
        return stored

    def _write(self, table: Table, cells: Cells, to_read: list[Column]) -> Table:
        """Store a table anew. The columns that are not `to_read` are copied from a stored `cells.source`."""
        table = replace(table, physical=fresh_name("t"))
        read = {column.slot for column in to_read}
        copied = {part: f"s.{part}" for column in table.columns if column.slot not in read for part in column.physical}
        plain = [name for name, stats in self.stats[table.name].items() if stats.plain and table.name in self._incoming]
        select = typed_select(cells, to_read, dict.fromkeys(ROW_COLUMN.physical, cells.number) | copied, plain)
        (rows,) = first_row(self.draft.cursor, f"CREATE TABLE {self.draft.source(table)} AS {select}")
        self._checks(table).readable([column for column in to_read if not is_plain(column, plain)])
        return replace(table, rows=rows)

    def _checks(self, table: Table) -> RowChecks:
        locate = self._incoming[table.name].locate if table.name in self._incoming else at_row
        return RowChecks(self.draft.cursor, table.name, self.draft.source(table), locate)


def revise(draft: Draft, declared: DatasetSchema, incoming: Mapping[str, Cells]) -> State:
    """Apply these declarations, and create or replace the `incoming` tables. The caller commits."""
    revision = Revision(draft, declared, incoming)
    revision.guess_keys()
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
