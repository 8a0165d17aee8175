"""Which way a unique column and another table's column refer, before either is known to be a key."""

from collections.abc import Iterator
from enum import IntEnum

from kinwise.ingest.columns.kinds import Address
from kinwise.ingest.columns.names import Words
from kinwise.ingest.keys import names, subjects
from kinwise.ingest.keys.evidence import ENOUGH_ROWS, HINTED_SHARE, NAMED_SHARE, SPARSE, KeyEvidence
from kinwise.ingest.keys.names import Likeness


class Support(IntEnum):
    """How plainly another table refers to a column."""

    NONE = 0
    VALUES = 1
    NAME = 2


def id_columns(evidence: KeyEvidence, table: str) -> list[str]:
    """The columns that can be nothing but the table's own id, best first: `customer_id` in `customers`, then `id`."""
    ids, split = names.id_names(table, names.ID_WORDS), evidence.words(table)
    joined = {column: "".join(split[column]) for column in sorted(split)}
    return [
        *(column for column, name in joined.items() if name in ids),
        *(column for column, name in joined.items() if name in ("id", "uuid", "guid", "pk")),
    ]


def claim(evidence: KeyEvidence, address: Address, name: Words) -> tuple[int | str, ...]:
    """Of the tables that have a row for each value of an id called `name`, the greatest is the one that it names."""
    table, split = address[0], evidence.words(address[0])
    likeness, is_log = names.likeness(name, table), names.is_log(table)
    return (
        Likeness.NONE if likeness == Likeness.START and is_log else likeness,
        "".join(name) in names.nouns(table),
        evidence.rows(table),
        not is_log,
        not names.is_aspect(table),
        # A table of ids alone links others.
        len(split) == 1 or not all(map(names.is_like_id, split.values())),
        names.last_word(table).startswith(name[:1]),
        names.held(table) in subjects.ACTORS,
        len(split),
        -len(table),
        table,
    )


def may_extend(evidence: KeyEvidence, child: Address, parent: Address) -> bool:
    """Of two unique columns with the same values, whether `child` is the one that refers to the other.

    Two tables with the same columns are parts of one, such as two years' sales, and neither does.
    """
    name = evidence.words(child[0])[child[1]]
    alike = evidence.stats[child[0]].keys() == evidence.stats[parent[0]].keys()
    return not alike and claim(evidence, child, name) < claim(evidence, parent, name)


def comparable(evidence: KeyEvidence, child: Address, parent: Address) -> bool:
    """Whether a column's values, whatever its name, could show that it refers to another."""
    if evidence.is_integer(*parent):
        return evidence.is_integer(*child)
    return evidence.is_text(*child)


def is_about(table: str, column: Words) -> bool:
    """Whether a table's name says that its rows are events of what this id names, as `orders` are of a customer."""
    noun = names.subject(column)
    return names.is_log(table) and noun in subjects.ACTORS and noun != names.held(table)


def named_owner(evidence: KeyEvidence, table: str, column: str) -> str | None:
    """The table that a column is named after, more plainly than after its own."""
    name = evidence.words(table)[column]
    best = max(sorted(evidence.stats), key=lambda other: names.likeness(name, other))
    return best if names.likeness(name, best) > max(names.likeness(name, table), Likeness.START) else None


def owner(evidence: KeyEvidence, table: str, column: str) -> str | None:
    """The other table whose rows a unique column names, if there is one."""
    if named := named_owner(evidence, table, column):
        return named
    address, name = (table, column), evidence.words(table)[column]
    sharing = [
        other
        for other in namesakes(evidence, address)
        if _sure_key(evidence, other[0]) in (None, [other[1]])
        and not is_about(other[0], name)
        and may_extend(evidence, address, other)
        and evidence.is_unique(*other)
        and _share(evidence, address, other) >= NAMED_SHARE
    ]
    if sharing:
        return max(sharing, key=lambda other: claim(evidence, other, name))[0]
    if names.likeness(name, table) < Likeness.END:
        for other in sorted(evidence.stats.keys() - {table}):
            key = _sure_key(evidence, other) or ()
            if len(key) == 1 and _shows_by_values(evidence, [address], (other, key[0])):
                return other
    return None


def describes(evidence: KeyEvidence, table: str, column: str, parent: str) -> bool:
    """Whether a table is named as more columns for `parent`, and has exactly one row for each of its many rows."""
    if not names.is_aspect(table) or not evidence.rows(table) == evidence.rows(parent) >= ENOUGH_ROWS:
        return False
    shared = [other for each, other in namesakes(evidence, (table, column)) if each == parent]
    key = _sure_key(evidence, parent) or shared
    return len(key) == 1 and _share(evidence, (table, column), (parent, key[0])) == 1


def support(evidence: KeyEvidence, table: str, column: str) -> Support:
    """Whether another table seems to refer to a unique column."""
    address, name = (table, column), evidence.words(table)[column]
    like_id, whole = names.is_like_id(name), evidence.is_integer(*address)
    others = [(other, each) for other in evidence.stats if other != table for each in evidence.stats[other]]
    called = names.id_names(table, (*names.ID_WORDS, *names.CODE_WORDS, "", "".join(name)))
    after_table = [child for child in others if "".join(evidence.words(child[0])[child[1]]) in called]
    # Any small integers are within any others, so these need a name, or else must count the rows off.
    is_id = like_id or not whole or "".join(name) in names.nouns(table)
    named = [*namesakes(evidence, address), *after_table] if is_id else []
    named += after_table if not is_id and evidence.density(*address) == 1 else []
    for child in named:
        plain = like_id or child in after_table
        if (
            evidence.can_be_key(*child)
            and (plain or not evidence.is_unique(*child))
            and _share(evidence, child, address) >= (HINTED_SHARE if names.is_log(table) else NAMED_SHARE)
        ):
            return Support.NAME
    return Support.VALUES if _shows_by_values(evidence, others, address) else Support.NONE


def namesakes(evidence: KeyEvidence, address: Address) -> Iterator[Address]:
    """The columns of other tables that have this one's name, unless any two tables might."""
    alike = {other for spelling in evidence.spellings(*address) for other in evidence.spelt_as[spelling]}
    return (other for other in sorted(alike) if other[0] != address[0] and evidence.may_join(other, address))


def _sure_key(evidence: KeyEvidence, table: str) -> list[str] | None:
    """The key that a table has whatever other tables hold."""
    declared = evidence.declared_key(table)
    if declared is not None:
        return declared if set(declared) <= evidence.stats[table].keys() else []
    return next(([column] for column in id_columns(evidence, table) if evidence.is_unique(table, column)), None)


def _share(evidence: KeyEvidence, child: Address, parent: Address) -> float:
    return evidence.overlap(child[0], child[1:], parent[0], parent[1:]).share


def _shows_by_values(evidence: KeyEvidence, children: list[Address], parent: Address) -> bool:
    if evidence.is_integer(*parent) and evidence.density(*parent) >= SPARSE:
        return False
    tried = [child for child in children if comparable(evidence, child, parent)]
    return any(
        evidence.can_be_key(*child) and evidence.is_beyond_chance(child, parent)
        for child in evidence.mostly_within(tried, *parent)
    )
