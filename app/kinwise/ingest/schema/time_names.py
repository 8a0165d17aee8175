"""What the names of a table's times say: which dates a row, which ends its period, and which are overwritten."""

import re
from collections.abc import Sequence

from kinwise.ingest.columns.names import words

_FILLER = {"at", "on", "of", "date", "time", "datetime", "timestamp", "day", "dt", "ts", "dttm", "utc", "gmt", "when"}
_FILLER |= {"hour", "row", "record", "sys", "dbt"}
_CREATED = re.compile(r"create[d]?(at|on|date|time)?|creation(date|time)?|datecreated|insert(ed|ion)?|ctime")
_HAPPENED = re.compile(r"|event|occurred|happened|recorded|logged|added|entered")
_BEGUN = re.compile(
    r"open(ed)?|start(ed)?|begin|began|from|since|placed?|order(ed)?|purchased?|issued?|posted|submitted|booked|"
    r"requested|applied|sent|registered|registration|sign(ed)? ?up|join(ed)?|enrol+ed|hired?|admitted|admission"
)
_OVERWRITTEN = re.compile(r"(last)?(update[d]?|modified|modification|changed|edited)(at|on|date)?|mtime|last|latest")
_LATER = re.compile(
    r"end|ended|until|to|closed?|cancel+ed|due|expir.*|deleted|churn.*|finished|completed|resolved|returned"
)
_BIRTH = re.compile(r"birth(day|date)?|born|dob")
_VALID = r"(?:valid|validity|effective|eff) ?"
_PERIOD_START = re.compile(rf"{_VALID}(from|start|since|begin)?")
_PERIOD_END = re.compile(rf"{_VALID}(to|end|until|till|through|thru)")
_CURRENT = re.compile(r"(is ?)?(current|latest|active)( (flag|ind|indicator|version))?")


def creation_time(table: str, times: Sequence[str]) -> str | None:
    """The one of these datetime columns that says when a row came to be. None if their names leave that open.

    >>> creation_time("orders", ["updated_at", "created_at"]), creation_time("orders", ["shipped", "OrderDate"])
    ('created_at', 'OrderDate')
    >>> creation_time("click", ["account_created_at", "updated_at"]), creation_time("client", ["birth_date"])
    (None, None)
    """
    times = [name for name in times if not is_birth(name)]
    if len(times) == 1:
        return None if is_overwritten(times[0]) else times[0]
    said = {name: _subject(table, name) for name in times}
    starts = [name for name in times if period_end(table, name, times)]
    named = ([name for name in times if form.fullmatch(said[name])] for form in (_CREATED, _HAPPENED, _BEGUN))
    for found in (starts, *named):
        if found:
            return found[0] if len(found) == 1 else None
    rest = [name for name in times if not is_later(name)]
    # Two words may well name another thing's time, as `account_created_at` does.
    return rest[0] if len(rest) == 1 and " " not in said[rest[0]] else None


def period_end(table: str, start: str, times: Sequence[str]) -> str | None:
    """The column that ends the validity which `start` begins. A trip's `end` is none: a trip that is over still counts.

    >>> period_end("grade", "valid_from", ["valid_from", "valid_to"]), period_end("trip", "start", ["start", "end"])
    ('valid_to', None)
    """
    if not _PERIOD_START.fullmatch(_subject(table, start)):
        return None
    ends = [name for name in times if _PERIOD_END.fullmatch(_subject(table, name))]
    return ends[0] if len(ends) == 1 else None


def is_birth(name: str) -> bool:
    return any(map(_BIRTH.fullmatch, words(name)))


def is_overwritten(name: str) -> bool:
    """Whether a time moves on with each change, as `updated_at` and `last_login` do."""
    return any(map(_OVERWRITTEN.fullmatch, words(name)))


def is_later(name: str) -> bool:
    """Whether a time comes after its row came to be."""
    return is_overwritten(name) or any(map(_LATER.fullmatch, words(name)))


def marks_current_row(table: str, name: str) -> bool:
    """Whether a column says that a period has not ended by today, as `is_current` does."""
    return bool(_CURRENT.fullmatch(_subject(table, name)))


def _subject(table: str, name: str) -> str:
    """A name without the words that any time of this table may have."""
    own = {form for word in words(table) for form in (word, word.removesuffix("s"), word.removesuffix("es"))}
    own |= {word.removesuffix("ies") + "y" for word in words(table)}
    kept = [word for word in words(name) if word not in _FILLER]
    return " ".join(word for word in kept if word not in own or _LATER.fullmatch(word))
