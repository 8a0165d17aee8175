"""What the nouns in a name stand for: events, people, things that events refer to, or none of these.

An id that is unique among the rows so far looks the same whether it names them or what they are about. Only the
meaning of the names tells `customer_id` in `clients` from `customer_id` in `shipments`.
"""

from functools import lru_cache

import inflection

from kinwise.ingest.columns.names import Words


def _nouns(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# The nouns of one group may name the same row: `sales` can be keyed on `invoice_no`, and `refunds` cannot.
_KINDS_OF_EVENT = (
    _nouns("sale order purchase invoice receipt ticket transaction txn tx trans"),
    _nouns("payment transfer donation transaction txn tx trans"),
    _nouns("trip ride booking reservation rental ticket"),
    _nouns("visit encounter appointment admission"),
    _nouns("call ticket request complaint claim incident"),
    _nouns("review rating comment message post tweet"),
    _nouns("shipment delivery"),
    _nouns("reading measurement observation"),
    _nouns("refund return"),
    _nouns("click view pageview impression login"),
    _nouns("loan application"),
)
PEOPLE = _nouns(
    "customer cust client user member person patient employee emp staff student subscriber buyer shopper player "
    "passenger applicant visitor guest donor driver contact lead prospect"
)
GOODS = _nouns("product item article sku movie film book song track")
_KIN = (*_KINDS_OF_EVENT, PEOPLE, GOODS, _nouns("store shop branch"), _nouns("device sensor machine"))

EVENTS = frozenset().union(*_KINDS_OF_EVENT)
# An id that is called so names one row of any table.
ENTRIES = _nouns("row record entry event log")
PARTS = _nouns("item line detail")
# What a table of events, or of their parts, is called after.
LOGS = EVENTS | PARTS | _nouns("event log history activity session")
# What events are about, so that their ids come again.
ACTORS = PEOPLE | GOODS | _nouns("account card store shop branch device sensor machine session vendor supplier")
# What many rows of a table have in common, even if its first few do not.
GROUPS = _nouns(
    "category type kind class group status level tier plan segment brand color colour gender currency language "
    "department dept team city town state region province county country year month"
)
# A table that is called so says more of the rows of another, or says nothing of what it holds.
ASPECTS = _nouns(
    "label target outcome churn feature attribute profile detail demographic info score prediction train training test"
)
PLAIN = _nouns(
    "t tbl table data dataset df export extract dump file sheet upload import input output report result row record "
    "list sample main raw thing entity"
)
# An id with one of these words points at a row other than its own.
_ROLES = _nouns(
    "parent manager mgr supervisor referrer owner author creator sender recipient assignee by from to "
    "first last latest previous prev next default favorite favourite preferred"
)

# It tries dozens of patterns, and a table's name is asked about for each column of every other table.
singular = lru_cache(1 << 12)(inflection.singularize)


def is_known(noun: str) -> bool:
    return noun in LOGS or noun in ACTORS


def are_akin(one: str, other: str) -> bool:
    """Whether two nouns may name the same row.

    >>> are_akin("client", "customer"), are_akin("sale", "invoice"), are_akin("refund", "invoice")
    (True, True, False)
    """
    return one == other or any(one in group and other in group for group in _KIN)


def names_a_role(column: Words) -> bool:
    return not _ROLES.isdisjoint(column)
