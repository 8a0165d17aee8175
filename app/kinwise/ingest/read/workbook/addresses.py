"""Cells' addresses, such as `B2:C9`, as rows and columns that count from 0."""

import re
from functools import lru_cache

from kinwise.ingest.read.workbook.markup import Area

_SUM = re.compile(r"(?:SUM\(|SUBTOTAL\(\d+[,;]\s*)([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)\)")


def position_of(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    return int(address[len(letters) :]) - 1, _column(letters)


@lru_cache(maxsize=4096)
def _column(letters: str) -> int:
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError(f"there is no column {letters[:20]!r}")
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper()))) - 1


def area_of(reference: str) -> Area:
    corners = reference.replace("$", "").split(":")
    return Area(*position_of(corners[0]), *position_of(corners[-1]))


def adds_up(formula: str, row: int, column: int) -> bool:
    """Whether the formula of a cell is the total of cells above it.

    >>> adds_up("SUM(B2:B9)", 9, 1), adds_up("SUM($B$2:B10)", 9, 2)
    (True, False)
    """
    if not (found := _SUM.fullmatch(formula.replace("$", ""))):
        return False
    area = area_of(found[1])
    return area.left == area.right == column and area.top < area.bottom < row
