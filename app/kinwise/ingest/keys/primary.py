"""Guessing a table's primary key, wherever its column stands.

A wrong one would make later rows overwrite earlier ones, so being unique is not enough: the column's name must say
that it identifies the row, or another table must refer to it.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace

from kinwise.ingest.columns.names import label_of
from kinwise.ingest.keys import luck, names, pairs, references, subjects
from kinwise.ingest.keys.evidence import ENOUGH_ROWS, KeyEvidence
from kinwise.ingest.keys.names import Likeness
from kinwise.ingest.keys.references import Support
from kinwise.tables.state import PrimaryGuess
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema

_UNIQUE = "and its values are all there and all different"

NO_KEY = PrimaryGuess(columns=[], reason="No unique column is named like the table's id, or referred to by another.")


@dataclass(frozen=True)
class KeyProposal:
    """A possible primary key. Unless it is `sure`, it becomes the key only if another table refers to it."""

    guess: PrimaryGuess
    sure: bool = True
    warning: Notice | None = None


@dataclass(frozen=True)
class _Candidate:
    """A unique column. It has a `doubt` if it is named like an id that may repeat. The greatest `merit` is best."""

    column: str
    like_id: bool
    doubt: str | None
    support: Support
    merit: tuple[int, ...]


def given_key(evidence: KeyEvidence, table: str, columns: list[str], reason: str) -> KeyProposal | None:
    """A key that the file declares, or that the replaced table had, if the rows bear it out."""
    if all(column in evidence.stats[table] for column in columns) and not evidence.flaw(table, tuple(columns)):
        return KeyProposal(PrimaryGuess(columns=columns, reason=reason))
    return None


def standing_key(evidence: KeyEvidence, table: str, before: PrimaryGuess, newcomers: Collection[str]) -> KeyProposal:
    """A stored table's key. Others may now refer to a column, or `newcomers` show that its key was theirs."""
    if not before.columns:
        return replace(named_key(evidence, table), sure=False)
    column, *more = before.columns
    is_open = not more and column in evidence.stats[table] and column not in references.id_columns(evidence, table)
    if newcomers and is_open and (parent := _parent(evidence, table, column)) and parent in newcomers:
        return KeyProposal(NO_KEY, warning=_refers(table, column, parent))
    return KeyProposal(before)


def named_key(evidence: KeyEvidence, table: str) -> KeyProposal:
    """Propose the unique column that names the table's rows, or else a pair that does, or else no key."""
    ids = [column for column in references.id_columns(evidence, table) if evidence.can_be_key(table, column)]
    for column in ids:
        if not evidence.flaw(table, (column,)):
            return KeyProposal(_guess(column, f"{column!r} is named like its id"))
    if ids:
        return KeyProposal(NO_KEY, warning=_flawed(evidence, table, ids[0]))
    candidates, warnings = [], []
    for column in sorted(evidence.stats[table]):
        if not _may_name_rows(evidence, table, column):
            continue
        like_id = _is_like_id(evidence, table, column)
        if not evidence.is_unique(table, column):
            warnings += [_flawed(evidence, table, column)] if _is_own_name(evidence, table, column) else []
        elif parent := _parent(evidence, table, column):
            warnings += [_refers(table, column, parent)] if like_id else []
        elif (candidate := _candidate(evidence, table, column, like_id)).support or like_id:
            candidates.append(candidate)
    proposal = _best(evidence, table, candidates)
    if not proposal.guess.columns and (pair := pairs.referred_pair(evidence, table)):
        reason = f"Another table refers to {pair[0]!r} and {pair[1]!r} together, and no pair comes twice."
        guess = NO_KEY if names.is_log(table) else PrimaryGuess(columns=pair, reason=reason)
        return KeyProposal(guess, sure=False, warning=_unsure(table, pair, "that may be luck"))
    if proposal.guess.columns and proposal.sure:
        return proposal
    return replace(proposal, warning=next(iter(warnings), proposal.warning))


def settled_key(
    evidence: KeyEvidence, table: str, proposal: KeyProposal, referred: bool, links: Collection[ForeignKeySchema]
) -> KeyProposal:
    """What comes of a proposal once it is known whether the table is `referred` to, and what its own `links` are."""
    if proposal.guess.columns and (proposal.sure or referred):
        return KeyProposal(proposal.guess)
    if pair := pairs.linked_pair(evidence, table, links):
        reason = "The table holds only two foreign keys, and no pair comes twice."
        return KeyProposal(PrimaryGuess(columns=pair, reason=reason))
    if not proposal.warning and (pair := pairs.likely_pair(evidence, table, links)):
        return KeyProposal(NO_KEY, warning=_unsure(table, pair, "that may be luck"))
    return KeyProposal(NO_KEY, warning=proposal.warning)


