"""Warnings that a column's numbers or times may have been read in the wrong spelling."""

import json
from datetime import UTC, datetime

from kinwise.storage.sql import first_row
from kinwise.tables.column_stats import Profile
from kinwise.tables.layout import Column, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.values import json_value
from kinwise_schemas.datasets import ColumnSchema

_YEARS_AHEAD = 10


def spelling_doubt(
    snapshot: Snapshot, table: Table, column: Column, said: ColumnSchema, profile: Profile
) -> tuple[str, str] | None:
    """A warning's code and words."""
    spelling, rival = column.spelling, profile.rival if profile.doubtful else None
    text, value = column.text_sql("t"), column.value_sql("t")

    def example(test: str) -> str | None:
        found = first_row(
            snapshot.cursor, f"SELECT {text}, {value} FROM {snapshot.source(table)} t WHERE {test} LIMIT 1"
        )
        return f"{found[0]!r} is read as {json_value(found[1])}" if found else None

    if column.storage == "TIMESTAMP" and spelling.format and not said.format:
        if rival and (read := example(f"{value} IS NOT NULL")):
            return "ambiguous_dates", (
                f"{read}, but no row shows the order of day and month. Declare its `format`: "
                f"{as_json(format=spelling.format)} to confirm that, or {as_json(format=rival.format)}."
            )
        far = f"year({value}) > {datetime.now(UTC).year + _YEARS_AHEAD}"
        if "%y" in spelling.format and (read := example(far)):
            return "ambiguous_century", (
                f"{read}, since two-digit years stand for 1969 to 2068. Save the file with four-digit years, or to "
                f"confirm that, declare its `format`: {as_json(format=spelling.format)}."
            )
    if column.storage == "DOUBLE" and not said.decimal:
        if rival and (read := example(f"regexp_matches({text}, '[.,]')")):
            return "ambiguous_numbers", (
                f"{read}, but no row shows whether the mark is a decimal one or separates thousands. Declare its "
                f"`decimal`: {as_json(decimal=spelling.decimal)} to confirm that, or {as_json(decimal=rival.decimal)}."
            )
        if spelling.unit == "%" and (read := example(f"NOT contains({text}, '%') AND abs({value}) BETWEEN 1e-9 AND 1")):
            return "mixed_percentages", (
                f"{read}, among percentages such as 12%, which is read as 12. Write them all one way, or to confirm "
                f"that, declare {as_json(decimal=spelling.decimal)}."
            )
    return None


def as_json(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False)
