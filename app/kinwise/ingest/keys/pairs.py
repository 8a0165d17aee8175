"""Primary keys of two columns."""

from collections.abc import Collection
from itertools import combinations

from kinwise.ingest.keys import names, subjects
from kinwise.ingest.keys.evidence import ENOUGH_ROWS, HINTED_SHARE, KeyEvidence
from kinwise_schemas.datasets import ForeignKeySchema

# Two tables that share more columns hold the same kind of row, and the pairs to try grow with the square.
_MOST_SHARED = 8


def referred_pair(evidence: KeyEvidence, table: str) -> list[str] | None:
    """The one unique pair of columns that another table repeats under the same names, as a place and an hour."""
    if evidence.rows(table) < ENOUGH_ROWS:
        return None
    split, found = evidence.words(table), set()
    for child in evidence.stats.keys() - {table}:
        theirs = {name: column for column, name in evidence.words(child).items()}
        shared = [column for column, name in split.items() if name in theirs and "".join(name) not in names.GENERIC]
        for pair in combinations(shared, 2) if len(shared) <= _MOST_SHARED else ():
            columns = tuple(theirs[split[column]] for column in pair)
            if (
                all(_is_part(evidence, table, column) for column in pair)
                and _is_least_unique(evidence, table, pair)
                and all(evidence.may_join((child, own), (table, key)) for own, key in zip(columns, pair, strict=True))
            ):
                overlap = evidence.overlap(child, columns, table, pair)
                if overlap.values < overlap.rows and overlap.share >= HINTED_SHARE:
                    found.add(pair)
    return list(found.pop()) if len(found) == 1 else None


def linked_pair(evidence: KeyEvidence, table: str, links: Collection[ForeignKeySchema]) -> list[str] | None:
    """The two foreign keys that a table holds and nothing else, if no pair comes twice."""
    columns = list(evidence.stats[table])
    linked = {column for link in links for column in link.columns}
    return columns if len(columns) == 2 and set(columns) == linked and evidence.is_unique(table, *columns) else None


def likely_pair(evidence: KeyEvidence, table: str, links: Collection[ForeignKeySchema]) -> list[str] | None:
    """A unique pair that may be luck: a foreign key with a line's number, or the only two foreign keys."""
    split = evidence.words(table)
    linked = [column for column in split if any(link.columns == [column] for link in links)]
    numbers = [column for column in sorted(split) if column not in linked and _numbers_lines(split[column])]
    wholes = [column for column in sorted(linked) if names.subject(split[column]) in subjects.EVENTS]
    pairs = [(whole, number) for whole in wholes for number in numbers]
    if len(linked) == 2 and not any(map(names.is_like_stamp, split.values())):
        pairs.append((linked[0], linked[1]))
    enough = evidence.rows(table) >= ENOUGH_ROWS
    return next((list(pair) for pair in pairs if enough and _is_least_unique(evidence, table, pair)), None)


def _numbers_lines(column: tuple[str, ...]) -> bool:
    name = "".join(column)
    return any(name.endswith(part + end) for part in subjects.PARTS for end in ("", "id", *names.CODE_WORDS))


def _is_part(evidence: KeyEvidence, table: str, column: str) -> bool:
    """Whether a column is a label or a time, and no measurement."""
    name = evidence.words(table)[column]
    is_label = (
        names.is_like_id(name)
        or "".join(name).endswith("key")
        or names.subject(name) in subjects.ACTORS | subjects.GROUPS
    )
    return is_label or evidence.is_text(table, column) or evidence.is_time(table, column)


def _is_least_unique(evidence: KeyEvidence, table: str, pair: tuple[str, str]) -> bool:
    return evidence.is_unique(table, *pair) and not any(evidence.is_unique(table, column) for column in pair)
