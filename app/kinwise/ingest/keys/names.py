"""What the names of tables and columns say about keys, whatever their case, separators and number."""

import re
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache

from kinwise.ingest.columns.names import Words, words
from kinwise.ingest.keys import subjects
from kinwise.ingest.keys.subjects import singular

ID_WORDS = ("id", "uuid", "guid", "key", "pk", "sk", "fk")
CODE_WORDS = ("code", "no", "nr", "num", "number", "ref", "sku")
# Columns of these names in two tables need have nothing to do with each other.
GENERIC = frozenset((*ID_WORDS, *CODE_WORDS, "rowid", "index", "name", "title", "label", "value", "type")) - {"sku"}

_MARKS = ("pk", "sk", "fk")
_TABLE_AFFIXES = frozenset(("tbl", "t", "dim", "fact", "fct", "stg", "raw", "table", "data", "dataset", "export"))
_SUPERIORS = re.compile(r"(parent|manager|mgr|supervisor|boss|mentor|referrer|(reports|reply)to|referredby)(id)?")
_STAMPS = re.compile(r"(event|log|snapshot)?(date|time|datetime|timestamp|ts|at)|occurredat|asof(date)?")
_JOINED = re.compile(r"(.+?)(id|key|number|no|code)")


class Likeness(IntEnum):
    """How far an id is named after a table. The examples are for `customer_id`."""

    NONE = 0
    START = 1  # customer_churn
    END = 2  # shop_customers, and `customers` for `cust_id`
    WHOLE = 3  # customers


def column_words(columns: Collection[str]) -> dict[str, Words]:
    """Each column's words, less a letter or two that all of them start with, as in `o_custkey`."""
    split = {column: words(column) for column in columns}
    # `SK_ID_CURR` says twice that it is a key.
    split = {column: each[each[0] in _MARKS if "id" in each[1:] else 0 :] for column, each in split.items()}
    starts = {each[0] if len(each) > 1 else "" for each in split.values()}
    prefixed = len(split) > 1 and len(starts) == 1 and 0 < len(min(starts)) <= 2 and min(starts) != "id"
    return {column: _parted(each[prefixed:]) for column, each in split.items()}


def _parted(column: Words) -> Words:
    """`userid` is two words, and `valid` is one."""
    joined = _JOINED.fullmatch(column[-1]) if column else None
    return (*column[:-1], *joined.groups()) if joined and subjects.is_known(joined[1]) else column


@lru_cache(1 << 12)
def nouns(table: str) -> frozenset[str]:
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
            singulars = {last, singular(last), last.removesuffix("s"), last.removesuffix("es")}
            found |= {start + each for each in singulars if each}
    return frozenset(found)


@lru_cache(1 << 14)
def id_names(table: str, endings: Words) -> frozenset[str]:
    """The ways to name a key after its table, with no separators."""
    return frozenset(name for noun in nouns(table) for end in endings for name in (noun + end, end + noun))


def abbreviates(column: Words, table: str) -> bool:
    """Whether a key's name shortens its table's, as `cust_id` and `custkey` do `customers`."""
    stems = _stems("".join(column))
    return bool(stems) and any(noun.startswith(stems) for noun in nouns(table))


@lru_cache(1 << 14)
def _stems(name: str) -> tuple[str, ...]:
    stems = (name.removesuffix(end) for end in (*ID_WORDS, *CODE_WORDS) if name.endswith(end))
    return tuple(stem for stem in stems if len(stem) >= 3)


@lru_cache(1 << 12)
def last_word(table: str) -> str:
    """What a table holds, whatever its prefix: `orders` of `olist_orders_dataset`."""
    return next((word for word in words(table)[::-1] if word not in _TABLE_AFFIXES and not word.isdigit()), table)


def is_like_id(column: Words) -> bool:
    return bool(column) and (column[-1] in (*ID_WORDS, *CODE_WORDS) or column[0] in ("id", *_MARKS))


def has_id_word(column: Words) -> bool:
    """Whether a name is an id's, and not just a code's or a number's."""
    return is_like_id(column) and (column[-1] in ID_WORDS or column[0] in ID_WORDS)


def is_like_reference(column: Words) -> bool:
    """Whether a name says that its values are some row's id, as `author_id` and `created_by` do."""
    return len(column) > 1 and column[-1] in (*ID_WORDS, "by")


def subject(column: Words) -> str:
    """What an id is the id of: `customer` for `old_customer_no`. Empty for a bare `id` or `code`."""
    return next((singular(word) for word in column[::-1] if word not in (*ID_WORDS, *CODE_WORDS)), "")


def likeness(column: Words, table: str) -> Likeness:
    name, last = "".join(column), last_word(table)
    if column and column[0] in CODE_WORDS and column[-1] != singular(column[-1]):
        # `num_orders` counts them.
        return Likeness.NONE
    if name in id_names(table, (*ID_WORDS, *CODE_WORDS)):
        return Likeness.WHOLE
    if abbreviates(column, last) or "".join(column[-2:]) in id_names(last, ID_WORDS):
        return Likeness.END
    return Likeness.START if abbreviates(column, table) else Likeness.NONE


@lru_cache(1 << 12)
def held(table: str) -> str:
    """What a table's rows are, as far as a known noun says: `order` for `customer_orders_march`."""
    *before, last = ["", *filter(subjects.is_known, map(singular, words(table)))]
    # A customer's details are one row, and an order's are many.
    return before[-1] if last == "detail" and before[-1] in subjects.ACTORS else last


def is_log(table: str) -> bool:
    """Whether a table is named for events or their parts. `order_items` is, and `items` is not."""
    noun = held(table)
    return noun in subjects.LOGS and (noun not in subjects.GOODS or last_word(table) not in nouns(table))


def is_aspect(table: str) -> bool:
    """Whether a table is named for more that is known of some rows, as `labels` and `user_profile` are."""
    return singular(last_word(table)) in subjects.ASPECTS


def is_plain(table: str) -> bool:
    """Whether a table's name says nothing of what its rows are, as `data`, `Sheet1` and `train` do not."""
    return is_aspect(table) or not subjects.PLAIN.isdisjoint(_bare_forms(last_word(table)))


def _bare_forms(word: str) -> tuple[str, str]:
    bare = word.lower().rstrip("0123456789")
    return bare, singular(bare)


def is_plural(table: str) -> bool:
    return not is_plain(table) and singular(word := last_word(table)) != word


def is_like_stamp(column: Words) -> bool:
    """Whether a name dates the row itself, as `timestamp` and `order_date` do, and `signup_date` does not."""
    own = column[1:] if len(column) > 1 and column[0] in subjects.EVENTS else column
    return bool(_STAMPS.fullmatch("".join(own)))


def names_a_superior(column: Words, table: str) -> bool:
    """Whether a name means another row of the same table, as `manager_id` and `ReportsTo` do."""
    return bool(_SUPERIORS.fullmatch("".join(word for word in column if word not in nouns(table))))
