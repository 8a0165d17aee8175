"""Kinds that the forms of cells do not give: codes, identifiers and free text."""

import re
from collections.abc import Callable, Collection, Sequence
from statistics import fmean

from kinwise.ingest.columns.names import label_of
from kinwise.ingest.columns.spellings.lookalikes import is_code
from kinwise.tables.column_stats import Form
from kinwise.tables.layout import Kind

# Among fewer values, it says little that they all differ.
_ENOUGH = 20
_NEARLY_ALL = 0.95
_PHONE = re.compile(r"\+\d{1,3}( \d{3}){3}|\+\d{10,14}")
_TOKEN = re.compile(r"(?i)\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|[0-9a-f]{24,64}|[^@\s]+@[^@\s]{1,255}\.\w+")


def guess(
    name: str, forms: Collection[Form], sample: Sequence[str], variety: Callable[[], tuple[int, int]]
) -> tuple[Kind, str] | None:
    """A kind and the reason for it. `variety` counts the column's values and its distinct values."""
    if not sample or "time" in forms or "boolean" in forms:
        return None
    label = "contact" if all(map(_PHONE.fullmatch, sample)) else label_of(name)
    if "number" in forms and "integer" not in forms and label != "contact":
        label = None
    if label == "place" and "number" in forms:
        return "nominal", "It is named like a postal code."
    tokens = all(_TOKEN.fullmatch(text.strip()) for text in sample)
    if tokens or label in ("identifier", "contact"):
        count, distinct = variety()
        if count >= _ENOUGH and distinct >= _NEARLY_ALL * count:
            sign = "It holds UUIDs, hashes or e-mail addresses" if tokens else "It looks like an identifier"
            return "key", f"{sign}, and nearly all its values differ, so it is not learnt from."
        if "number" in forms and label == "contact" and all(len(text) > 6 for text in sample):
            return "nominal", "It looks like a telephone number."
        if "number" in forms and label == "identifier" and distinct < count:
            return "nominal", "It is named like a code, and its values repeat."
    if "number" in forms:
        return None
    if _is_prose(sample):
        return "text", "Its values are several words long, and most of them differ."
    code = next(filter(is_code, sample), None)
    if code and all(text.isdigit() or is_code(text) for text in sample):
        return "nominal", f"Values such as {code[:80]!r} are written as codes are, not as numbers."
    return None


def _is_prose(sample: Sequence[str]) -> bool:
    distinct = set(sample)
    if 2 * len(distinct) < max(len(sample), _ENOUGH):
        return False
    return fmean(len(re.findall(r"[^\W\d_]{2,}", text[:500])) for text in distinct) >= 4
