"""Replacing and deleting a whole table, and what then becomes of the keys."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import reduce
from itertools import filterfalse
from typing import Any

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, table_error
from kinwise.ingest.declarations import declared_table
from kinwise.ingest.revision import revise
from kinwise.ingest.schema.corrections import declarations_for_new_file
from kinwise.tables.layout import ForeignKey, Layout
from kinwise.tables.snapshots import Draft
from kinwise.tables.state import LinkEdits, State, ends
from kinwise_schemas.datasets import ColumnSchema, ForeignKeySchema, TableSchema

_FORCE = "To replace the table all the same and lose that, add ?force=true."


def change_tables(
    draft: Draft,
    base: State,
    incoming: Mapping[str, Cells],
    dropped: Collection[str] = (),
    *,
    force: bool = False,
    steady: bool = False,
) -> State:
    """Create or replace the `incoming` tables, and delete the `dropped` ones, under the declarations of `base`.

    A file that does not bear out a key is refused, or with `force` ends it. With `steady`, what was inferred of the
    stored columns is not guessed again.
    """
    state = reduce(_without_table, dropped, base)
    for name, cells in incoming.items():
        state = _for_new_file(state, name, cells, force)
    fresh = [name for name, cells in incoming.items() if not (steady and _is_known(state, name, cells))]
    fresh += [name for name in state.stats if name not in fresh and _is_left_to_inference(draft.state, state, name)]
    while True:
        try:
            given = {name: _with_given_links(cells, state, name) for name, cells in incoming.items()}
            new = revise(draft, state, given, fresh, keep_kinds=steady)
            break
        except InvalidInput as error:
            table = error.fields.get("table")
            released = _without_broken_key(state, table, error) if table in incoming and table in state.stats else state
            if released == state:
                raise
            if not force:
                raise InvalidInput(
                    f"{error.detail} {_FORCE}", code=error.code, **error.fields, forcible=True
                ) from error
            draft.cursor.rollback()
            state = released
    # A declared foreign key holds, or has been refused already.
    if not force and draft.state.declared.foreign_keys is None and state.declared.foreign_keys is None:
        _check_links(state.layout, new.layout, incoming.keys() & state.stats.keys())
    for name in draft.state.stats.keys() & set(dropped):
        draft.cursor.execute(f"DROP TABLE {draft.source(draft.layout.table(name))}")
    return new


def _is_known(state: State, table: str, cells: Cells) -> bool:
    """Whether keys have been looked for in all these columns, with rows to judge by."""
    return cells.text.keys() <= state.stats.get(table, {}).keys() and state.layout.table(table).rows > 0


def _is_left_to_inference(before: State, after: State, table: str) -> bool:
    """Whether keys that were declared no longer are."""
    was, now = (
        (declared_table(each.declared, table).primary_key, each.declared.foreign_keys) for each in (before, after)
    )
    return any(old is not None and new is None for old, new in zip(was, now, strict=True))


def _for_new_file(state: State, name: str, cells: Cells, force: bool) -> State:
    """The state less what it says of the columns that a table's new file lacks."""
    state = state.model_copy(update={"declared": declarations_for_new_file(state, name, cells.text)})
    for column in state.stats.get(name, ()):
        if column not in cells.text and (role := _role(state, name, column)):
            if not force:
                fault = f"the file has no column {column!r}, which is {role}. Add the column. {_FORCE}"
                raise table_error(name, fault, "unknown_column", column=column, forcible=True)
            state = _without_column(state, name, column)
    return state


def _without_table(state: State, name: str) -> State:
    """The state less a table, its declarations, and the foreign keys from it and to it."""
    state = _without_links(state, lambda link: name in (link.table, link.references), name)
    guesses, edits = state.guesses, state.link_edits

    def others(by_table: dict[str, Any]) -> dict[str, Any]:
        return {table: value for table, value in by_table.items() if table != name}

    doubts = {
        table: [each for each in notices if each.code != "doubtful_foreign_key" or f"table {name!r}" not in each.detail]
        for table, notices in others(guesses.warnings).items()
    }
    left = {
        "declared": state.declared.model_copy(update={"tables": others(state.declared.tables)}),
        "layout": replace(state.layout, tables=tuple(each for each in state.layout.tables if each.name != name)),
        "stats": others(state.stats),
        "origins": others(state.origins),
        "guesses": guesses.model_copy(update={"primary_keys": others(guesses.primary_keys), "warnings": doubts}),
        "link_edits": LinkEdits(added=edits.added, removed=[link for link in edits.removed if link.table != name]),
    }
    return state.model_copy(update=left)


def _role(state: State, table: str, column: str) -> str | None:
    """What the schema needs a stored column for, if anything."""
    if column in state.layout.table(table).primary_key:
        return "in its primary key"
    for link in state.layout.foreign_keys:
        if link.table == table and column in link.columns:
            return f"in its foreign key to table {link.references!r}"
        if link.references == table and column in link.referenced_columns:
            return f"what table {link.table!r} refers to"
    said = declared_table(state.declared, table)
    return "declared as one of its times" if column in (said.time_column, said.end_column) else None


