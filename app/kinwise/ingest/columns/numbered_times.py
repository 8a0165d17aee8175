"""Numbers that may be times, by their column's name and their range."""

import re
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from kinwise.ingest.columns.names import is_named_like_date, label_of, words
from kinwise.tables.counted_times import COUNT_PATTERN, epoch_format

# The least number that `suspected_format` takes for a time, whatever its column is named.
LEAST_SUSPECT = 19_000_000

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "epoch_s"),
    **dict.fromkeys(("ms", "msec", "milli", "millis", "milliseconds"), "epoch_ms"),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), "epoch_us"),
    **dict.fromkeys(("ns", "nsec", "nano", "nanos", "nanoseconds"), "epoch_ns"),
}
_STAMP = re.compile(r".*(timestamp|datetime|unixtime|epoch)|ts|tstamp|unix|posix|utc|dttm|[cma]time")
_EVENT = re.compile(r"(last)?(created|updated|modified|published|posted|expires|seen|login)(at|on)?")
_SPANS = {"elapsed", "duration", "latency", "delta", "diff", "offset", "interval", "age", "spent", "taken", "lag"}
_SPANS |= {"response", "run", "running", "cpu", "wall", "wait", "exec", "execution", "processing", "load", "lap", "up"}
_AMOUNTS = {"amount", "price", "cost", "revenue", "sales", "income", "profit", "balance", "budget", "value", "cap"}
_AMOUNTS |= {"total", "sum", "count", "mean", "avg", "per", "volume", "population", "size", "bytes", "shares", "views"}
_LABELS = {"id", "key", "number", "no", "nr", "num", "ref", "account", "mobile", "cell", "npi"}
_DAY = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_PACKED = {"%Y%m%d": rf"{_DAY}(\.0+)?", "%Y%m%d%H%M%S": rf"{_DAY}([01]\d|2[0-3])([0-5]\d){{2}}"}
# The spreadsheet day numbers of 1927 to 2064.
_SERIALS = (10_000, 60_000)
# With a time's name, these are worth a warning.
_POSSIBLE_TIMES = (datetime(1973, 1, 1), datetime(2300, 1, 1))


def evident_format(name: str, texts: Collection[str], *, declared: bool) -> str | None:
    """The unit since 1970 of a column that is `declared` a time or named as one, and whose values all agree.

    >>> [evident_format(name, ["1709287200"], declared=False) for name in ("createdAt", "phone", "cpu_time", "time_ns")]
    ['epoch_s', None, None, None]
    """
    if not (declared or _names_a_time(name)):
        return None
    found = set(map(epoch_format, texts))
    if len(found) > 1:
        return None
    named = {_UNITS[word] for word in words(name) if word in _UNITS}
    return found.pop() if declared or named <= found else None


def suspected_format(name: str, texts: Collection[str]) -> tuple[str, str] | None:
    """The format in which a column's numbers may be times, and one of them."""
    is_other = _names_something_else(name)
    if (is_other and words(name)[-1] != "time") or not all(re.fullmatch(COUNT_PATTERN, text) for text in texts):
        return None
    # Zero and -1 stand for no time.
    if not (texts := [text for text in texts if float(text.replace(",", ".")) not in (0, -1)]):
        return None
    for time_format, pattern in _PACKED.items():
        if all(re.fullmatch(pattern, text) for text in texts):
            return time_format, texts[0]
    if is_other or not may_name_a_time(name):
        recent = (datetime(2000, 1, 1), datetime.now(UTC).replace(tzinfo=None) + timedelta(days=730))
        unit, *others = {epoch_format(text, recent) for text in texts}
        return (unit, texts[0]) if unit and not others else None
    if all(_SERIALS[0] < float(text.replace(",", ".")) < _SERIALS[1] for text in texts):
        has_days = is_named_like_date(name) or {"date", "datetime"}.intersection(words(name))
        return ("excel", texts[0]) if has_days else None
    units = {text: unit for text in texts if (unit := epoch_format(text, _POSSIBLE_TIMES))}
    if 2 * len(units) <= len(set(texts)):
        return None
    ((commonest, _),) = Counter(units.values()).most_common(1)
    return commonest, next(text for text, each in units.items() if each == commonest)


def may_name_a_time(name: str) -> bool:
    return is_named_like_date(name) or _names_a_time(name) or not {"time", "date", "when"}.isdisjoint(words(name))


def _names_a_time(name: str) -> bool:
    if _names_something_else(name):
        return False
    *before, last = [word for word in words(name) if word not in _UNITS] or [""]
    if any(map(_STAMP.fullmatch, (*before, last))) or _EVENT.fullmatch("".join((*before, last))):
        return True
    if last in ("at", "on"):
        return bool(before) and (last == "at" or before[-1].endswith("ed"))
    return (last in ("time", "date") and before[-1:] != ["to"]) or before == ["date"]


def _names_something_else(name: str) -> bool:
    """Whether a name is that of a label, an amount or a duration. `sales_date` is none, but `sales_to_date` is."""
    *before, last = [word for word in words(name) if word not in _UNITS] or [""]
    if (last in ("date", "at") or _STAMP.fullmatch(last)) and before[-1:] != ["to"]:
        return False
    return bool(label_of(name)) or last in _LABELS or not (_SPANS | _AMOUNTS).isdisjoint((*before, last))
