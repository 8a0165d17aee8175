"""The usual ways to write numbers and times. The patterns mean the same to Python and to DuckDB."""

import re
from functools import cache

from kinwise.tables.layout import Spelling

SPACES = " \t\u00a0\u202f\u2009"
MINUS = "-\u2212\u2013"
# What makes a styled number negative.
NEGATIVE = f"[{MINUS}(].*[0-9]|[0-9].*[{MINUS}]"
UNIT = re.compile(r"%|(?:US|[RCA])?\$|[€£¥₹₽₩₺₪₫฿]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč")

_NUMBER = r" *[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)? *"
# Unless declared numeric, `007`, `12E3` and integers too long for a double are codes.
_EVIDENT_NUMBER = (
    r" *[+-]?((0|[1-9][0-9]{0,14})(e[+-]?[0-9]{1,2}|E[+-][0-9]{1,2}|[eE]-[0-9]{3})?"
    r"|((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)([eE]([+-]?0?[0-9]{1,2}|-[0-9]{3}))?"
    r"|[1-9](e\+?|E\+|\.[0-9]*[eE]\+?)([12][0-9]{2}|30[0-7])) *"
)

_ORDERS = (("%d", "%m", "%Y"), ("%m", "%d", "%Y"), ("%Y", "%m", "%d"), ("%d", "%m", "%y"), ("%m", "%d", "%y"))
DAYS = (
    *(mark.join(order) for mark in "/.-" for order in (*_ORDERS, ("%y", "%m", "%d"))),
    *(mark.join(("%d", "%b", year)) for mark in " -/" for year in ("%Y", "%y")),
    *("%d. %m. %Y", "%d. %b %Y", "%d %b, %Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b-%d-%Y", "%Y-%b-%d"),
    *("%a, %d %b %Y", "%a %d %b %Y", "%a, %b %d, %Y", "%a %b %d %Y"),
    *("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%b-%Y", "%Y%m%d"),
)
_HOURS = (" %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
CLOCKS = ("", *(hour + zone for zone in ("", "%z", " %z") for hour in _HOURS))
# Replacements that leave a time in one of the `kindred_formats`.
TIDYING = (
    (f"[{SPACES}]+", " "),
    (r"(?i)^ | ?(Z|UTC|GMT)? ?$", ""),
    (r"(?i)([0-9])(?:st|nd|rd|th)\b", r"\1"),
    (r"(?i)\b(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)t?\b\.?", r"\1"),
    (r"^([0-9]{8})\.0+$", r"\1"),
    (r"([0-9])(?:T|, | at )([0-9]+:)", r"\1 \2"),
    (r"(?i)([0-9]) ?([ap])\.?m\.?", r"\1 \2m"),
)
_TIDYING = tuple((re.compile(pattern), replacement) for pattern, replacement in TIDYING)


@cache
def number_pattern(spelling: Spelling, *, evident: bool) -> str:
    """The pattern of a spelling's numbers. The `evident` ones are those that could not be codes."""
    plain = (_EVIDENT_NUMBER if evident else _NUMBER).replace(r"\.", f"[{spelling.decimal}]")
    return f"{plain}|{styled_pattern(spelling)}" if spelling.styled else plain


@cache
def styled_pattern(spelling: Spelling) -> str:
    """The pattern of numbers with thousands separators, the spelling's unit, or a minus as accounts write it."""
    point, gap = f"[{spelling.decimal}]", f"[{SPACES}]*"
    marks = ("," if spelling.decimal == "." else "[.]", f"[{SPACES}]", "['\u2019]")
    grouped = "|".join(f"[1-9][0-9]{{0,2}}({mark}[0-9]{{3}}){{1,4}}" for mark in marks)
    indian = "|[1-9][0-9]?(,[0-9]{2}){1,5},[0-9]{3}" if spelling.decimal == "." else ""
    digits = f"((0|[1-9][0-9]{{0,14}}|{grouped}{indian})({point}[0-9]+)?|{point}[0-9]+)"
    unit = f"([{SPACES}]{{0,12}}{re.escape(spelling.unit)}[{SPACES}]{{0,12}})?" if spelling.unit else ""
    # Exports put an apostrophe before a sign, lest a spreadsheet take the cell for a formula.
    sign = f"('?[{MINUS}+])?"
    signed = rf"{gap}{unit}({sign}{unit}{digits}|{digits}{unit}[{MINUS}]|\({unit}{digits}{unit}\)){unit}{gap}"
    if spelling.unit in ("", "%"):
        return signed
    # Accounts write zero as a dash beside the currency.
    currency = re.escape(spelling.unit)
    return f"({signed}|{gap}({currency}{gap}[{MINUS}]|[{MINUS}]{gap}{currency}){gap})"


@cache
def day_of(time_format: str) -> str | None:
    """The date that a usual format starts with, with short names. None for any other format."""
    short = time_format.replace("%B", "%b").replace("%A", "%a")
    return next((day for day in DAYS if short.startswith(day) and short.removeprefix(day) in CLOCKS), None)


@cache
def kindred_formats(time_format: str) -> tuple[str, ...]:
    """What a usual format also reads: its date, with long or short names, and any clock or none.

    >>> kindred_formats("%d %B %Y %H:%M")[:3]
    ('%d %b %Y', '%d %B %Y', '%d %b %Y %H:%M')
    """
    if (day := day_of(time_format)) is None:
        return ()
    days = dict.fromkeys(
        day.replace("%b", month).replace("%a", name) for name in ("%a", "%A") for month in ("%b", "%B")
    )
    return tuple(each + clock for clock in CLOCKS for each in days)


def tidied(text: str) -> str:
    """A time with its spaces, ordinals, month and zone normalised for `strptime`.

    >>> tidied(" Sept. 3rd, 2022, 1:05PM UTC")
    'Sep 3, 2022 1:05 Pm'
    """
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text
