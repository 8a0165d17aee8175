"""What a column's name says of its values."""

import re
from functools import lru_cache
from typing import Literal

Words = tuple[str, ...]
Label = Literal["identifier", "contact", "place"]

_DATES = {"date", "day", "at", "on", "dt", "dob", "datum", "fecha", "birthdate", "birthday", "created", "updated"}
_DATES |= {"joined", "issued", "opened", "closed", "born", "shipped", "delivered", "timestamp"}
_IDENTIFIERS = {"id", "uuid", "guid", "code", "sku", "isbn", "ean", "upc", "barcode", "ssn", "iban"}
_CONTACTS = {"phone", "telephone", "tel", "fax"}
_PLACES = {"zip", "zipcode", "postcode", "postalcode", "postal", "plz", "fips"}
_NUMBERS = {"number", "no", "nr", "num"}
_NUMBERED = {"account", "card", "customer", "employee", "invoice", "order", "policy", "serial", "ticket", "tracking"}
_MEASURES = {"of", "per", "by", "n", "num", "count", "total", "mean", "avg", "is", "has", "minutes", "cost", "price"}


@lru_cache(maxsize=1 << 16)
def words(name: str) -> Words:
    """Split a name into lower-case words.

    >>> words("SupportRepID"), words("order no.")
    (('support', 'rep', 'id'), ('order', 'no'))
    """
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def is_named_like_date(name: str) -> bool:
    split = words(name) or ("",)
    return split[-1] in _DATES or (split[0] == "date" and split[-1] not in ("id", "key"))


def is_named_like_birth(name: str) -> bool:
    return not {"birth", "birthday", "birthdate", "born", "dob"}.isdisjoint(words(name))


def label_of(name: str) -> Label | None:
    """The sort of label that a name stands for. None for what may be a measurement.

    >>> [label_of(name) for name in ("StoreID", "zip_code", "phone_number", "paid", "lines_of_code", "num_items")]
    ['identifier', 'place', 'contact', None, None, None]
    """
    *before, last = words(name) or ("",)
    if _MEASURES.intersection(before):
        return None
    subject = before[-1] if before and last in (*_NUMBERS, "code") else last
    if subject in _PLACES:
        return "place"
    if subject in _CONTACTS or (subject == "mobile" and last in _NUMBERS):
        return "contact"
    return "identifier" if last in _IDENTIFIERS or (last in _NUMBERS and subject in _NUMBERED) else None
