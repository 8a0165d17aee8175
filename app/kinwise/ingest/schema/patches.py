"""A correction that changes what it names, merged into what was declared before."""

from collections.abc import Mapping, Sequence
from typing import Any

from kinwise.errors import InvalidInput
from kinwise.ingest.declarations import check_known_tables, declared_table, key_parts, linked_tables
from kinwise.ingest.schema.description import describe
from kinwise.ingest.schema.time_columns import drop_time_echoes
from kinwise.tables.layout import unknown_column
from kinwise.tables.state import LinkEdits, State, ends
from kinwise_schemas.datasets import (
    ColumnSchema,
    Dataset,
    DatasetSchema,
    ForeignKeySchema,
    SchemaPatch,
    TablePatch,
    TableSchema,
)

# The fields of a column that belong to one kind. The first three imply it.
_KIND_OF_FIELD = {"levels": "ordinal", "format": "datetime", "decimal": "numeric", "known_in_advance": "datetime"}
_TIMES = ("time_column", "end_column")


def patched(state: State, patch: SchemaPatch) -> tuple[State, list[str]]:
    """The state with the patch's declarations, and the tables whose keys these bear on."""
    shown = describe("", 0, state)
    _check_names(state, shown, patch)
    tables = state.declared.model_copy(deep=True).tables
    for name, change in patch.tables.items():
        said = _table(declared_table(state.declared, name), change, shown.tables[name]) if change else TableSchema()
        tables[name] = said
    before, after = state.declared.tables, tables
    rekeyed = [name for name in patch.tables if before.get(name, TableSchema()).primary_key != after[name].primary_key]
    new = _with_links(state, patch, shown.foreign_keys, rekeyed)
    declared = DatasetSchema(tables=tables, foreign_keys=new.declared.foreign_keys)
    _reopen_kinds(declared, shown, patch, _listed(patch, shown.foreign_keys))
    touched = {name for name in tables if _kinds(before.get(name)) != _kinds(tables[name])}
    touched |= {*rekeyed, *(link.table for link in new.link_edits.added if link not in state.link_edits.added)}
    fresh = [name for name in state.stats if name in touched or _withdraws_links(patch)]
    return new.model_copy(update={"declared": declared}), fresh


def _check_names(state: State, shown: Dataset, patch: SchemaPatch) -> None:
    links = [*(patch.foreign_keys or ()), *patch.add_foreign_keys]
    named = [*patch.tables, *linked_tables(DatasetSchema(foreign_keys=links))]
    check_known_tables(named, shown.tables, "Send its file first.")
    columns = [(link.table, column) for link in links for column in link.columns]
    columns += [(name, column) for name, table in patch.tables.items() if table for column in table.columns]
    for table, column in columns:
        if table in state.stats and column not in state.stats[table]:
            raise unknown_column(table, column, state.stats[table])
    known = set(map(ends, (*shown.foreign_keys, *state.link_edits.removed)))
    for link in patch.remove_foreign_keys:
        if ends(link) not in known:
            raise InvalidInput(
                f"Table {link.table!r} has no foreign key {link.columns!r} to table {link.references!r}. "
                "Give `table`, `columns` and `references` as the schema lists them.",
                code="unknown_foreign_key",
                table=link.table,
                column=link.columns[0],
            )


def _table(said: TableSchema, change: TablePatch, shown: TableSchema) -> TableSchema:
    """A guess that is sent back with its reason declares nothing."""
    said = said.model_copy(deep=True)
    drop_time_echoes(said)
    echoed = {field for field in change.reasons or () if getattr(change, field, None) == getattr(shown, field, None)}
    named = change.model_fields_set - {"columns", "infer", "rows", "reasons"} - echoed
    fields = _given(said) | {field: getattr(change, field) for field in named}
    fields = {field: value for field, value in fields.items() if value is not None or field in _TIMES}
    reasons = {field: why for field, why in (said.reasons or {}).items() if field not in {*named, *change.infer}}
    columns = dict(said.columns)
    for name, column in change.columns.items():
        if column is None:
            columns.pop(name, None)
        elif not (column.reason and column == shown.columns.get(name)):
            columns[name] = _column(columns.get(name, ColumnSchema()), column)
    withdrawn: set[str] = set(change.infer)
    for field in set(_TIMES) - named:
        if (time := fields.get(field)) in columns and columns[time].kind not in (None, "datetime"):
            withdrawn |= {field, "end_column"}
    if "time_column" in named and change.time_column is None and "end_column" not in named:
        withdrawn.add("end_column")
    fields |= {"columns": columns, "reasons": reasons or None}
    return TableSchema(**{field: value for field, value in fields.items() if field not in withdrawn})


