"""Finding the forms that all of a column's cells have."""

from collections import defaultdict
from collections.abc import Mapping
from typing import get_args

from kinwise.ingest.cells import Cells, stored_cells
from kinwise.ingest.declarations import spelling_of
from kinwise.ingest.reading import has_form_sql, missing_sql
from kinwise.store.datasets import Snapshot
from kinwise.store.layout import Column, Spelling
from kinwise.store.profiles import Form, Profile
from kinwise.store.sql import Cursor, first_row
from kinwise_schemas.datasets import DatasetSchema

_Forms = tuple[Form, ...]

_FORMS: _Forms = get_args(Form)
_FORM_OF_KIND: dict[str, Form] = {"numeric": "number", "datetime": "time", "boolean": "boolean"}
_HEAD_ROWS = 200

# What a column holds, as bits: cells of the form, usual spellings of no value, and anything else.
_MATCH, _GAP, _OTHER = 1, 2, 4


def table_profiles(snapshot: Snapshot, declared: DatasetSchema, name: str, cells: Cells | None) -> dict[str, Profile]:
    """Of a table's new `cells`, or with none of its stored ones, read again only if their spelling changed."""
    if cells:
        spellings = {column: spelling_of(declared, name, column) for column in cells.text}
        return profile_cells(snapshot.cursor, cells, spellings)
    table, profiles = snapshot.layout.table(name), dict(snapshot.state.profiles[name])
    spellings = {
        column.name: spelling
        for column in table.columns
        if (spelling := spelling_of(declared, name, column.name)) != column.spelling
    }
    if spellings:
        profiles |= profile_cells(snapshot.cursor, stored_cells(table, snapshot.source(table)), spellings)
    return profiles


def profile_cells(cursor: Cursor, cells: Cells, spellings: Mapping[str, Spelling]) -> dict[str, Profile]:
    """The profile of each column in `spellings`, over all rows.

    The first rows rule out most forms, so that few are tried on all rows.
    """
    head = f"(FROM {cells.source} LIMIT {_HEAD_ROWS})"
    found = _try(cursor, cells, spellings, dict.fromkeys(spellings, _FORMS), head)
    if first_row(cursor, f"SELECT 1 FROM {cells.source} LIMIT 1 OFFSET {_HEAD_ROWS}"):
        possible = {name: tuple(form for form in _FORMS if not found[name, form] & _OTHER) for name in spellings}
        found |= _try(cursor, cells, spellings, possible, cells.source)
    return {
        name: Profile(
            filled=any(found[name, form] for form in _FORMS),
            forms=frozenset(form for form in _FORMS if found[name, form] in (0, _MATCH, _MATCH | _GAP)),
        )
        for name in spellings
    }


def with_more_rows(column: Column, old: Profile, new: Profile) -> Profile:
    """A stored column's profile once rows are added.

    Its kind stands, so a word among its numbers is an error rather than a reason to make them all nominal.
    """
    if not old.filled:
        return new
    standing = old.forms & {_FORM_OF_KIND.get(column.kind)}
    return Profile(filled=True, forms=old.forms & new.forms | standing)


def _try(
    cursor: Cursor, cells: Cells, spellings: Mapping[str, Spelling], forms: Mapping[str, _Forms], source: str
) -> dict[tuple[str, Form], int]:
    """Columns with the same tests are stacked into one, since planning a test for each is slow on a wide table."""
    alike = defaultdict(list)
    for name, tried in forms.items():
        if tried:
            alike[spellings[name], tried].append(name)
    found = {(name, form): 0 for name, tried in forms.items() for form in tried}
    for (spelling, tried), names in alike.items():
        tests = ", ".join(_trial_sql("cell", form, spelling) for form in tried)
        texts = ", ".join(cells.text[name] for name in names)
        stacked = f"SELECT unnest(range({len(names)})) AS position, unnest([{texts}]) AS cell FROM {source} s"
        for position, *bits in cursor.execute(f"SELECT position, {tests} FROM ({stacked}) GROUP BY 1").fetchall():
            found.update(zip(((names[position], form) for form in tried), bits, strict=True))
    return found


def _trial_sql(text: str, form: Form, spelling: Spelling) -> str:
    return (
        f"bit_or(CASE WHEN {text} IS NULL OR {missing_sql(text, spelling, usual=False)} THEN 0 "
        f"WHEN {has_form_sql(text, form, spelling)} THEN {_MATCH} "
        f"WHEN {missing_sql(text, spelling, usual=form != 'integer')} THEN {_GAP} ELSE {_OTHER} END)"
    )
