"""Recognising numbers and dates by their looks."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime

from kinwise.tables.spellings import DAYS, kindred_formats, tidied

_DIGITS = r"(\d{1,3}([,.'\u2019 ]\d{2,3})*[,.'\u2019 ]\d{3}([.,]\d+)?|\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?"
_SIGN = r"[-+\u2212\u2013]?"
_NUMBER = re.compile(rf"\(?{_SIGN}([$€£¥₹] ?)?{_SIGN}{_DIGITS}( ?[%$€£¥₹]| [A-Za-z]{{1,3}})?[-)]?")
_CODE = re.compile(r"[+-]?(0\d+|\d{16,}|\d+[eE]\d+)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/])\d\d?\3(\d\d){1,2}|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
    rf"|([a-z]{{3,9}},? )?(\d\d?\.?[-/ ]?{_MONTH},?[-/ ]?(\d\d){{1,2}}|{_MONTH}[- ]\d\d?,?[- ]\d{{4}})"
    rf"|\d{{4}}-{_MONTH}-\d\d?)( \d\d?:\d\d.*)?"
    rf"|(19|20)\d\d[-/](0[1-9]|1[0-2])|((0[1-9]|1[0-2])/|{_MONTH}[- ])(19|20)\d\d",
    re.IGNORECASE,
)
# Tidying is slow. It makes no date of a text without these, and changes none that is only digits and marks.
_DATE_PARTS = re.compile(rf"(?i)(?=.*\d).*([-/.]|{_MONTH})", re.DOTALL)
_TIDY = re.compile(r"[-/.0-9]*")
# Longer texts are spared the patterns.
_LONGEST_DATE = 80


def is_code(text: str) -> bool:
    """Whether digits are written as a code is, such as `007`."""
    return bool(_CODE.fullmatch(text))


def is_like_number(text: str) -> bool:
    """Whether a text looks like a number in any usual spelling.

    >>> [is_like_number(text) for text in ("1,234.5", "(3)", "12 %", "10.0.0.1", "A1")]
    [True, True, True, False, False]
    """
    return text.isdecimal() or bool(_NUMBER.fullmatch(unicodedata.normalize("NFKC", text)))


def is_like_date(text: str) -> bool:
    if len(text) >= _LONGEST_DATE or not _DATE_PARTS.match(text):
        return False
    return bool(_DATE.fullmatch(text if _TIDY.fullmatch(text) else tidied(text)))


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
    tidy = [tidied(text) for text in texts]
    # Python keeps only a few formats compiled, so each is tried on all the texts before the next.
    dates = [re.sub(r" \d\d?:.*", "", text) for text in tidy]
    found = []
    for day in DAYS:
        left = dates
        for spelt in (each for each in kindred_formats(day) if ":" not in each):
            left = [text for text in left if not _reads(spelt, text)] if _shape(spelt) == _shape(dates[0]) else left
        if not left:
            longest = max(tidy, key=len)
            found.append(next((each for each in kindred_formats(day) if _reads(each, longest)), day))
    return found


def _shape(text: str) -> str:
    """The punctuation of a date or of its format."""
    return re.sub(r"[%\w]", "", text)


def _reads(time_format: str, text: str) -> bool:
    try:
        datetime.strptime(text, time_format)
    except ValueError:
        return False
    return True
