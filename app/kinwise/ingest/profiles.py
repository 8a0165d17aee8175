"""Finding the forms that all of a column's cells have."""

from collections.abc import Mapping
from typing import get_args

from kinwise.ingest.cells import Cells
from kinwise.ingest.reading import has_form_sql, missing_sql
from kinwise.store.layout import Column, Spelling
from kinwise.store.sql import Cursor, first_row
from kinwise.store.state import Form, Profile

_FORMS: tuple[Form, ...] = get_args(Form)
_FORM_OF_KIND: dict[str, Form] = {"numeric": "number", "datetime": "time", "boolean": "boolean"}
_HEAD_ROWS = 200

# What a column holds, as bits: cells of the form, usual spellings of no value, and anything else.
_MATCH, _GAP, _OTHER = 1, 2, 4

_Trial = tuple[str, Form]


def profile_cells(cursor: Cursor, cells: Cells, spellings: Mapping[str, Spelling]) -> dict[str, Profile]:
    """The profile of each column in `spellings`, over all rows.

    The first rows rule out most forms, so that the one pass over all rows tries few.
    """
    trials = [(name, form) for name in spellings for form in _FORMS]
    found = _try(cursor, cells, spellings, trials, f"(FROM {cells.source} LIMIT {_HEAD_ROWS})")
    if first_row(cursor, f"SELECT 1 FROM {cells.source} LIMIT 1 OFFSET {_HEAD_ROWS}"):
        found |= _try(cursor, cells, spellings, [trial for trial in trials if not found[trial] & _OTHER], cells.source)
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
    cursor: Cursor, cells: Cells, spellings: Mapping[str, Spelling], trials: list[_Trial], source: str
) -> dict[_Trial, int]:
    if not trials:
        return {}
    tests = ", ".join(_trial_sql(cells.text[name], form, spellings[name]) for name, form in trials)
    found = first_row(cursor, f"SELECT {tests} FROM {source} s")
    return {trial: bits or 0 for trial, bits in zip(trials, found, strict=True)}


def _trial_sql(text: str, form: Form, spelling: Spelling) -> str:
    return (
        f"bit_or(CASE WHEN {text} IS NULL OR {missing_sql(text, spelling, usual=False)} THEN 0 "
        f"WHEN {has_form_sql(text, form, spelling)} THEN {_MATCH} "
        f"WHEN {missing_sql(text, spelling, usual=form != 'integer')} THEN {_GAP} ELSE {_OTHER} END)"
    )
