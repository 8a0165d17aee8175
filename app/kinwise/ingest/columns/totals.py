"""Recognising a last row that sums up the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kinwise.ingest.columns.first_rows import is_value
from kinwise.ingest.columns.lookalikes import is_like_number
from kinwise.ingest.columns.parser import is_usually_missing
from kinwise.storage.sql import Cursor, first_row, literal
from kinwise.tables.spellings import NEGATIVE

_LABEL = re.compile(
    r"(?i)[-*= ]*((grand|sub|overall|report)[ -]?)?(total[es]?|totaal|totaux|sum|summe|somme|suma|insgesamt|"
    r"gesamt(summe|ergebnis)?|average|mean|avg|overall|all|razem|celkem|итого|всего|合计|合計|总计)(\W.{0,40})?"
)
# These are as often a real row's label, so only its sums tell.
_WEAK_LABEL = re.compile(r"(?i)all\b.*|(?!grand|sub|overall|report)\w+ +\w.*")
# Bounds the columns that are summed.
_MOST_SUMMED = 20


@dataclass(frozen=True)
class Total:
    """A row's `label`, if it has one, and whether it has no other word and its numbers are mostly sums."""

    label: str | None
    adds_up: bool


def total_row(
    cursor: Cursor, source: str, texts: Sequence[str], number: str, last: int, row: Sequence[str | None] | None = None
) -> Total | None:
    """The `last` row, if it looks like totals. Other rows are read only if its first word is such, or it has none.

    `texts` are SQL for the cells of `source`, and `number` for its rows' numbers. `row` has the last one's, if known.
    """
    if last <= 2:
        return None
    row = row or first_row(cursor, f"SELECT {', '.join(texts)} FROM {source} WHERE {number} = {last}")
    cells = {text: cell.strip() for text, cell in zip(texts, row, strict=False) if cell and cell.strip()}
    said = [(text, cell) for text, cell in cells.items() if not (is_value(cell) or is_usually_missing(cell))]
    numbers = [(text, cell) for text, cell in cells.items() if len(cell) < 40 and is_like_number(cell)]
    if not numbers or (not _LABEL.fullmatch(said[0][1]) if said else texts[0] in cells):
        return None
    text, label = said[0] if said else (texts[0], None)
    # A label that other rows have too is a value, and so is a gap.
    alike = f"trim({text}) = {literal(label)}" if label else f"{text} IS NULL"
    above = f"FROM {source} WHERE {number} < {last}"
    if first_row(cursor, f"SELECT 1 {above} AND {alike} LIMIT 1"):
        return None
    sums = [" OR ".join(_adds_up_sql(text, cell, mark) for mark in ".,") for text, cell in numbers[-_MOST_SUMMED:]]
    adds_up = len(said) < 2 and 2 * first_row(cursor, f"SELECT {', '.join(sums)} {above}").count(True) > len(sums)
    return Total(label, adds_up) if adds_up or (label and not _WEAK_LABEL.fullmatch(label)) else None


def _adds_up_sql(text: str, total: str, mark: str) -> str:
    """Whether a column's cells sum to `total` under this decimal mark, but for the rounding of its last digit."""

    def number(cell: str) -> str:
        digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
        sign = f"CASE WHEN regexp_matches({cell}, {literal(NEGATIVE)}) THEN -1 ELSE 1 END"
        return f"TRY_CAST({digits} AS DOUBLE) * {sign}"

    decimals = re.search(rf"[{mark}]([0-9]+)", total)
    slack = 1.01 * 10.0 ** -min(len(decimals[1]), 6) if decimals else 0.5
    # The other mark can only separate thousands.
    foreign = literal(f"[{'.,'.replace(mark, '')}][0-9]{{1,2}}([^0-9.,]|$)")
    is_spelt_so = f"NOT bool_or(regexp_matches({text}, {foreign})) AND NOT regexp_matches({literal(total)}, {foreign})"
    difference = f"abs(sum({number(text)}) - {number(literal(total))})"
    return f"({is_spelt_so} AND count_if({number(text)} != 0) > 1 AND {difference} <= {slack})"
