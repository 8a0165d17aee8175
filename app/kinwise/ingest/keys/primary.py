"""Guessing a table's primary key.

A wrong one would make later rows overwrite earlier ones, so being unique is not enough: the column's name must say
that it identifies the row, or another table must refer to it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from kinwise.ingest.columns.names import Words, words
from kinwise.ingest.keys import names
from kinwise.ingest.keys.evidence import KeyEvidence
from kinwise.tables.state import PrimaryGuess
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema

# Fewer rows than this may differ by chance.
_ENOUGH_ROWS = 20
_UNIQUE = "and its values are all there and all different"

NO_KEY = PrimaryGuess(columns=[], reason="No column is both named like the table's id and unique.")


@dataclass(frozen=True)
class KeyProposal:
    """A possible primary key. Unless it is `sure`, it becomes the key only if another table refers to it."""

    guess: PrimaryGuess
    sure: bool = True
    warning: Notice | None = None


def given_key(evidence: KeyEvidence, table: str, columns: list[str], reason: str) -> KeyProposal | None:
    """A key that the file declares, or that the replaced table had, if the rows bear it out."""
    if all(column in evidence.stats[table] for column in columns) and not evidence.flaw(table, tuple(columns)):
        return KeyProposal(PrimaryGuess(columns=columns, reason=reason))
    return None


def standing_key(evidence: KeyEvidence, table: str, before: PrimaryGuess) -> KeyProposal:
    """A stored table's key when others arrive. It may have one that only a later table shows to be so."""
    again = None if before.columns else named_key(evidence, table)
    return again if again and not again.sure else KeyProposal(before)


def settled_key(
    evidence: KeyEvidence, table: str, proposal: KeyProposal, referred: bool, links: Collection[ForeignKeySchema]
) -> KeyProposal:
    """What comes of a proposal once it is known whether the table is `referred` to, and what its own `links` are."""
    if proposal.guess.columns and (proposal.sure or referred):
        return KeyProposal(proposal.guess)
    pair = link_table_key(evidence, table, [column for link in links for column in link.columns])
    return KeyProposal(pair) if pair else KeyProposal(NO_KEY, warning=proposal.warning)


def named_key(evidence: KeyEvidence, table: str) -> KeyProposal:
    """Propose the column that is named like the table's id and is unique, or else no key."""
    tables, split = evidence.stats, names.column_words(evidence.stats[table])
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

    def keyed(column: str, reason: str) -> KeyProposal:
        guess = PrimaryGuess(columns=[column], reason=f"{column!r} {reason}, {_UNIQUE}.")
        if rank(column) in (0, 1) or "".join(split[column]) in codes or not _is_log(table, column, split, tables):
            return KeyProposal(guess)
        return KeyProposal(guess, sure=False, warning=_by_chance(table, column))

    warning = None
    for _, column in sorted((place, column) for column in split if (place := rank(column)) is not None):
        if evidence.can_be_key(table, column):
            if not (flaw := evidence.flaw(table, (column,))):
                return keyed(column, "is named like its id")
            if rank(column) in (0, 1) or not names.names_a_log(table, split[column]):
                warning = warning or _flawed(table, column, flaw)
    if warning:
        return KeyProposal(NO_KEY, warning=warning)
    if not evidence.rows(table) or not evidence.can_be_key(table, first) or not evidence.is_unique(table, first):
        return KeyProposal(NO_KEY)
    like_id = names.is_like_id(split[first]) or (
        evidence.is_text(table, first) and "".join(split[first]) in names.nouns(table)
    )
    if like_id and (evidence.rows(table) >= _ENOUGH_ROWS or (len(tables) == 1 and split[first][-1] in names.ID_WORDS)):
        return keyed(first, "comes first, is named like an id")
    return KeyProposal(
        PrimaryGuess(columns=[first], reason=f"Another table refers to {first!r}, {_UNIQUE}."), sure=False
    )


def _is_log(table: str, column: str, split: Mapping[str, Words], tables: Collection[str]) -> bool:
    """Whether the rows seem to be events or pairs of whatever the column names, which may then come again."""
    subject = [word for word in split[column] if word not in (*names.ID_WORDS, *names.CODE_WORDS)]
    if not subject:
        return False
    if any(names.abbreviates(own, names.last_word(table)) for other, own in split.items() if other != column):
        # `film_category` pairs a `film_id` with a `category_id`.
        return not names.abbreviates(split[column], names.last_word(table))
    if names.abbreviates(split[column], table):
        return names.names_a_log(table, split[column])
    if names.names_a_log(table, split[column]) and any(
        names.abbreviates(split[column], word) for word in (*words(table), *map(names.last_word, tables))
    ):
        return True
    is_dated = any(map(names.is_like_stamp, split.values()))
    return not names.names_an_event(subject[-1]) and (is_dated or names.names_a_log(table, split[column]))


def _by_chance(table: str, column: str) -> Notice:
    return Notice(
        code="doubtful_primary_key",
        detail=f"Table {table!r}, column {column!r}: its values all differ, but the rows look like events or "
        "pairs, so a value may come again. It is not the primary key, and later rows never replace earlier ones. "
        "Declare `primary_key`: this column, or `[]` for none.",
    )


def link_table_key(evidence: KeyEvidence, table: str, linked: Collection[str]) -> PrimaryGuess | None:
    """The key of a table that holds two foreign keys and nothing else."""
    columns = list(evidence.stats[table])
    if len(columns) == 2 and set(columns) == set(linked) and not evidence.flaw(table, tuple(columns)):
        return PrimaryGuess(columns=columns, reason="The table holds only two foreign keys, and no pair comes twice.")
    return None


def _flawed(table: str, column: str, flaw: str) -> Notice:
    return Notice(
        code="doubtful_primary_key",
        detail=f"Table {table!r}, column {column!r}: it is named like the primary key, but {flaw}. The table has no "
        "key, so no other table can refer to it. Correct the file, or declare its `primary_key`: `[]` for none.",
    )
