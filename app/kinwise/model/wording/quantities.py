"""Values in words, with their units. A value and the typical one get as many digits as tell them apart."""

import calendar
import math
from collections.abc import Callable
from itertools import takewhile

from kinwise.learn.explain.values import Raw
from kinwise.model.wording.names import level_words
from kinwise.tables.times import split_duration
from kinwise_schemas.models import Unit

_DIGITS = 3  # Significant ones, at least. Whole numbers keep all theirs.
_MOST_DIGITS = 13
_CONTEXT = 20  # The characters that are shown before two long levels part.
_YEARS = range(1800, 2201)  # Numbers that may be years get no separator.
_YEAR = 365.25
_DURATIONS = {"h": "hour", "d": "day", "w": "week", "mo": "month"}
_SPANS = ((3 * _YEAR, _YEAR, "year"), (1, 1, "day"), (1 / 24, 1 / 24, "hour"), (0, 1 / 1440, "minute"))


def number(value: float, digits: int = _DIGITS, *, separated: bool = True) -> str:
    """A number as people write it.

    >>> number(14_300.4), number(-0.08204), number(2.0), number(1e21)
    ('14,300', '−0.082', '2', '1e+21')
    """
    size = abs(value)
    if size and not 1e-6 <= size < 1e15:
        return f"{value:.{digits}g}".replace("-", "−", value < 0)
    decimals = max(digits - 1 - math.floor(math.log10(size)), 0) if size else 0
    text = f"{size:{',' * separated}.{decimals}f}"
    return "−" * (value < 0) + (text.rstrip("0").rstrip(".") if decimals else text)


def exact(value: float) -> str:
    """A number that someone gave, with all its digits.

    >>> exact(2020.0), exact(15_000.25)
    ('2020', '15,000.25')
    """
    return number(value, _MOST_DIGITS, separated=value not in _YEARS)


def duration(given: str) -> str:
    """A request's length of time.

    >>> duration("90d"), duration("1mo")
    ('90 days', '1 month')
    """
    count, unit = split_duration(given)
    return f"{count:,} {_DURATIONS[unit]}{'s' * (count != 1)}"


def span(days: float, digits: int = _DIGITS - 1, scale: float | None = None) -> str:
    """A length of time, in the unit that suits it or the `scale`.

    >>> span(12.3), span(20_826), span(0.25), span(1), span(0)
    ('12 days', '57 years', '6 hours', '1 day', '0 days')
    """
    size = abs(days if scale is None else scale) or 1
    length, name = next((length, name) for least, length, name in _SPANS if size >= least)
    count = number(days / length, digits)
    return f"{count} {name}{'s' * (count != '1')}"


def pair(unit: Unit | None, value: Raw, typical: Raw) -> tuple[str, str]:
    """The words for a value and for the typical one. Either is "none" if it is missing."""
    if isinstance(value, str) and isinstance(typical, str):
        return _words(unit, value, typical)
    numbers = [each for each in (value, typical) if isinstance(each, float)]
    write, first = _writer(unit, numbers), _DIGITS
    if unit is None and len(numbers) == 2 and (gap := abs(numbers[0] / 4 - numbers[1] / 4)):
        # The last digit is small beside the gap.
        first = min(max(first, 1 + math.floor(math.log10(max(map(abs, numbers)))) - math.floor(math.log10(gap))), 6)
    for digits in range(first, _MOST_DIGITS + 1):
        ours, theirs = (
            write(each, digits) if isinstance(each, float) else _word(unit, each) for each in (value, typical)
        )
        if ours != theirs or is_same(value, typical):
            break
    return ours, theirs


def is_same(value: Raw, typical: Raw) -> bool:
    """Whether they differ by no more than the rounding of arithmetic."""
    if isinstance(value, float) and isinstance(typical, float):
        return math.isclose(value, typical, rel_tol=10.0 ** (3 - _MOST_DIGITS))
    return value == typical


def _words(unit: Unit | None, value: str, typical: str) -> tuple[str, str]:
    """Where shortening would make them equal, times keep their seconds, and levels lose their common start."""
    ours, theirs = _word(unit, value), _word(unit, typical)
    if ours != theirs or value == typical:
        return ours, theirs
    if unit == "time":
        return value.replace("T", " "), typical.replace("T", " ")
    common = takewhile(bool, map(str.__eq__, value, typical))
    start = max(sum(common) - _CONTEXT, 0)
    return level_words("…" * bool(start) + value[start:]), level_words("…" * bool(start) + typical[start:])


def _word(unit: Unit | None, value: str | None) -> str:
    if value is None:
        return "none"
    if unit == "time":
        return value.removesuffix("T00:00:00").replace("T", " ")[:16]
    return value if value in ("true", "false") else level_words(value)


def _writer(unit: Unit | None, numbers: list[float]) -> Callable[[float, int], str]:
    match unit:
        case "share":
            return _percentage
        case "days" | "days ago":
            # Both are in one unit, unless one is under a day.
            least = min(map(abs, numbers), default=0)
            return lambda value, digits: span(value, digits - 1, max(least, 1) if abs(value) >= 1 else None)
        case "times":
            return lambda value, digits: f"{number(value, digits - 1)} times"
        case "per day":
            return lambda value, digits: f"{'+' * (value > 0)}{number(value, digits)} a day"
        case "hour":
            return _time_of_day
        case "weekday":
            return lambda value, digits: _named(value, digits, ["", *calendar.day_name])
        case "month":
            return lambda value, digits: _named(value, digits, list(calendar.month_name))
    separated = not all(round(each) in _YEARS for each in numbers if each)
    return lambda value, digits: number(value, digits, separated=separated)


def _percentage(share: float, digits: int) -> str:
    """Only the whole is 100%."""
    texts = (number(100 * share, more - 1) for more in range(digits, _MOST_DIGITS))
    return f"{next((text for text in texts if text != '100'), '100')}%"


def _time_of_day(hours: float, digits: int) -> str:
    minutes, seconds = divmod(round(3600 * hours) if digits > _DIGITS else 60 * round(60 * hours), 60)
    return "{:02d}:{:02d}".format(*divmod(minutes % 1440, 60)) + f":{seconds:02d}" * (digits > _DIGITS)


def _named(value: float, digits: int, names: list[str]) -> str:
    """A day or a month by its name. A mean of such is near one."""
    name = names[min(max(round(value), 1), len(names) - 1)]
    return name if value.is_integer() else f"about {name}" + f" ({number(value, digits - 1)})" * (digits > _DIGITS)
