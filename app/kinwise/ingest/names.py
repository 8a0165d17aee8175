"""What a column's name says of its values."""

import re
from typing import Literal

Label = Literal["identifier", "contact", "place"]

_DATES = {"date", "day", "at", "on", "dt", "dob", "datum", "fecha", "birthdate", "birthday", "created", "updated"}
_IDENTIFIERS = {"id", "uuid", "guid", "code", "sku", "isbn", "ean", "upc", "barcode", "ssn", "iban"}
_CONTACTS = {"phone", "telephone", "tel", "fax"}
_PLACES = {"zip", "zipcode", "postcode", "postalcode", "postal", "plz", "fips"}
_NUMBERS = {"number", "no", "nr", "num"}
_NUMBERED = {"account", "card", "customer", "employee", "invoice", "order", "policy", "serial", "ticket", "tracking"}
_MEASURES = {"of", "per", "by", "n", "num", "count", "total", "mean", "avg", "is", "has", "minutes", "cost", "price"}


def is_named_like_date(name: str) -> bool:
    words = _words(name)
    return words[-1] in _DATES or (words[0] == "date" and words[-1] not in ("id", "key"))


def label_of(name: str) -> Label | None:
    """The sort of label that a name stands for. None for what may be a measurement.

    >>> [label_of(name) for name in ("StoreID", "zip_code", "phone_number", "paid", "lines_of_code", "num_items")]
    ['identifier', 'place', 'contact', None, None, None]
    """
    *before, last = _words(name)
    if _MEASURES.intersection(before):
        return None
    subject = before[-1] if before and last in (*_NUMBERS, "code") else last
    if subject in _PLACES:
        return "place"
    if subject in _CONTACTS or (subject == "mobile" and last in _NUMBERS):
        return "contact"
    return "identifier" if last in _IDENTIFIERS or (last in _NUMBERS and subject in _NUMBERED) else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