def _column(said: ColumnSchema, change: ColumnSchema) -> ColumnSchema:
    """With another kind, what was declared for the old one goes."""
    named, kept = _given(change), _given(said)
    implied = next((kind for field, kind in _KIND_OF_FIELD.items() if named.get(field)), None)
    if (kind := change.kind or implied) and kind != said.kind:
        kept = {field: value for field, value in kept.items() if _KIND_OF_FIELD.get(field, kind) == kind}
        kept.pop("kind", None)
    fields = kept | named | {"reason": None}
    return ColumnSchema(**{field: value for field, value in fields.items() if value is not None})


def _given(model: TableSchema | ColumnSchema) -> dict[str, Any]:
    return {field: value for field, value in model if field in model.model_fields_set}


def _kinds(said: TableSchema | None) -> dict[str, str]:
    return {name: column.kind for name, column in (said.columns if said else {}).items() if column.kind}


def _withdraws_links(patch: SchemaPatch) -> bool:
    return "foreign_keys" in patch.model_fields_set and patch.foreign_keys is None


def _listed(patch: SchemaPatch, shown: Sequence[ForeignKeySchema]) -> list[ForeignKeySchema]:
    """The foreign keys that the patch asks for."""
    links = {ends(link): link for link in (shown if patch.foreign_keys is None else patch.foreign_keys)}
    for link in patch.remove_foreign_keys:
        links.pop(ends(link), None)
    return list((links | {ends(link): link for link in patch.add_foreign_keys}).values())


def _with_links(state: State, patch: SchemaPatch, shown: Sequence[ForeignKeySchema], rekeyed: Sequence[str]) -> State:
    """Where a schema listed all the foreign keys, that list changes. Otherwise the edits to inference do."""
    if _withdraws_links(patch):
        state = state.redeclared(state.declared.model_copy(update={"foreign_keys": None}))
        shown = state.guesses.foreign_keys
    wanted, had = {ends(link): link for link in _listed(patch, shown)}, {ends(link): link for link in shown}
    named = set(map(ends, (*(patch.foreign_keys or ()), *patch.add_foreign_keys)))
    added = {
        key: link.model_copy(update={"reason": None})
        for key, link in wanted.items()
        if key in named and (link.references in rekeyed or not _agrees(link, had.get(key)))
    }
    removed = {key: link for key, link in had.items() if key not in wanted}
    if (listed := state.declared.foreign_keys) is not None:
        declared = state.declared.model_copy(update={"foreign_keys": _merged(listed, added, removed)})
        return state.model_copy(update={"declared": declared})
    old = state.link_edits
    edits = LinkEdits(added=_merged(old.added, added, removed), removed=_merged(old.removed, removed, added))
    return state.model_copy(update={"link_edits": edits})


def _agrees(link: ForeignKeySchema, shown: ForeignKeySchema | None) -> bool:
    return shown is not None and all(value in (None, getattr(shown, field)) for field, value in link)


def _merged(
    links: Sequence[ForeignKeySchema], more: Mapping[Any, ForeignKeySchema], less: Mapping[Any, ForeignKeySchema]
) -> list[ForeignKeySchema]:
    return list({**{ends(link): link for link in links if ends(link) not in less}, **more}.values())


def _reopen_kinds(declared: DatasetSchema, shown: Dataset, patch: SchemaPatch, links: list[ForeignKeySchema]) -> None:
    """Infer again the kinds that were only sent back, where their column joins or leaves a key."""
    before = key_parts(DatasetSchema(tables=shown.tables, foreign_keys=shown.foreign_keys))
    rekeyed = {name: declared.tables[name] for name, each in patch.tables.items() if _names_key(each)}
    for table, name in before ^ key_parts(DatasetSchema(tables=shown.tables | rekeyed, foreign_keys=links)):
        said = declared_table(declared, table).columns.get(name)
        if said and said.reason and said.kind in ("key", "numeric", "nominal"):
            said.kind = said.reason = None


def _names_key(change: TablePatch | None) -> bool:
    return change is not None and change.primary_key is not None
