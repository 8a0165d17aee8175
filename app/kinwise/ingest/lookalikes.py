"""Recognising numbers and dates that are written in ways that are not read unless declared."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime

_DIGITS = r"(\d{1,3}([,.'\u2019 ]\d{2,3})*[,.'\u2019 ]\d{3}([.,]\d+)?|\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?"
_SIGN = r"[-+\u2212\u2013]?"
_NUMBER = re.compile(rf"\(?{_SIGN}([$€£¥₹] ?)?{_SIGN}{_DIGITS}( ?[%$€£¥₹]| [A-Za-z]{{1,3}})?[-)]?")
_CODE = re.compile(r"[+-]?(0\d+|\d{16,}|\d+[eE]\d+)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/])\d\d?\3(\d\d){1,2}|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ](\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})(,?[ T]\d\d?:\d\d.*)?|\d{{4}}-(0[1-9]|1[0-2])",
    re.IGNORECASE,
)
_DAYS = (
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d"))),
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%y"), ("%m", "%d", "%y"))),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%Y-%m"),
)
_HOURS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def is_code(text: str) -> bool:
    """Digits that are taken for a code on purpose, such as `007`."""
    return bool(_CODE.fullmatch(text))


def is_like_number(text: str) -> bool:
    """
    >>> [is_like_number(text) for text in ("1,234.5", "(3)", "12 %", "10.0.0.1", "A1")]
    [True, True, True, False, False]
    """
    return bool(_NUMBER.fullmatch(unicodedata.normalize("NFKC", text)))


def is_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def mostly(is_like: Callable[[str], bool], texts: Sequence[str]) -> bool:
    """Whether most texts are like this, or a good many are and the rest all say one thing, such as `unknown`."""
    distinct = set(texts)
    alike = set(filter(is_like, distinct))
    return 2 * sum(text in alike for text in texts) > len(texts) or (len(alike) >= 5 and len(distinct - alike) == 1)


def date_formats(texts: Sequence[str]) -> list[str]:
    """The usual formats that read all of these.

    >>> date_formats(["03/04/2022", "25/04/2022"])
    ['%d/%m/%Y']
    """
    formats = (day + hour for day in _DAYS for hour in _HOURS)
    return [each for each in formats if all(_reads(each, text) for text in texts)]


def _reads(time_format: str, text: str) -> bool:
    try:
        datetime.strptime(text, time_format)
    except ValueError:
        return False
    return True
