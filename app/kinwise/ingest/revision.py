"""One change to a dataset: new tables or declarations in, a checked next version out."""

from collections.abc import Mapping
from dataclasses import replace

from kinwise.ingest.cells import Cells, numbered_row, stored_cells
from kinwise.ingest.columns.parser import is_plain, typed_select
from kinwise.ingest.columns.stats import table_profiles
from kinwise.ingest.columns.warnings import doubts
from kinwise.ingest.declarations import with_guesses
from kinwise.ingest.keys.checks import RowChecks, orphan_warning
from kinwise.ingest.keys.inference import Evidence, guess_keys
from kinwise.ingest.schema.layouts import settle_layout
from kinwise.storage.sql import first_row, fresh_name
from kinwise.tables.layout import ROW_COLUMN, Column, Layout, Table
from kinwise.tables.snapshots import Draft
from kinwise.tables.state import State
from kinwise_schemas.datasets import DatasetSchema


class Revision:
    """Make it, `lay_out`, change rows if need be, then `finish`. `incoming` tables are created or replaced."""

    def __init__(self, draft: Draft, declared: DatasetSchema, incoming: Mapping[str, Cells]) -> None:
        self.draft = draft
        self._declared = declared
        self._incoming = incoming
        self._old = {table.name: table for table in draft.layout.tables}
        self.layout = draft.layout
        self.profiles = {
            name: table_profiles(draft, declared, name, incoming.get(name)) for name in {**self._old, **incoming}
        }
        self._origins = draft.state.origins | {name: cells.origin for name, cells in incoming.items()}
        self._guesses = draft.state.guesses
        draft.begin()

    def guess_keys(self) -> None:
        """Of the incoming tables, or with none of all the tables. Other changes leave the keys as they are."""
        stored = {name: stored_cells(table, self.draft.source(table)) for name, table in self._old.items()}
        evidence = Evidence(self.draft.cursor, stored | dict(self._incoming), self.profiles, self._declared)
        fresh = list(self._incoming or self._old)
        self._guesses = guess_keys(evidence, self._declared, self._origins, self._guesses, fresh)

    def lay_out(self) -> None:
        """Settle kinds and keys from `profiles`, and store the tables accordingly."""
        layout = settle_layout(with_guesses(self._declared, self._guesses), self.profiles, self.draft.layout)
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
            doubt
            for table in self.layout.tables
            for doubt in doubts(self.draft, table, self._declared, self.profiles[table.name])
        ]
        warnings += [doubt for about in self._guesses.doubts.values() for doubt in about]
        warnings += [warning for origin in self._origins.values() for warning in origin.warnings]
        return State(
            declared=self._declared,
            layout=self.layout,
            profiles=self.profiles,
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
        plain = [
            name
            for name, profile in self.profiles[table.name].items()
            if profile.plain and table.name in self._incoming
        ]
        select = typed_select(cells, to_read, dict.fromkeys(ROW_COLUMN.physical, cells.number) | copied, plain)
        (rows,) = first_row(self.draft.cursor, f"CREATE TABLE {self.draft.source(table)} AS {select}")
        self._checks(table).readable([column for column in to_read if not is_plain(column, plain)])
        return replace(table, rows=rows)

    def _checks(self, table: Table) -> RowChecks:
        place = self._incoming[table.name].place if table.name in self._incoming else numbered_row
        return RowChecks(self.draft.cursor, table.name, self.draft.source(table), place)


def revise(draft: Draft, declared: DatasetSchema, incoming: Mapping[str, Cells]) -> State:
    """Apply these declarations, and create or replace the `incoming` tables. The caller commits."""
    revision = Revision(draft, declared, incoming)
    revision.guess_keys()
    revision.lay_out()
    return revision.finish()


def _reading(column: Column) -> object:
    """All that decides what a column's cells are stored as, and whether they can be."""
    return column.storage, column.spelling, column.levels