def _best(evidence: KeyEvidence, table: str, candidates: list[_Candidate]) -> KeyProposal:
    if not candidates:
        return KeyProposal(NO_KEY)
    best, *rest = sorted(candidates, key=lambda each: each.merit, reverse=True)
    column, name, doubt = best.column, evidence.words(table)[best.column], best.doubt
    if best.like_id and not doubt and rest and rest[0].merit == best.merit and not names.likeness(name, table):
        doubt = f"so do those of {rest[0].column!r}, and nothing says which of the two names the rows"
    if best.like_id and not doubt:
        return KeyProposal(_guess(column, f"{column!r} is named like an id"))
    guess = _guess(column, f"Another table refers to {column!r}")
    # A warning is for a column that its owner could take for the key.
    told = doubt and (names.has_id_word(name) or names.likeness(name, table) or evidence.rows(table) >= ENOUGH_ROWS)
    return KeyProposal(
        guess if best.support else NO_KEY,
        sure=False,
        warning=_unsure(table, [column], doubt) if doubt and told else None,
    )


def _candidate(evidence: KeyEvidence, table: str, column: str, like_id: bool) -> _Candidate:
    name = evidence.words(table)[column]
    doubt = luck.doubt(evidence, table, column) if like_id else None
    trusted, likeness = like_id and not doubt, names.likeness(name, table)
    support = Support.NONE
    if len(evidence.stats) > 1 and _may_be_referred_to(evidence, table, column, like_id):
        support = references.support(evidence, table, column)
    merit = (
        trusted and likeness >= Likeness.END,
        support,
        trusted,
        like_id,
        names.has_id_word(name),
        likeness,
        like_id and luck.counts_rows(evidence, table, column),
        names.subject(name) in subjects.EVENTS | subjects.ENTRIES,
        not evidence.is_time(table, column),
        "".join(name) not in ("name", "title", "label"),
    )
    return _Candidate(column, like_id, doubt, support, merit)


def _may_name_rows(evidence: KeyEvidence, table: str, column: str) -> bool:
    """Whether a column is worth a look at its values. In a table with no rows, only a name can speak."""
    if not evidence.rows(table):
        return names.likeness(evidence.words(table)[column], table) >= Likeness.END
    return len(evidence.stats) > 1 or _is_like_id(evidence, table, column)


def _is_like_id(evidence: KeyEvidence, table: str, column: str) -> bool:
    """Whether a column is named like some id, or holds the names of the rows, as `country` does in `countries`."""
    name = evidence.words(table)[column]
    if "".join(name) in names.nouns(table):
        is_label = evidence.is_text(table, column) and evidence.stats[table][column].kind != "text"
        return is_label and not names.is_log(table)
    return bool(names.is_like_id(name) or names.likeness(name, table)) and label_of(column) != "contact"


def _is_own_name(evidence: KeyEvidence, table: str, column: str) -> bool:
    """Whether a column's name says that it is the table's id, in short or as a code."""
    name = evidence.words(table)[column]
    return (
        names.likeness(name, table) >= Likeness.END
        and not subjects.names_a_role(name)
        and names.subject(name) not in subjects.PARTS
        and not references.named_owner(evidence, table, column)
        and evidence.can_be_key(table, column)
    )


def _may_be_referred_to(evidence: KeyEvidence, table: str, column: str, like_id: bool) -> bool:
    """False where the same values in another table would be no surprise: a customer's id in `orders`, or a city."""
    split = evidence.words(table)
    name = split[column]
    if like_id:
        return not references.is_about(table, name)
    if names.is_log(table) and (evidence.is_time(table, column) or references.is_about(table, name)):
        return False
    is_named = any(each == ("name",) or names.is_like_id(each) for each in split.values())
    return names.subject(name) not in subjects.GROUPS or not is_named or evidence.rows(table) >= ENOUGH_ROWS


def _parent(evidence: KeyEvidence, table: str, column: str) -> str | None:
    """The table that a unique column refers to, unless the column names the rows of both."""
    parent = references.owner(evidence, table, column)
    shared = parent and references.describes(evidence, table, column, parent)
    return None if shared and not luck.doubt(evidence, table, column) else parent


def _guess(column: str, reason: str) -> PrimaryGuess:
    return PrimaryGuess(columns=[column], reason=f"{reason}, {_UNIQUE}.")


def _refers(table: str, column: str, parent: str) -> Notice:
    return _unsure(table, [column], f"it refers to table {parent!r}")


def _unsure(table: str, columns: list[str], doubt: str) -> Notice:
    if len(columns) == 1:
        found = f"column {columns[0]!r}: its values all differ, but {doubt}, so a value may come again"
    else:
        found = f"columns {columns[0]!r} and {columns[1]!r}: no pair comes twice, but {doubt}"
    entry = json.dumps({"primary_key": columns}, ensure_ascii=False)
    return Notice(
        code="doubtful_primary_key",
        detail=f"Table {table!r}, {found}. The table has no primary key, so a row that is sent again is added again. "
        f"If this is its key, declare {entry} for the table in the schema; if it has none, `[]`.",
    )


def _flawed(evidence: KeyEvidence, table: str, column: str) -> Notice:
    return Notice(
        code="doubtful_primary_key",
        detail=f"Table {table!r}, column {column!r}: it is named like the primary key, but "
        f"{evidence.flaw(table, (column,))}. The table has no key, so no other table can refer to it. Correct the "
        "file, or declare its `primary_key`: `[]` for none.",
    )
