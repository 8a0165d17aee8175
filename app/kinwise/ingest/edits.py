"""Adding, updating and deleting the rows of a stored table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kinwise.errors import NotFound
from kinwise.ingest.cells import Cells, column_error
from kinwise.ingest.columns.parser import typed_select
from kinwise.ingest.columns.spellings.ambiguity import USUAL_DECIMALS
from kinwise.ingest.columns.stats import with_more_rows
from kinwise.ingest.keys.checks import RowChecks, row_values
from kinwise.ingest.revision import Revision
from kinwise.storage.sql import first_row, fresh_name, registered
from kinwise.tables.keys import Key, unknown_key
from kinwise.tables.layout import ROW_COLUMN, ROW_KEY, Column, Table, unknown_column
from kinwise.tables.rows import keys_table, same_key_sql
from kinwise.tables.snapshots import Draft
from kinwise.tables.state import Origin, State


@dataclass(frozen=True)
class Counts:
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0


def upsert_rows(draft: Draft, table: Table, cells: Cells) -> tuple[State, Counts]:
    """Update the rows whose key is stored and add the others. A row that comes twice under one key counts once."""
    known = [column.name for column in table.shown_columns]
    for name in cells.text:
        if name not in known:
            raise unknown_column(table.name, name, known)
    revision = Revision(draft, draft.state, {})
    # Integer keys may become strings, and a column with no values so far gets a kind.
    revision.stats[table.name] = with_more_rows(draft, table, revision.stats[table.name], cells)
    revision.lay_out()
    table = revision.layout.table(table.name)
    _check_marks(draft, table, cells)
    incoming = _typed(draft, table, cells)
    updated, unchanged = _update(draft, table, cells, incoming)
    added = _insert(draft, table, cells, incoming)
    revision.resize(table, added=added)
    return revision.finish(), Counts(added, updated, unchanged)


def delete_rows(draft: Draft, table: Table, keys: Sequence[Key]) -> tuple[State, Counts]:
    """Delete all these rows, or none if one is unknown. Rows that point at them stay."""
    revision = Revision(draft, draft.state, {})
    source, same_key = draft.source(table), same_key_sql(table, "k", "t")
    with registered(draft.cursor, keys_table(table, keys)) as wanted:
        (unknown,) = first_row(draft.cursor, f"SELECT min(position) FROM {wanted} k ANTI JOIN {source} t ON {same_key}")
        if unknown is not None:
            raise unknown_key(table, keys[unknown])
        rows = f"{source} t WHERE EXISTS (FROM {wanted} k WHERE {same_key})"
        draft.will_change(table, rows)
        (removed,) = first_row(draft.cursor, f"DELETE FROM {rows}")
    revision.resize(table, removed=removed)
    return revision.finish(), Counts(deleted=removed)


def _check_marks(draft: Draft, table: Table, cells: Cells) -> None:
    """Refuse `1.250` for 1250 from a file that is saved in another way than the table's, where it may be 1.25."""
    delimiter, before = cells.origin.delimiter or ",", draft.state.origins.get(table.name, Origin()).delimiter or ","
    if cells.iso_first or delimiter == before or (mark := USUAL_DECIMALS.get(delimiter)) is None:
        return
    for column in table.columns:
        spelling, text = column.spelling, cells.text.get(column.name)
        if not (text and column.storage == "DOUBLE" and spelling.styled and spelling.decimal != mark):
            continue
        shows, marked = f"bool_or(contains({text}, '{spelling.decimal}'))", f"FILTER (contains({text}, '{mark}'))"
        shown, number, value = first_row(
            draft.cursor,
            f"SELECT {shows}, min({cells.number}) {marked}, arg_min({text}, {cells.number}) {marked} "
            f"FROM {cells.source} s",
        )
        if number and not shown:
            fault = (
                f"the table's decimal mark is {spelling.decimal!r}, but this file is saved in another way, and in "
                f"{value[:80]!r} it may be {mark!r}. Write its numbers with {spelling.decimal!r} and no other mark."
            )
            raise column_error(table.name, column.name, fault, "not_a_number", cells.locate(number), value=value[:200])


def _sent_columns(table: Table, cells: Cells) -> list[Column]:
    """The key, and the columns that some row gives. The others cost nothing, however wide the table."""
    return [column for column in table.columns if column.name in cells.text or column.name in table.primary_key]


