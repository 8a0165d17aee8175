"""Warnings that a column's numbers or times may be read in the wrong way."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from kinwise.ingest.columns.names import is_named_like_birth
from kinwise.ingest.columns.parser import ISO_PATTERN, infinite_sql, missing_sql
from kinwise.ingest.columns.sample import Sample
from kinwise.storage.sql import literal
from kinwise.tables.counted_times import COUNTINGS
from kinwise.tables.layout import Column, Spelling
from kinwise.tables.state import ColumnStats
from kinwise_schemas.datasets import ColumnSchema

# A two-digit year that lands further ahead than this probably means the last century.
_YEARS_AHEAD = 10


def spelling_warnings(
    rows: Sample, column: Column, said: ColumnSchema, stats: ColumnStats
) -> Iterator[tuple[str, str]]:
    """The code and text of each warning that numbers or times may be misread."""
    alternative = stats.alternative if stats.ambiguous else None
    if stats.infinite and column.storage in ("DOUBLE", "TIMESTAMP", "BOOLEAN"):
        cell = column.cell_sql("t")
        unlisted = f"{infinite_sql(cell)} AND NOT {missing_sql(cell, column.spelling, usual=False)}"
        if read := rows.example(column, f"{column.value_sql('t')} IS NULL AND {unlisted}"):
            yield "infinite_values", f"it holds infinite values: {read}. To confirm that, list them as `missing`."
    if column.storage == "TIMESTAMP" and column.spelling.format:
        yield from _time_warnings(rows, column, said, alternative)
    if column.storage == "DOUBLE" and not said.decimal:
        yield from _number_warnings(rows, column, alternative)


def _time_warnings(
    rows: Sample, column: Column, said: ColumnSchema, alternative: Spelling | None
) -> Iterator[tuple[str, str]]:
    time_format, text, value = column.spelling.format or "", column.text_sql("t"), column.value_sql("t")
    spelt = f"NOT regexp_full_match({text}, {literal(ISO_PATTERN)})"
    # Seconds that are read as a finer unit all fall in the first weeks of 1970.
    early = f"{value} >= '1970-01-01' AND {value} < '1970-03-01' AND {spelt}"
    if time_format in COUNTINGS and not COUNTINGS[time_format].counts_days and (read := rows.example(column, early)):
        words = f"{read}, since the column holds {COUNTINGS[time_format].words}. If it is in another unit, correct it"
        yield "doubtful_time_unit", f"{words} or the column's `format`. If it means no time, list it as `missing`."
    if said.format:
        return
    if alternative and (read := rows.example(column, spelt)):
        order = "day, month and year" if "%y" in time_format else "day and month"
        words = (
            f"{read}, but no row shows the order of {order}. Declare its `format`: "
            f"{as_json(format=time_format)} to confirm that, or {as_json(format=alternative.format)}."
        )
        yield "ambiguous_dates", words
    ahead = 0 if is_named_like_birth(column.name) else _YEARS_AHEAD
    far = f"year({value}) > {datetime.now(UTC).year + ahead} AND {spelt}"
    if "%y" in time_format and (read := rows.example(column, far)):
        words = (
            f"{read}, since two-digit years stand for 1969 to 2068. Save the file with four-digit years, or to "
            f"confirm that, declare its `format`: {as_json(format=time_format)}."
        )
        yield "ambiguous_century", words


def _number_warnings(rows: Sample, column: Column, alternative: Spelling | None) -> Iterator[tuple[str, str]]:
    spelling, text, value = column.spelling, column.text_sql("t"), column.value_sql("t")
    if alternative and (read := rows.example(column, f"regexp_matches({text}, '[.,]')")):
        words = (
            f"{read}, but no row shows whether the mark is a decimal one or separates thousands. Declare its "
            f"`decimal`: {as_json(decimal=spelling.decimal)} to confirm that, "
            f"or {as_json(decimal=alternative.decimal)}."
        )
        yield "ambiguous_numbers", words
    fraction = f"NOT contains({text}, '%') AND abs({value}) BETWEEN 1e-9 AND 1"
    if spelling.unit == "%" and (read := rows.example(column, fraction)):
        words = (
            f"{read}, among percentages such as 12%, which is read as 12. Write them all one way, or to confirm "
            f"that, declare {as_json(decimal=spelling.decimal)}."
        )
        yield "mixed_percentages", words


def as_json(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False)
