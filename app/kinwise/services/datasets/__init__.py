"""What requests about datasets do. Each change is one transaction, so a refused request changes nothing."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial, wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy.orm import Session

from kinwise.errors import Conflict, InvalidInput, NotFound, suggest
from kinwise.examples.conditions.population import numbers_today
from kinwise.ingest.cells import stored_cells
from kinwise.ingest.digests import table_digest, write_digests
from kinwise.ingest.edits import Counts, delete_rows, upsert_rows
from kinwise.ingest.json_rows import JsonRows, stage_json
from kinwise.ingest.limits import Limits, UnpackQuota
from kinwise.ingest.read.staging import Workspace
from kinwise.ingest.read.uploads import Upload, check_table_name
from kinwise.ingest.replacement import change_tables
from kinwise.ingest.revision import revise
from kinwise.ingest.schema.changes import is_same_dataset, is_same_schema
from kinwise.ingest.schema.corrections import corrected
from kinwise.ingest.schema.description import describe
from kinwise.ingest.schema.patches import patched
from kinwise.services.datasets.files import DatasetFiles
from kinwise.services.datasets.reading import check_correction, read_first_source, read_source, stage_table, written_as
from kinwise.services.datasets.schema_text import Ddl, resolve_schema
from kinwise.services.datasets.syncing import Source, base_of, check_base, created, level_tables
from kinwise.services.datasets.versions import check_versions, commit, commit_rows
from kinwise.services.jobs.interrupts import interruptible
from kinwise.services.jobs.memory import give_back_memory
from kinwise.services.paging import next_cursor, offset_of, page_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, ModelRecord
from kinwise.storage.database import Database
from kinwise.tables.filters import parted
from kinwise.tables.keys import canonical_keys
from kinwise.tables.layout import Layout, Table
from kinwise.tables.rows import page_rows
from kinwise.tables.snapshots import Draft, Snapshot, Stamp
from kinwise.tables.state import State
from kinwise_schemas.common import NAME_PATTERN, Condition, Page
from kinwise_schemas.datasets import Dataset, DatasetSchema, Digests, RowPage, RowsChanged, SchemaPatch, Synced
from kinwise_schemas.dialects import Dialect

__all__ = ["Datasets", "Limits", "Source", "Upload"]

P = ParamSpec("P")
T = TypeVar("T")


def _with_room(change: Callable[Concatenate["Datasets", P], T]) -> Callable[Concatenate["Datasets", P], T]:
    """Make a change again with more memory if DuckDB's usual share is too little, and give back what it took."""

    @wraps(change)
    def attempt(datasets: "Datasets", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return datasets._database.pool.with_room(partial(change, datasets, *args, **kwargs))
        finally:
            give_back_memory()

    return attempt


class Datasets:
    # Deletes the records of a dataset's models, with or without `cascade`, or refuses. Whoever owns the models sets it.
    delete_models: Callable[[Session, str, bool], Sequence[ModelRecord]]
    # Is told of the models whose records went with their dataset. Set likewise.
    forget_models: Callable[[Sequence[ModelRecord]], None]
    # Says why each of a dataset's models would break if its layout became another. Set likewise.
    broken_models: Callable[[str, Layout, Layout], Mapping[str, str]]

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.limits = Limits(settings)
        self._database = Database(settings.data_dir, settings.threads, settings.sql_memory_bytes)
        # For temporary files. It is emptied at each start.
        self.scratch = self._database.scratch
        self.files = DatasetFiles(self._database, catalog)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def read(self, name: str) -> Iterator[Snapshot]:
        """The dataset as it is now, unaffected by later changes or by its deletion."""
        with self.files.open(name) as file, file.read() as snapshot, interruptible(snapshot.cursor):
            yield snapshot

    @contextmanager
    def blank(self) -> Iterator[Snapshot]:
        """No tables and no name: a place to read inline examples."""
        with self._database.cursor() as cursor:
            yield Snapshot("", "", 0, State(), cursor)

    def stamp(self, name: str) -> Stamp | None:
        return self.files.stamp(name)

    def get(self, name: str) -> Dataset:
        with self.read(name) as snapshot:
            return describe(name, snapshot.version, snapshot.state)

    def page(self, *, limit: int = 100, cursor: str | None = None) -> Page[Dataset]:
        """The datasets by name. One that cannot be opened is listed with no tables, and a warning that says why."""
        names = page_of(self.files.names(), limit, cursor)
        items = []
        for name in names.items:
            try:
                with suppress(NotFound):
                    items.append(self.get(name))
            except Conflict as error:
                state = State.model_validate({"warnings": [{"code": error.code, "detail": error.detail}]})
                items.append(describe(name, 0, state))
        return Page(items=items, total=names.total, next=names.next)

    def create(self, name: str, uploads: Sequence[Upload], schema: DatasetSchema | Ddl | None = None) -> Dataset:
        return self.load(name, Source(uploads, schema))

    @_with_room
    def load(
        self, name: str, source: Source, *, dialects: Mapping[str, Dialect] | None = None, dry_run: bool = False
    ) -> Dataset:
        """Make a dataset of the files' tables. With no files, the schema's tables are left to be filled.

        `dialects` are laid over the schema, wherever that comes from.
        """
        _check_name(name)
        self.files.check_free(name)
        with (
            self.files.new(name, keep=not dry_run) as file,
            file.write() as draft,
            self._workspace(draft, source.files) as workspace,
        ):
            state, incoming, notices = read_first_source(workspace, draft, source, dialects)
            return commit(draft, revise(draft, state, incoming), notices)

    def digests(self, name: str) -> Digests:
        with self.read(name) as snapshot:
            tables = {table.name: table_digest(snapshot, table) for table in snapshot.layout.tables}
            return Digests(version=snapshot.version, base=base_of(snapshot), tables=tables)

    def write_digests(self, name: str, table: str, file: IO[bytes], base: str | None = None) -> None:
        """Write the digests of a table's rows, in order."""
        with self.read(name) as snapshot:
            check_base(name, snapshot, base)
            write_digests(snapshot, _table(snapshot, table), file)

    @_with_room
    def sync(self, name: str, source: Source, *, force: bool = False, dry_run: bool = False) -> Synced:
        """Make a dataset hold what the source does, as one new version or none. One that is absent is made."""
        source.check()
        if name not in self.files.names():
            check_base(name, None, source.base)
            return created(self.load(name, source, dry_run=dry_run), dry_run=dry_run)
        with self._write(name) as draft, self._workspace(draft, source.files) as workspace:
            check_base(name, draft, source.base)
            base, staged, notices = read_source(workspace, draft, source)
            # Every model breaks if all tables go, so this tells whether there is one.
            steady = bool(self.broken_models(name, draft.layout, Layout((), ())))
            state, tables = level_tables(draft, base, staged, source, force=force, steady=steady)
            self.limits.check_tables(len(state.stats))
            if not force:
                self._check_models(draft, state, "This sync")
            changed = not is_same_dataset(draft.state, state)
            version = commit(draft, state, notices).version if changed and not dry_run else draft.version
        warnings = [*state.warnings, *(each for each in notices if each not in state.warnings)]
        return Synced(
            dataset=name,
            version=version,
            changed=changed,
            created=False,
            dry_run=dry_run,
            tables=tables,
            warnings=warnings,
        )

    @_with_room
    def put_schema(self, name: str, schema: DatasetSchema | Ddl, seen: int | None = None) -> tuple[Dataset, bool]:
        """Replace what was declared, or make an empty dataset. Also tells whether it was made.

        `seen`, like the schema's own `version`, is the version that the client read.
        """
        if name not in self.files.names() and seen is None:
            return self.create(name, [], schema), True
        with self._write(name) as draft:
            check_versions(draft, [seen, None if isinstance(schema, Ddl) else schema.version])
            stored = {table.name: stored_cells(table, draft.source(table)) for table in draft.layout.tables}
            schema, notices = resolve_schema(schema, draft.cursor, stored)
            base = draft.state.redeclared(corrected(draft.state, schema))
            check_correction(self.limits, draft, base.declared)
            return commit(draft, revise(draft, base, {}), notices), False

    @_with_room
    def patch_schema(self, name: str, patch: SchemaPatch, seen: int | None = None) -> Dataset:
        """Change the declarations that the patch names. The others stand, and so does inference."""
        with self._write(name) as draft:
            check_versions(draft, [seen, patch.version])
            base, fresh = patched(draft.state, patch)
            check_correction(self.limits, draft, base.declared)
            return commit(draft, revise(draft, base, {}, fresh))

    @_with_room
    def put_table(
        self, name: str, table: str, upload: Upload, *, dialect: Dialect | None = None, force: bool = False
    ) -> tuple[Dataset, bool]:
        """Create or replace a table, and tell whether it is new. Only with `force` may a key or a model break."""
        check_table_name(table)
        with self._write(name) as draft, self._workspace(draft, [upload]) as workspace:
            self.limits.check_tables(len({*draft.state.stats, *draft.state.declared.tables, table}))
            base = written_as(draft, table, dialect)
            state = change_tables(draft, base, {table: stage_table(workspace, base, table, upload)}, force=force)
            if not force:
                self._check_models(draft, state, f"This file for table {table!r}", table=table)
            return commit(draft, state), table not in draft.state.stats

    def delete_table(self, name: str, table: str, *, force: bool = False) -> None:
        """Delete a table and the foreign keys that it is in. Only with `force` may a model break."""
        with self._write(name) as draft:
            if not _is_unfilled(draft, table):
                _table(draft, table)
            state = change_tables(draft, draft.state, {}, [table])
            if not force:
                self._check_models(draft, state, f"Deleting table {table!r}", table=table)
            commit(draft, state)

    def readers(self, name: str, table: str) -> list[str]:
        """The names of the ready models that read a table: those that could not do without it."""
        with self.read(name) as snapshot:
            if _is_unfilled(snapshot, table):
                return []
            gone, layout = _table(snapshot, table), snapshot.layout
        links = tuple(link for link in layout.foreign_keys if table not in (link.table, link.references))
        return list(self.broken_models(name, layout, Layout(tuple(t for t in layout.tables if t is not gone), links)))

    def rows(
        self,
        name: str,
        table: str,
        *,
        where: Sequence[Condition] = (),
        sort: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> RowPage:
        offset = offset_of(cursor)
        with self.read(name) as snapshot:
            if _is_unfilled(snapshot, table):
                return RowPage(
                    items=[], total=0, next=None, columns=list(snapshot.state.declared.tables[table].columns)
                )
            stored = _table(snapshot, table)
            own, related = parted(where)
            among = numbers_today(snapshot, stored, related) if related else None
            rows, total = page_rows(snapshot, stored, where=own, among=among, sort=sort, offset=offset, limit=limit)
        columns = [column.name for column in stored.shown_columns]
        return RowPage(items=rows, total=total, next=next_cursor(offset, limit, total), columns=columns)

    @_with_room
    def upsert(self, name: str, table: str, rows: JsonRows | Upload, dialect: Dialect | None = None) -> RowsChanged:
        """Add rows, or update those whose key is stored. The first rows of a declared table give it its columns.

        The `dialect` is that of this one file, and is not kept.
        """
        with (
            self._write(name) as draft,
            self._workspace(draft, [rows] if isinstance(rows, Upload) else []) as workspace,
        ):
            stored = None if _is_unfilled(draft, table) else _table(draft, table)
            if isinstance(rows, Upload):
                cells = stage_table(workspace, written_as(draft, table, dialect), table, rows, stored)
            else:
                self.limits.check_rows(table, rows)
                cells = stage_json(draft.cursor, table, rows, draft.state)
            if stored:
                state, counts = upsert_rows(draft, stored, cells)
                changed = commit_rows(draft, state, table, counts)
                # What was left out of this file is said once, and is not kept with the table.
                notices = [each for each in cells.origin.warnings if each not in changed.warnings]
                return changed.model_copy(update={"warnings": [*changed.warnings, *notices]})
            state = revise(draft, draft.state, {table: cells})
            return commit_rows(draft, state, table, Counts(inserted=state.layout.table(table).rows))

    @_with_room
    def delete_rows(self, name: str, table: str, keys: Sequence[Any]) -> RowsChanged:
        with self._write(name) as draft:
            stored = _table(draft, table)
            state, counts = delete_rows(draft, stored, canonical_keys(stored, keys))
            return commit_rows(draft, state, table, counts)

    def delete(self, name: str, cascade: bool = False) -> None:
        """Delete a dataset, and with `cascade` its models, in one transaction."""
        records: list[ModelRecord] = []

        self.files.remove(name, lambda session: records.extend(self.delete_models(session, name, cascade)))
        self.forget_models(records)

    @contextmanager
    def _write(self, name: str) -> Iterator[Draft]:
        with self.files.open(name) as file, file.write() as draft:
            yield draft

    @contextmanager
    def _workspace(self, draft: Draft, uploads: Sequence[Upload]) -> Iterator[Workspace]:
        with TemporaryDirectory(dir=self.scratch) as directory:
            quota = UnpackQuota(self.limits, sum(upload.size() for upload in uploads))
            yield Workspace(draft.cursor, Path(directory), quota, self.limits)

    def _check_models(self, draft: Draft, state: State, change: str, **fields: str) -> None:
        if is_same_schema(draft.state, state):
            return
        if causes := self.broken_models(draft.name, draft.layout, state.layout):
            named = "; ".join(f"model {model!r}, as {cause}" for model, cause in causes.items())
            raise Conflict(
                f"{change} would break {named}. To go ahead all the same, add ?force=true, and then train again.",
                code="breaks_models",
                dataset=draft.name,
                models=list(causes),
                forcible=True,
                **fields,
            )


def _check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInput(
            f"{name!r} cannot name a dataset. Use up to 64 letters, digits, '_', '.' and '-', "
            "and start with a letter or digit.",
            code="invalid_name",
            value=name,
        )


def _is_unfilled(snapshot: Snapshot, table: str) -> bool:
    return table in snapshot.state.declared.tables and table not in snapshot.state.stats


def _table(snapshot: Snapshot, table: str) -> Table:
    """A table that a URL names, where its absence is a 404."""
    if table not in snapshot.state.stats:
        raise NotFound(
            f"Dataset {snapshot.name!r} has no table {table!r}. {suggest(table, snapshot.state.stats)}",
            code="unknown_table",
            dataset=snapshot.name,
            table=table,
        )
    return snapshot.layout.table(table)