def _check_links(before: Layout, after: Layout, replaced: Collection[str]) -> None:
    for link in before.foreign_keys:
        table = next((name for name in (link.references, link.table) if name in replaced), None)
        if table and ends(link) not in map(ends, after.foreign_keys):
            fault = (
                f"with this file, {list(link.columns)!r} of table {link.table!r} can no longer refer to table "
                f"{link.references!r}, where {list(link.referenced_columns)!r} must be unique and alike. {_FORCE}"
            )
            raise table_error(table, fault, "invalid_foreign_key", forcible=True)


def _with_given_links(cells: Cells, state: State, table: str) -> Cells:
    """The foreign keys that an earlier file declared outlast it."""
    own = cells.origin.foreign_keys
    earlier = state.origins[table].foreign_keys if table in state.origins else []
    standing = set(map(ends, state.layout.foreign_keys)) - set(map(ends, own))
    links = [*own, *(link for link in earlier if ends(link) in standing)]
    return replace(cells, origin=cells.origin.model_copy(update={"foreign_keys": links}))


def _without_column(state: State, table: str, column: str) -> State:
    said = declared_table(state.declared, table)
    if column in (said.time_column, said.end_column):
        state = _withdrawn(state, table, {"end_column", *(["time_column"] if column == said.time_column else [])})
    state = _without_links(state, lambda link: link.table == table and column in link.columns, table)
    return _without_key(state, table, lambda key: column in key)


def _without_broken_key(state: State, table: str, error: InvalidInput) -> State:
    """The state less the key of this table that the error is about, if it is about one."""
    if error.code not in ("duplicate_key", "missing_key") or error.fields["table"] != table:
        return state
    key = state.layout.table(table).primary_key if error.code == "missing_key" else error.fields["columns"]
    return _without_key(state, table, lambda other: set(other) == set(key))


def _without_key(state: State, table: str, is_lost: Callable[[Collection[str]], bool]) -> State:
    """End the table's primary key if it is lost, and the foreign keys that refer to lost columns."""
    state = _without_links(state, lambda link: link.references == table and is_lost(link.referenced_columns), table)
    if not is_lost(state.layout.table(table).primary_key):
        return state
    keys = {name: guess for name, guess in state.guesses.primary_keys.items() if name != table}
    guesses = state.guesses.model_copy(update={"primary_keys": keys})
    return _withdrawn(state, table, {"primary_key"}).model_copy(update={"guesses": guesses})


def _withdrawn(state: State, table: str, fields: Collection[str]) -> State:
    if (said := state.declared.tables.get(table)) is None:
        return state
    kept = TableSchema(**{field: getattr(said, field) for field in said.model_fields_set if field not in fields})
    declared = state.declared.model_copy(update={"tables": state.declared.tables | {table: kept}})
    return state.model_copy(update={"declared": declared})


def _without_links(state: State, is_lost: Callable[[ForeignKey], bool], changed: str) -> State:
    """End these foreign keys. In other tables than the `changed` one their columns stay keys: they still hold ids."""
    lost = list(filter(is_lost, state.layout.foreign_keys))

    def kept(links: list[ForeignKeySchema]) -> list[ForeignKeySchema]:
        return [link for link in links if ends(link) not in map(ends, lost) and not is_lost(_as_said(link))]

    declared = state.declared.model_copy(deep=True)
    declared.foreign_keys = declared.foreign_keys and kept(declared.foreign_keys)
    for child, name in ((link.table, name) for link in lost if link.table != changed for name in link.columns):
        said = declared_table(declared, child)
        column = said.columns.get(name, ColumnSchema())
        if not column.kind and state.layout.table(child).column(name).kind == "key":
            column = column.model_copy(update={"kind": "key", "reason": f"It holds ids of table {changed!r}."})
            declared.tables[child] = said.model_copy(update={"columns": said.columns | {name: column}})
    origins = {
        name: origin.model_copy(update={"foreign_keys": kept(origin.foreign_keys)})
        for name, origin in state.origins.items()
    }
    left = {
        "declared": declared.model_copy(update={"tables": declared.tables}),
        "layout": replace(state.layout, foreign_keys=tuple(filterfalse(is_lost, state.layout.foreign_keys))),
        "origins": origins,
        "guesses": state.guesses.model_copy(update={"foreign_keys": kept(state.guesses.foreign_keys)}),
        "link_edits": LinkEdits(added=kept(state.link_edits.added), removed=state.link_edits.removed),
    }
    return state.model_copy(update=left)


def _as_said(link: ForeignKeySchema) -> ForeignKey:
    """A foreign key that may still wait for one of its tables."""
    return ForeignKey(link.table, tuple(link.columns), link.references, tuple(link.referenced_columns or ()), "", "")
