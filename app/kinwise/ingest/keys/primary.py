"""Guessing a table's primary key.

A wrong one would make later rows overwrite earlier ones, so being unique is not enough: the column's name must say
that it identifies the row, or another table must refer to it.
"""

from collections.abc import Collection
from dataclasses import dataclass

from kinwise.ingest.keys import names
from kinwise.ingest.keys.evidence import Evidence
from kinwise.store.guesses import PrimaryGuess
from kinwise_schemas.common import Notice

# Fewer rows than this may differ by chance.
_ENOUGH_ROWS = 20
_UNIQUE = "and its values are all there and all different"

NO_KEY = PrimaryGuess(columns=[], reason="No column is both named like the table's id and unique.")


@dataclass(frozen=True)
class Candidate:
    """Unless it is `sure`, it becomes the key only if another table refers to it."""

    guess: PrimaryGuess
    sure: bool = True
    doubt: Notice | None = None


def given_key(evidence: Evidence, table: str, columns: list[str], reason: str) -> Candidate | None:
    """A key that the file declares, or that the replaced table had, if the rows bear it out."""
    if all(column in evidence.profiles[table] for column in columns) and not evidence.flaw(table, tuple(columns)):
        return Candidate(PrimaryGuess(columns=columns, reason=reason))
    return None


def named_key(evidence: Evidence, table: str, tables: Collection[str]) -> Candidate:
    split = names.column_words(evidence.profiles[table])
    others = {name for other in tables if other != table for name in names.id_names(other, names.ID_WORDS)}
    ids, codes = names.id_names(table, names.ID_WORDS), names.id_names(table, names.CODE_WORDS)
    first = next(iter(split))

    def rank(column: str) -> int | None:
        name = "".join(split[column])
        tests = (
            name in ids,
            name in ("id", "uuid", "guid", "pk"),
            column == first and name not in others and (name in codes or names.abbreviates(split[column], table)),
        )
        return tests.index(True) if any(tests) else None

    doubt = None
    for _, column in sorted((place, column) for column in split if (place := rank(column)) is not None):
        if evidence.can_be_key(table, column):
            if not (flaw := evidence.flaw(table, (column,))):
                return Candidate(PrimaryGuess(columns=[column], reason=f"{column!r} is named like its id, {_UNIQUE}."))
            doubt = doubt or _flawed(table, column, flaw)
    if doubt:
        return Candidate(NO_KEY, doubt=doubt)
    if not evidence.rows(table) or not evidence.can_be_key(table, first) or not evidence.is_unique(table, first):
        return Candidate(NO_KEY)
    like_id = names.is_like_id(split[first]) or (
        evidence.is_text(table, first) and "".join(split[first]) in names.nouns(table)
    )
    if like_id and (evidence.rows(table) >= _ENOUGH_ROWS or (len(tables) == 1 and split[first][-1] in names.ID_WORDS)):
        return Candidate(
            PrimaryGuess(columns=[first], reason=f"{first!r} comes first, is named like an id, {_UNIQUE}.")
        )
    return Candidate(PrimaryGuess(columns=[first], reason=f"Another table refers to {first!r}, {_UNIQUE}."), sure=False)


def link_table_key(evidence: Evidence, table: str, linked: Collection[str]) -> PrimaryGuess | None:
    """The key of a table that holds two foreign keys and nothing else."""
    columns = list(evidence.profiles[table])
    if len(columns) == 2 and set(columns) == set(linked) and not evidence.flaw(table, tuple(columns)):
        return PrimaryGuess(columns=columns, reason="The table holds only two foreign keys, and no pair comes twice.")
    return None


def _flawed(table: str, column: str, flaw: str) -> Notice:
    return Notice(
        code="doubtful_primary_key",
        detail=f"Table {table!r}, column {column!r}: it is named like the primary key, but {flaw}. The table has no "
        "key, so no other table can refer to it. Correct the file, or declare its `primary_key`: `[]` for none.",
    )
