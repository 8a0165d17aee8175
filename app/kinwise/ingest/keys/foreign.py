"""Guessing foreign keys.

Any column of small integers is contained in any column of ids, so values alone make a key only where chance could
not: for text, and for ids that are sparse. Otherwise a name must point at the parent, and the values must agree.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from kinwise.ingest.columns.kinds import Address
from kinwise.ingest.columns.names import words
from kinwise.ingest.keys import names
from kinwise.ingest.keys.evidence import HINTED_SHARE, NAMED_SHARE, SPARSE, KeyEvidence, Overlap
from kinwise.ingest.keys.references import claim, may_extend
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema

# A warning stays one readable sentence.
_MOST_SUGGESTIONS = 5


@dataclass
class ForeignKeySearch:
    """Finds `links`. `keys` are the primary keys, sure or not; `is_open` says which pairs may be linked."""

    evidence: KeyEvidence
    keys: Mapping[str, Sequence[str]]
    is_open: Callable[[Address, str], bool]
    links: list[ForeignKeySchema] = field(default_factory=list)
    warnings: dict[str, list[Notice]] = field(default_factory=lambda: defaultdict(list))

    def run(self) -> None:
        all_stats = self.evidence.stats
        self._words = {table: self.evidence.words(table) for table in all_stats}
        self._parents = {table: key[0] for table, key in sorted(self.keys.items()) if len(key) == 1}
        self._called = self._index()
        unnamed = [(table, name) for table in all_stats for name in all_stats[table] if not self._by_name(table, name)]
        self._by_values([(table, name) for table, name in unnamed if self._parents.get(table) != name])
        for parent, key in self.keys.items():
            if len(key) > 1:
                self._composite(parent, key)

    def _index(self) -> dict[str, list[str]]:
        """The parents that a column of each name would refer to."""
        called = defaultdict(list)
        for table, key in self._parents.items():
            own = "".join(self._words[table][key])
            # A prefix that the table's columns share may be all that tells `m_id` from any other id.
            alike = {own, "".join(words(key))} - names.GENERIC
            for name in names.id_names(table, (*names.ID_WORDS, *names.CODE_WORDS, "", own)) | alike:
                called[name].append(table)
        return called

    def _by_name(self, table: str, column: str) -> bool:
        """Link a column to the parent that most of its name speaks of. False if it speaks of none that fits."""
        split = self._words[table][column]
        for start in range(len(split)):
            named = [each for each in self._called.get("".join(split[start:]), ()) if self._may(table, column, each)]
            if named and (not start or names.is_like_id(split)):
                return self._choose(table, column, named, start)
        if table in self._parents and names.names_a_superior(split, table) and self._may(table, column, table):
            overlap = self._overlap(table, column, table)
            if overlap.rows and overlap.share >= HINTED_SHARE and self._is_hierarchy(table, column, overlap):
                return self._link(table, column, table, "Its name speaks of another row of its own table", overlap)
        return False

    def _is_hierarchy(self, table: str, column: str, overlap: Overlap) -> bool:
        """Whether some row has no superior, as the top of a hierarchy has. A shop's `manager_id` is always filled."""
        return overlap.found_rows < self.evidence.rows(table) or not self.evidence.is_integer(table, column)

    def _choose(self, table: str, column: str, parents: list[str], start: int) -> bool:
        """Link a column to the one of `parents` that fits, or warn. Its words from `start` on name the `parents`."""
        split, exact = self._words[table][column], not start
        if start:
            ending = "".join(split[start:])
            parents = [each for each in parents if ending in names.id_names(each, names.ID_WORDS)] or parents
        owners = [each for each in parents if "".join(split) in names.id_names(each, names.ID_WORDS)]
        overlaps = {each: self._overlap(table, column, each) for each in owners or parents}
        plain = bool(owners) or (exact and (names.is_like_id(split) or names.abbreviates(split, parents[0])))
        fitting = [each for each, overlap in overlaps.items() if self._fits(table, column, each, overlap, plain)]
        if len(fitting) > 1 and len({self._words[each][self._parents[each]] for each in fitting}) == 1:
            # Tables that share their key are linked to the one that the others extend.
            main = max(fitting, key=lambda each: claim(self.evidence, (each, self._parents[each]), split))
            fitting = [main] if self._words[main][self._parents[main]] == split else fitting
        if len(fitting) == 1:
            return self._link(
                table, column, fitting[0], f"Its name points at table {fitting[0]!r}", overlaps[fitting[0]]
            )
        if fitting:
            self._suggest(table, column, fitting, "its name and its values fit more than one table")
        elif plain and self._parents.get(table) != column:
            parent, overlap = max(overlaps.items(), key=lambda each: each[1].share)
            self._suggest(table, column, [parent], f"it is named after table {parent!r}, but {overlap.words} in it")
        elif exact and self._parents.get(table) != column and self._near_miss(table, column, parents[0]):
            self._suggest(table, column, parents[:1], "its name fits, but its values do not")
        return bool(fitting) or plain

    def _near_miss(self, table: str, column: str, parent: str) -> str | None:
        ends = (table, column), (parent, self._parents[parent])
        return None if all(self.evidence.is_integer(*end) for end in ends) else self.evidence.near_miss(*ends)

    def _fits(self, table: str, column: str, parent: str, overlap: Overlap, plain: bool) -> bool:
        is_key = self._parents.get(table) == column
        if is_key and not may_extend(self.evidence, (table, column), (parent, self._parents[parent])):
            return False
        if plain:
            return overlap.share >= NAMED_SHARE
        if not overlap.rows:
            return False
        if names.is_like_id(self._words[table][column]):
            return overlap.share >= HINTED_SHARE
        called = "".join(self._words[table][column]) in names.nouns(parent)
        if not called and overlap.values == overlap.rows:
            return False
        if not self.evidence.is_integer(table, column):
            return overlap.share >= (NAMED_SHARE if self.evidence.is_text(table, column) else HINTED_SHARE)
        # A film's `rating` of 1 to 5 is no key to the table `ratings`: it would leave most of that table unused.
        spread = 2 * overlap.values >= min(overlap.rows, self.evidence.rows(parent))
        return called and spread and overlap.share >= HINTED_SHARE

    def _by_values(self, columns: list[Address]) -> None:
        evidence = self.evidence
        fitting: dict[Address, dict[str, Overlap]] = defaultdict(dict)
        texts = [child for child in columns if evidence.is_text(*child)]
        integers = [child for child in columns if evidence.is_integer(*child)]
        ids = [child for child in integers if self._like_id(*child)]
        for parent, key in self._parents.items():
            alike = texts
            if evidence.is_integer(parent, key):
                # Any small integers are within dense ids.
                may_be_sparse = len(ids) < len(integers) and any(self.is_open(child, parent) for child in integers)
                alike = integers if may_be_sparse and evidence.density(parent, key) < SPARSE else ids
            tried = [child for child in alike if self.is_open(child, parent)]
            for child in evidence.mostly_within(tried, parent, key):
                if evidence.can_be_key(*child) and (overlap := self._overlap(*child, parent)).share >= HINTED_SHARE:
                    fitting[child][parent] = overlap
        for (table, column), overlaps in fitting.items():
            telling = [
                each for each in overlaps if evidence.is_beyond_chance((table, column), (each, self._parents[each]))
            ]
            if len(telling) == 1:
                self._link(
                    table, column, telling[0], "Its values are unlikely to match by chance", overlaps[telling[0]]
                )
            elif telling or self._like_id(table, column):
                likeliest = sorted(telling or overlaps, key=lambda each: (each == table, evidence.rows(each)))
                if likeliest != [table]:
                    self._suggest(table, column, likeliest, "its values fit, but its name points at no table")

    def _composite(self, parent: str, key: Sequence[str]) -> None:
        for table, split in self._words.items():
            by_words = {each: column for column, each in split.items()}
            columns = [by_words.get(self._words[parent][part], "") for part in key]
            if not all(columns) or set(columns) == set(self.keys.get(table, ())):
                continue
            if all(self.is_open((table, column), parent) for column in columns):
                overlap = self.evidence.overlap(table, tuple(columns), parent, tuple(key))
                if overlap.rows and overlap.share >= HINTED_SHARE:
                    reason = f"Its columns are named like the key of table {parent!r}, and {overlap.words} there."
                    self._add(table, columns, parent, reason)

    def _may(self, table: str, column: str, parent: str) -> bool:
        itself = (table, column) == (parent, self._parents[parent])
        # In its own table, `customer_code` is a second name of the row, unlike `parent_customer_id`.
        alias = table == parent and table in self._called.get("".join(self._words[table][column]), ())
        return (
            not (itself or alias) and self.is_open((table, column), parent) and self.evidence.can_be_key(table, column)
        )

    def _like_id(self, table: str, column: str) -> bool:
        return names.is_like_reference(self._words[table][column])

    def _overlap(self, table: str, column: str, parent: str) -> Overlap:
        return self.evidence.overlap(table, (column,), parent, (self._parents[parent],))

    def _link(self, table: str, column: str, parent: str, why: str, overlap: Overlap) -> bool:
        found = f"{overlap.words} in {parent}.{self._parents[parent]}" if overlap.rows else "it has no values yet"
        self._add(table, [column], parent, f"{why}, and {found}.")
        return True

    def _add(self, table: str, columns: list[str], parent: str, reason: str) -> None:
        key = list(self.keys[parent])
        self.links.append(
            ForeignKeySchema(table=table, columns=columns, references=parent, referenced_columns=key, reason=reason)
        )

    def _suggest(self, table: str, column: str, parents: Sequence[str], why: str) -> None:
        entry = json.dumps({"table": table, "columns": [column], "references": parents[0]}, ensure_ascii=False)
        shown = " or ".join(map(repr, parents[:_MOST_SUGGESTIONS]))
        remedy = f"To link it, add {entry} to the schema's `foreign_keys`."
        if cause := self._near_miss(table, column, parents[0]):
            remedy = f"{cause} {remedy}"
        detail = f"{_opening(table, column)} {shown}, and was not linked: {why}. {remedy}"
        self.warnings[table].append(Notice(code="doubtful_foreign_key", detail=detail))


def unanswered(notices: Sequence[Notice], links: Sequence[ForeignKeySchema]) -> list[Notice]:
    """The warnings that still hold: a column that was in doubt may since have found its parent."""
    linked = tuple(_opening(link.table, *link.columns) for link in links if len(link.columns) == 1)
    return [notice for notice in notices if not notice.detail.startswith(linked)]


def _opening(table: str, column: str) -> str:
    return f"Table {table!r}, column {column!r} may refer to table"
