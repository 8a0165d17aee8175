"""The keys that a schema leaves out: those that the files declare, and else those that names and values suggest."""

from collections.abc import Collection, Iterator, Mapping

from kinwise.ingest.columns.kinds import Address
from kinwise.ingest.declarations import declared_table
from kinwise.ingest.keys.evidence import KeyEvidence
from kinwise.ingest.keys.foreign import ForeignKeySearch, unanswered
from kinwise.ingest.keys.primary import KeyProposal, given_key, named_key, settled_key, standing_key
from kinwise.tables.state import Guesses, LinkEdits, Origin, ends
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema, ForeignKeySchema


def guess_keys(
    evidence: KeyEvidence,
    declared: DatasetSchema,
    edits: LinkEdits,
    origins: Mapping[str, Origin],
    old: Guesses,
    fresh: Collection[str],
    newcomers: Collection[str],
) -> Guesses:
    """Guess the keys of the `fresh` tables, and those between them and the others. The other `old` guesses stand.

    Only `newcomers`, the tables that were not stored before, can take a guessed primary key from another.
    """
    proposals = _proposals(evidence, declared, edits, origins, old, fresh, newcomers)
    keys = {table: declared_table(declared, table).primary_key or [] for table in evidence.stats}
    keys |= {table: proposal.guess.columns for table, proposal in proposals.items()}
    # A declared key that names no column is refused later.
    keys = {table: key if set(key) <= set(evidence.stats[table]) else [] for table, key in keys.items()}
    warnings = {table: notices for table, notices in old.warnings.items() if table not in fresh}
    links = declared.foreign_keys
    if links is None:
        decided = set(map(ends, (*edits.added, *edits.removed)))
        standing = _standing_links(evidence, origins, old, keys)
        links = [*edits.added, *(link for link in standing if ends(link) not in decided)]
        for table, notice in _dropped_links(origins, decided | set(map(ends, links)), fresh):
            warnings[table] = [*warnings.get(table, ()), notice]
        taken = {(link.table, column) for link in links for column in link.columns}
        # A database that declares foreign keys has no others among its own tables.
        declares = any(origin.foreign_keys for origin in origins.values())
        closed = {table for table, origin in origins.items() if declares and origin.primary_key is not None}

        def is_open(child: Address, parent: str) -> bool:
            is_new = child[0] in fresh or parent in fresh or (child[0], parent, child[1]) in decided
            if child in taken or not is_new or {child[0], parent} <= closed:
                return False
            return len(keys[parent]) > 1 or evidence.may_join(child, (parent, keys[parent][0]))

        search = ForeignKeySearch(evidence, keys, is_open)
        search.run()
        # A removed key is found again and then left out, so that its column does not go to the next best parent.
        links += [link for link in search.links if ends(link) not in decided]
        for table, notices in search.warnings.items():
            warnings[table] = [*(each for each in warnings.get(table, ()) if each not in notices), *notices]
    warnings = {table: unanswered(notices, links) for table, notices in warnings.items()}
    referred = {link.references for link in links if link.referenced_columns in (None, keys.get(link.references))}
    primary = {}
    for table, proposal in proposals.items():
        own = [link for link in links if link.table == table]
        news = table in fresh or any(link.references in fresh for link in own)
        settled = settled_key(evidence, table, proposal, table in referred, own if news else [])
        primary[table] = settled.guess
        if settled.warning or settled.guess.columns:
            others = [each for each in warnings.get(table, ()) if each.code != "doubtful_primary_key"]
            warnings[table] = [settled.warning, *others] if settled.warning else others
    return Guesses(primary_keys=primary, foreign_keys=links if declared.foreign_keys is None else [], warnings=warnings)


def _proposals(
    evidence: KeyEvidence,
    declared: DatasetSchema,
    edits: LinkEdits,
    origins: Mapping[str, Origin],
    old: Guesses,
    fresh: Collection[str],
    newcomers: Collection[str],
) -> dict[str, KeyProposal]:
    """A proposal for each table whose primary key is left to inference."""
    # A list of foreign keys turns inference off, unless it leaves a parent's key to be found.
    infers = declared.foreign_keys is None or any(
        not link.referenced_columns and declared_table(declared, link.references).primary_key is None
        for link in declared.foreign_keys
    )
    relied_on = {link.references for link in (*(declared.foreign_keys or ()), *edits.added)}
    found = {}
    for table in evidence.stats:
        before, own = old.primary_keys.get(table), origins.get(table, Origin()).primary_key
        if declared_table(declared, table).primary_key is not None or not (table in fresh or before):
            continue
        proposal = None
        if before and (before.columns or table not in fresh):
            # A key outlasts its file. Whether the new rows bear it out is checked as for a declared one.
            is_guess = before.columns != own and table not in relied_on
            proposal = standing_key(evidence, table, before, newcomers if is_guess else ())
        if not proposal and own:
            proposal = given_key(evidence, table, own, "The file declares it.")
        if proposal or infers:
            found[table] = proposal or named_key(evidence, table)
    return found


def _standing_links(
    evidence: KeyEvidence, origins: Mapping[str, Origin], old: Guesses, keys: Mapping[str, list[str]]
) -> list[ForeignKeySchema]:
    """The foreign keys that files declare and that were guessed before, as far as the tables still allow them."""
    columns = evidence.stats
    links: dict[tuple[str, ...], ForeignKeySchema] = {}
    given = [link for origin in origins.values() for link in origin.foreign_keys]
    guessed = [link for link in old.foreign_keys if link.referenced_columns == keys.get(link.references)]
    for link in (*given, *guessed):
        referenced = link.referenced_columns or keys.get(link.references, [])
        if (
            len(referenced) == len(link.columns)
            and set(link.columns) <= set(columns.get(link.table, ()))
            and set(referenced) <= set(columns.get(link.references, ()))
            and all(evidence.may_be_key(link.table, column) for column in link.columns)
            and all(
                evidence.may_join((link.table, own), (link.references, other))
                for own, other in zip(link.columns, referenced, strict=True)
            )
            and (link.table, link.columns) != (link.references, referenced)
            and (referenced == keys[link.references] or not evidence.flaw(link.references, tuple(referenced), True))
        ):
            links.setdefault(ends(link), link)
    return list(links.values())


def _dropped_links(
    origins: Mapping[str, Origin], settled: Collection[tuple[str, ...]], fresh: Collection[str]
) -> Iterator[tuple[str, Notice]]:
    for link in (link for table in fresh if table in origins for link in origins[table].foreign_keys):
        if ends(link) not in settled:
            detail = (
                f"Table {link.table!r}: the file declares that {link.columns!r} refers to table {link.references!r}, "
                "but the columns there are missing or not unique, or these are declared as another kind. It was not "
                "linked. Correct the tables, or list `foreign_keys` in the schema."
            )
            yield link.table, Notice(code="doubtful_foreign_key", detail=detail)
