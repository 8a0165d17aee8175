"""What a cell's number format says that its number is."""

import re
from dataclasses import dataclass
from typing import Literal

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]\[]*\]')


@dataclass(frozen=True)
class NumberFormat:
    """A code has the `pattern` that its digits fill, such as `00000-0000`.

    A date that `is_regional` has a built-in format of an East Asian or Thai edition, which calamine takes for a number.
    """

    shows: Literal["date", "clock", "minutes", "duration", "code"]
    pattern: str = ""
    is_regional: bool = False

    def padded(self, number: int) -> str:
        """
        >>> NumberFormat("code", "000-00").padded(1234)
        '012-34'
        """
        width = self.pattern.count("0")
        digits = str(number).zfill(width)
        return digits[:-width] + self.pattern.replace("0", "{}").format(*digits[-width:])


_BUILT_IN: dict[int, NumberFormat] = {
    **dict.fromkeys((14, 15, 16, 17, 22), NumberFormat("date")),
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59), 71, 72, 73, 74, 77, 81), NumberFormat("date", "", True)),
    **dict.fromkeys((18, 19, 20, 21, 32, 33, 34, 35, 75, 76), NumberFormat("clock")),
    **dict.fromkeys((45, 47, 78, 80), NumberFormat("minutes")),
    **dict.fromkeys((46, 79), NumberFormat("duration")),
}


def number_formats(styles: list[int], codes: dict[int, str]) -> dict[int, NumberFormat]:
    """The format of each style that is not a plain number's, given the styles' format ids and the file's own codes."""
    parsed = _BUILT_IN | {number: number_format(code) for number, code in codes.items()}
    return {style: found for style, number in enumerate(styles) if (found := parsed.get(number))}


def number_format(code: str) -> NumberFormat | None:
    """
    >>> [number_format(code).shows for code in ("d/m/yy h:mm", "h:mm AM/PM", "[h]:mm", "mm:ss", "00000")]
    ['date', 'clock', 'duration', 'minutes', 'code']
    >>> number_format('[Red]0.0 "days"')
    """
    if re.fullmatch(r"0[0-]*0", pattern := code.split(";")[0].replace("\\", "").replace('"', "")):
        return NumberFormat("code", pattern)
    marks = _LITERALS.sub("", code.lower()).split(";")[0].replace("general", "")
    if re.search(r"\[[hms]", marks):
        return NumberFormat("duration")
    if re.search("[dy]", marks):
        return NumberFormat("date")
    if "h" in marks:
        return NumberFormat("clock")
    if "s" in marks:
        return NumberFormat("minutes")
    return NumberFormat("date") if "m" in marks else None
