"""Bringing a dataset's tables level with a source's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kinwise.errors import Conflict, InvalidInput, suggest
from kinwise.ingest.cells import Cells
from kinwise.ingest.declarations import declared_table, key_parts
from kinwise.ingest.matching import Matching
from kinwise.ingest.read.tables import Contents, with_decimal_marks, with_known_columns
from kinwise.ingest.read.uploads import Upload
from kinwise.ingest.replacement import change_tables
from kinwise.ingest.schema.changes import is_same_schema
from kinwise.services.datasets.schema_text import Ddl
from kinwise.tables.layout import Table
from kinwise.tables.snapshots import Draft, Snapshot
from kinwise.tables.state import State
from kinwise_schemas.datasets import Dataset, DatasetSchema, Synced, TableSynced


@dataclass(frozen=True)
class Source:
    """The files of a source, the `schema` that is to hold, and the source's `own_schema`, which that is laid over.

    `tables` chooses some. The file of a table that is among the `removed` holds only the rows to add: it is a
    difference from the version that `base` names.
    """

    files: Sequence[Upload]
    schema: DatasetSchema | Ddl | None = None
    own_schema: DatasetSchema | Ddl | None = None
    tables: Sequence[str] = ()
    removed: Mapping[str, Upload] = field(default_factory=dict)
    base: str | None = None

    def check(self) -> None:
        """Refuse one that no dataset can be brought level with."""
        if not self.files:
            detail = "A sync needs the source's tables. Send a multipart form: -F files=@orders.csv."
            raise InvalidInput(detail, code="missing_field", field="files")
        if self.removed and not self.base:
            detail = "A difference needs the `base` of the digests that it was worked out from."
            raise InvalidInput(detail, code="missing_field", field="base")


def base_of(snapshot: Snapshot) -> str:
    """A version's number would not do: a dataset that is deleted and made again counts from 1."""
    return f"{snapshot.uid}.{snapshot.version}"


def check_base(name: str, snapshot: Snapshot | None, base: str | None) -> None:
    if base is not None and base != (snapshot and base_of(snapshot)):
        raise Conflict(
            f"Dataset {name!r} has changed since its digests were read. Nothing was changed. Sync again.",
            code="stale_difference",
            dataset=name,
        )


def chosen(found: Contents, tables: Sequence[str]) -> Contents:
    for name in tables:
        if name not in found.tables:
            detail = f"The source has no table {name!r}. {suggest(name, found.tables)}"
            raise InvalidInput(detail, code="unknown_table", table=name)
    return replace(found, tables={name: found.tables[name] for name in tables or found.tables})


def created(dataset: Dataset, *, dry_run: bool) -> Synced:
    return Synced(
        dataset=dataset.name,
        version=0 if dry_run else dataset.version,
        changed=True,
        created=True,
        dry_run=dry_run,
        tables={name: _added(table.rows or 0) for name, table in dataset.tables.items()},
        warnings=dataset.warnings,
    )


def level_tables(
    draft: Draft, base: State, staged: Mapping[str, Cells], source: Source, *, force: bool, steady: bool
) -> tuple[State, dict[str, TableSynced]]:
    """Store the `staged` tables where they differ. Returns the state to commit, and what became of each table."""
    stored = {table.name: table for table in draft.layout.tables}
    staged = _with_stored_names(base, staged)
    for name in source.removed.keys() - (stored.keys() & staged.keys()):
        detail = f"There are `removed` rows for {name!r}, which must be a stored table that has a file in the request."
        raise InvalidInput(detail, code="invalid_difference", table=name)
    gone = [] if source.tables else [name for name in stored if name not in staged]
    if gone and not force:
        remedy = "If it comes from elsewhere, name the tables to sync. To delete it from the dataset"
        raise _suspect(draft, stored[gone[0]], "is not in the source", remedy, "table_gone")
    removed = {name: upload.file for name, upload in source.removed.items()}
    matchings = {
        name: Matching(draft, stored[name], staged[name], removed.get(name)) for name in staged if name in stored
    }
    for name, matching in matchings.items():
        if stored[name].rows and not (matching.rows or force):
            raise _suspect(draft, stored[name], "is empty in the source", "To delete its rows", "table_emptied")
    incoming = {name: cells for name, cells in staged.items() if name not in stored}
    incoming |= {name: matching.whole() for name, matching in matchings.items() if not matching.is_same}
    state = draft.state
    if incoming or gone or not is_same_schema(state, base):
        state = change_tables(draft, base, incoming, gone, force=force, steady=steady)
    tables, synced = [], {}
    for table in state.layout.tables:
        if table.name in matchings:
            old, matching = stored[table.name], matchings[table.name]
            synced[table.name] = _compared(old, table, matching)
            # No number is given out twice, though the last rows be deleted.
            tables.append(table if table.physical == old.physical else replace(table, last_row=matching.last_row))
        else:
            synced |= {table.name: _added(table.rows)} if table.name in staged else {}
            tables.append(table)
    synced |= {name: TableSynced(status="dropped", deleted=stored[name].rows) for name in gone}
    return state.model_copy(update={"layout": replace(state.layout, tables=tuple(tables))}), synced


def _with_stored_names(base: State, staged: Mapping[str, Cells]) -> dict[str, Cells]:
    """A column whose name only changes its letter case stays the same column, so what is declared of it still holds.

    It takes the new spelling only if a schema, or another table's key, names it so.
    """
    keys = key_parts(base.declared)
    for link in (link for cells in staged.values() for link in cells.origin.foreign_keys):
        keys.update((link.references, column) for column in link.referenced_columns or ())
    renamed = {}
    for name, cells in staged.items():
        said = declared_table(base.declared, name)
        named = {*said.columns, said.time_column, said.end_column, *(part for table, part in keys if table == name)}
        known = {*base.stats.get(name, ()), *(column for column in cells.text if column in named)}
        renamed[name] = with_decimal_marks(with_known_columns(cells, known), said)
    return renamed


def _added(rows: int) -> TableSynced:
    return TableSynced(status="added", inserted=rows, rows=rows, sent=rows)


def _compared(old: Table, new: Table, matching: Matching) -> TableSynced:
    if new == old:
        return TableSynced(status="unchanged", unchanged=old.rows, rows=old.rows, sent=matching.sent)
    before, after = ([column.name for column in table.columns] for table in (old, new))
    return TableSynced(
        status="changed",
        **vars(matching.counts(new)),
        rows=new.rows,
        sent=matching.sent,
        added_columns=[name for name in after if name not in before],
        dropped_columns=[name for name in before if name not in after],
    )


def _suspect(draft: Draft, table: Table, fault: str, remedy: str, code: str) -> Conflict:
    return Conflict(
        f"Table {table.name!r} {fault}, but has {table.rows:,} rows in dataset {draft.name!r}. Nothing was changed. "
        f"Check that the source is complete. {remedy}, add ?force=true.",
        code=code,
        dataset=draft.name,
        table=table.name,
        forcible=True,
    )
