"""What the names of tables and columns say about keys, whatever their case, separators and number."""

import re
from collections.abc import Collection
from functools import lru_cache

import inflection

from kinwise.ingest.columns.names import Words, words

ID_WORDS = ("id", "uuid", "guid", "key", "pk", "sk", "fk")
CODE_WORDS = ("code", "no", "nr", "num", "number", "ref", "sku")
# Columns of these names in two tables need have nothing to do with each other.
GENERIC = frozenset((*ID_WORDS, *CODE_WORDS, "rowid", "index", "name", "title", "label", "value", "type")) - {"sku"}

_MARKS = ("pk", "sk", "fk")
_TABLE_AFFIXES = frozenset(("tbl", "t", "dim", "fact", "fct", "stg", "raw", "table", "data", "dataset", "export"))
_SUPERIORS = re.compile(r"(parent|manager|mgr|supervisor|boss|mentor|referrer|(reports|reply)to|referredby)(id)?")
_LOGS = re.compile(
    r"(event|log|click|view|visit|login|reading|measurement|transaction|payment|purchase|sale|order|rating|review|call"
    r"|message|item|line|detail)s?|history|activity|activities"
)
_ENTRIES = frozenset(
    ("row", "record", "entry", "txn", "tx", "trans", "invoice", "receipt", "ticket", "request", "booking", "trip")
)
_STAMPS = re.compile(r"(event|log)?(date|time|datetime|timestamp|ts|at)|occurredat")
# It tries dozens of patterns, and a table's name is asked about for each column of every other table.
_singular = lru_cache(inflection.singularize)


def column_words(columns: Collection[str]) -> dict[str, Words]:
    """Each column's words, less a letter or two that all of them start with, as in `o_custkey`."""
    split = {column: words(column) for column in columns}
    # `SK_ID_CURR` says twice that it is a key.
    split = {column: each[each[0] in _MARKS if "id" in each[1:] else 0 :] for column, each in split.items()}
    starts = {each[0] if len(each) > 1 else "" for each in split.values()}
    prefixed = len(split) > 1 and len(starts) == 1 and 0 < len(min(starts)) <= 2 and min(starts) != "id"
    return {column: each[prefixed:] for column, each in split.items()}


def nouns(table: str) -> set[str]:
    """What one row of a table may be called, with no separators. Not all are words.

    >>> sorted(nouns("dbo.tblCategories"))
    ['categori', 'categorie', 'categories', 'category']
    """
    found = set()
    for name in {max(table.split(".")[::-1], key=lambda part: any(map(str.isalpha, part))), table.split(".")[-1]}:
        kept = [word for word in words(name) if word not in _TABLE_AFFIXES and not word.isdigit()] or words(name)
        if kept:
            start, last = "".join(kept[:-1]), kept[-1]
            # The library alone makes `cooky` of `cookies`, and `drife` of `drives`.
            singulars = {last, _singular(last), last.removesuffix("s"), last.removesuffix("es")}
            found |= {start + each for each in singulars if each}
    return found


def id_names(table: str, endings: Words) -> set[str]:
    """The ways to name a key after its table, with no separators."""
    return {name for noun in nouns(table) for end in endings for name in (noun + end, end + noun)}


def abbreviates(column: Words, table: str) -> bool:
    """Whether a key's name shortens its table's, as `cust_id` and `custkey` do `customers`."""
    name = "".join(column)
    stems = (name.removesuffix(end) for end in (*ID_WORDS, *CODE_WORDS) if name.endswith(end))
    return any(len(stem) >= 3 and noun.startswith(stem) for stem in stems for noun in nouns(table))


def last_word(table: str) -> str:
    """What a table holds, whatever its prefix: `orders` of `olist_orders_dataset`."""
    return next((word for word in words(table)[::-1] if word not in _TABLE_AFFIXES and not word.isdigit()), table)


def is_like_id(column: Words) -> bool:
    return bool(column) and (column[-1] in (*ID_WORDS, *CODE_WORDS) or column[0] in ("id", *_MARKS))


def names_a_log(table: str, key: Words) -> bool:
    """Whether a table's rows are events or parts of something else that its `key` names, as in `user_events`."""
    logs = [word for word in words(table) if _LOGS.fullmatch(word)]
    return bool(logs) and not abbreviates(key, logs[-1]) and not abbreviates(key[-2:], logs[-1])


def names_an_event(word: str) -> bool:
    """Whether an id that is called so names one row of a log, as `txn_id` does."""
    return bool(_LOGS.fullmatch(word)) or word in _ENTRIES


def is_like_stamp(column: Words) -> bool:
    """Whether a name dates the row itself, as `timestamp` does and `signup_date` does not."""
    return bool(_STAMPS.fullmatch("".join(column)))


def names_a_superior(column: Words, table: str) -> bool:
    """Whether a name means another row of the same table, as `manager_id` and `ReportsTo` do."""
    return bool(_SUPERIORS.fullmatch("".join(word for word in column if word not in nouns(table))))