def _typed(draft: Draft, table: Table, cells: Cells) -> str:
    """A checked temporary table of the rows, with their `number` and, in `g<slot>`, which columns they give."""
    columns = _sent_columns(table, cells)
    absent = {column.name: "NULL::VARCHAR" for column in columns}
    # As a column of the incoming rows, `_row` is read like any other key, and so keeps its text.
    row_key = replace(ROW_COLUMN, slot=len(table.columns) + 1)
    text = {ROW_KEY: "NULL::VARCHAR", **absent, **cells.text}
    given = {f"g{column.slot}": cells.given.get(column.name, "true") for column in columns}
    select = typed_select(replace(cells, text=text), [row_key, *columns], {"number": cells.number, **given})
    incoming = fresh_name("incoming")
    draft.cursor.execute(
        f"CREATE TEMP TABLE {incoming} AS SELECT *, {row_key.value_sql('t')} AS v{ROW_COLUMN.slot} FROM ({select}) t"
    )
    checks = RowChecks(draft.cursor, table.name, incoming, cells.locate, "t.number")
    checks.readable([row_key, *columns])
    if table.primary_key:
        checks.filled(table.key_columns)
    else:
        _check_row_numbers(draft, table, cells, incoming)
    alike = [*row_values(columns), *(f"t.{name}" for name in given)] if table.primary_key else []
    checks.unique(table.key_columns, "a key", alike)
    return incoming


def _check_row_numbers(draft: Draft, table: Table, cells: Cells, incoming: str) -> None:
    row, same_key = ROW_COLUMN.value_sql("n"), same_key_sql(table, "n", "t")
    if found := first_row(
        draft.cursor,
        f"SELECT n.number, {row} FROM {incoming} n ANTI JOIN {draft.source(table)} t ON {same_key} "
        f"WHERE {row} IS NOT NULL ORDER BY n.number LIMIT 1",
    ):
        fault = f"there is no row {found[1]}. To add a row, leave {ROW_KEY!r} out."
        error = column_error(table.name, ROW_KEY, fault, "unknown_key", cells.locate(found[0]), key=found[1])
        raise NotFound(error.detail, code=error.code, **error.fields)


def _update(draft: Draft, table: Table, cells: Cells, incoming: str) -> tuple[int, int]:
    """Returns how many stored rows were changed, and how many were sent as they are."""
    source, same_key = draft.source(table), same_key_sql(table, "n", "t")
    given = [column for column in table.columns if column.name in cells.text and column.name not in table.primary_key]
    changes = " OR ".join(f"({_changes_sql(column)})" for column in given) or "false"
    matched, changed = first_row(
        draft.cursor, f"SELECT count(*), count(*) FILTER ({changes}) FROM {incoming} n JOIN {source} t ON {same_key}"
    )
    settings = ", ".join(
        f"{part} = CASE WHEN {_changes_sql(column)} THEN n.{part} ELSE t.{part} END"
        for column in given
        for part in column.physical
    )
    if changed:
        draft.will_change(table, f"{source} t JOIN {incoming} n ON {same_key} WHERE {changes}")
        draft.cursor.execute(f"UPDATE {source} t SET {settings} FROM {incoming} n WHERE {same_key} AND ({changes})")
    return changed, matched - changed


def _changes_sql(column: Column) -> str:
    """Whether an update changes a cell. An equal value keeps its spelling: `1.0` stays the class that it was."""
    differs = f"{column.value_sql('n')} IS DISTINCT FROM {column.value_sql('t')}"
    return f"n.g{column.slot} AND ({differs} OR {column.hourless_sql('n')} != {column.hourless_sql('t')})"


def _insert(draft: Draft, table: Table, cells: Cells, incoming: str) -> int:
    source = draft.source(table)
    parts = "".join(f", n.{part}" for column in _sent_columns(table, cells) for part in column.physical)
    (added,) = first_row(
        draft.cursor,
        f"INSERT INTO {source} BY NAME "
        f"SELECT {table.last_row} + row_number() OVER (ORDER BY n.number) AS v{ROW_COLUMN.slot}{parts} "
        f"FROM {incoming} n ANTI JOIN {source} t ON {same_key_sql(table, 'n', 't')} ORDER BY n.number",
    )
    return added
