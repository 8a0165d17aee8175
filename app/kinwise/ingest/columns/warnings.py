"""Warnings that a stored table may not be what its file meant."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from kinwise.ingest.columns.names import is_named_like_date
from kinwise.ingest.columns.parser import has_form_sql, is_usually_missing, missing_sql
from kinwise.ingest.columns.spellings.lookalikes import date_formats, is_code, is_like_date, is_like_number, mostly
from kinwise.ingest.columns.spellings.readings import nearest_spelling
from kinwise.ingest.declarations import declared_column, declared_table
from kinwise.storage.sql import first_row, literal
from kinwise.tables.layout import ROW_COLUMN, Column, Kind, Spelling, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.state import ColumnStats, Form
from kinwise.tables.values import json_value
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema, TableSchema

# Enough to show what a column looks like, and cheap to read at every change.
_HEAD_ROWS = 500
_ROW = ROW_COLUMN.value_sql("t")
_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum):?\s*")
# The spreadsheet day numbers of 1954 to 2064.
_FIRST_SERIAL = 20_000
_LAST_SERIAL = 60_000
# A two-digit year that lands further ahead than this probably means the last century.
_YEARS_AHEAD = 10


def table_warnings(
    snapshot: Snapshot, table: Table, declared: DatasetSchema, all_stats: Mapping[str, ColumnStats]
) -> Iterator[Notice]:
    """Warn of columns that may be misread. Only the first rows are read, unless they look wrong."""
    rows = _Sample(snapshot, table)
    yield from _data_as_header(table, declared_table(declared, table.name))
    yield from _total_row(rows)
    for column in table.columns:
        said, stats = declared_column(declared, table.name, column.name), all_stats[column.name]
        if warning := _spelling_warning(snapshot, table, column, said, stats):
            yield _notice(table, column, *warning)
    inferred = [
        column
        for column in table.columns
        if not declared_column(declared, table.name, column.name).kind
        and not column.levels
        and (column.storage == "VARCHAR" or (column.kind == "numeric" and is_named_like_date(column.name)))
    ]
    heads = dict(zip(inferred, rows.first_texts(inferred), strict=True))
    if units := _units(rows, heads):
        yield Notice(
            code="units_row",
            detail=f"Table {table.name!r}: the first row holds {', '.join(map(repr, list(units.values())[:5]))} above "
            "numbers or dates, so their columns are read as text. If it holds units or is a second header, remove it "
            "and send the file again. If it stands for no values, declare them as `missing`.",
        )
    for column, texts in heads.items():
        if column in units:
            continue
        if warning := _numeric_warning(texts) if column.kind == "numeric" else _nominal_warning(rows, column, texts):
            yield _notice(table, column, *warning)


def _notice(table: Table, column: Column, code: str, words: str) -> Notice:
    return Notice(code=code, detail=f"Table {table.name!r}, column {column.name!r}: {words}")


class _Sample:
    def __init__(self, snapshot: Snapshot, table: Table) -> None:
        self.cursor, self.table, self.source = snapshot.cursor, table, f"{snapshot.source(table)} t"

    def first_texts(self, columns: Sequence[Column]) -> Iterator[list[str]]:
        """Each column's first values, looked for further down where the first rows have none."""
        if not columns:
            return
        texts = [column.text_sql("t") for column in columns]
        head = self.cursor.execute(f"SELECT {', '.join(texts)} FROM {self.source} LIMIT {_HEAD_ROWS}").fetchall()
        for index, text in enumerate(texts):
            found = [row[index] for row in head if row[index] is not None]
            if not found and self.table.rows > _HEAD_ROWS:
                query = f"SELECT {text} FROM {self.source} WHERE {text} IS NOT NULL LIMIT {_HEAD_ROWS}"
                found = [cell for (cell,) in self.cursor.execute(query).fetchall()]
            yield [cell for cell in found if not is_usually_missing(cell)]

    def first_misfit(self, column: Column, form: Form, spelling: Spelling) -> tuple[int, str] | None:
        """The first row and value that keep a column from having this form."""
        text = column.value_sql("t")
        fits = f"{has_form_sql(text, form, spelling)} OR {missing_sql(text, spelling, usual=True)}"
        query = f"SELECT {_ROW}, {text} FROM {self.source} WHERE {text} IS NOT NULL AND NOT ({fits}) LIMIT 1"
        found = first_row(self.cursor, query)
        return (found[0], found[1]) if found else None


def _units(rows: _Sample, heads: Mapping[Column, list[str]]) -> dict[Column, str]:
    """The words in the first row that alone keep columns from being numbers or dates, if there are several."""

    def is_value(text: str) -> bool:
        return is_like_number(text.strip()) or is_like_date(text.strip())

    odd = {
        column: texts[0]
        for column, texts in heads.items()
        if len(texts) > 2 and not is_value(texts[0]) and all(map(is_value, texts[1:]))
    }
    if len(odd) < 2:
        return {}
    first = first_row(rows.cursor, f"SELECT {', '.join(each.text_sql('t') for each in odd)} FROM {rows.source} LIMIT 1")
    units = {column: text[:80] for (column, text), cell in zip(odd.items(), first, strict=True) if text == cell}
    return units if len(units) > 1 else {}


def _nominal_warning(rows: _Sample, column: Column, cells: list[str]) -> tuple[str, str] | None:
    texts = [cell.strip() for cell in cells]
    if mostly(is_like_date, texts) and (
        misfit := rows.first_misfit(column, "time", _nearest(column, "datetime", texts))
    ):
        return "dates_as_text", (
            f"it looks like dates, but is read as {column.kind} because of {_shown(*misfit)}, so it cannot be a "
            f"`time_column` or cut by `as_of`. {_date_remedy(texts, misfit[1])} {_keep(column.kind)}"
        )
    if column.kind != "nominal":
        return None
    if mostly(is_like_number, texts) and not any(map(is_code, texts)):
        misfit = rows.first_misfit(column, "number", _nearest(column, "numeric", texts))
        if misfit and not is_code(misfit[1].strip()):
            return "numbers_as_text", (
                f"it looks like numbers, but is read as nominal because of {_shown(*misfit)}. "
                f"{_number_remedy(*misfit)} {_keep('nominal')}"
            )
    return None


def _nearest(column: Column, kind: Kind, texts: list[str]) -> Spelling:
    return nearest_spelling(column.name, ColumnSchema(kind=kind), list(dict.fromkeys(texts)))


def _date_remedy(texts: list[str], misfit: str) -> str:
    if not is_like_date(misfit.strip()):
        return _stray_remedy("datetime", misfit)
    formats = date_formats([misfit.strip(), *filter(is_like_date, dict.fromkeys(texts))])
    if not formats:
        return "No usual format reads them all. Correct the values, or give the column its `format`."
    choices = " or ".join(_as_json(kind="datetime", format=each) for each in formats)
    return f"Declare the column as {choices}{', whichever is meant' if len(formats) > 1 else ''}."


def _number_remedy(row: int, misfit: str) -> str:
    text = misfit.strip()
    if re.fullmatch(r"[+-]?0[0-9]+[.,][0-9]*", text):
        return f"Declare the column as {_as_json(kind='numeric')}."
    if is_like_number(text):
        return "Write all its numbers with one `decimal` mark, and with no unit but one currency sign or %."
    above = " If that row is the header or holds units, declare `header_row` or remove the row." if row == 1 else ""
    return _stray_remedy("numeric", misfit) + above


def _stray_remedy(kind: str, misfit: str) -> str:
    return f"Correct it, or if it means no value, declare the column as {_as_json(kind=kind, missing=[misfit[:80]])}."


def _numeric_warning(texts: list[str]) -> tuple[str, str] | None:
    if not texts:
        return None
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", text) for text in texts):
        remedy = f"declare the column as {_as_json(kind='datetime', format='%Y%m%d')}"
    elif all(re.fullmatch(r"\d{5}(\.\d*)?", text) and _FIRST_SERIAL < float(text) < _LAST_SERIAL for text in texts):
        remedy = "they are a spreadsheet's day numbers: format them as dates and save the file again"
    else:
        return None
    fault = f"values such as {texts[0]} are read as numbers. If they are dates, {remedy}."
    return "dates_as_numbers", f"{fault} {_keep('numeric')}"


def _data_as_header(table: Table, said: TableSchema) -> Iterator[Notice]:
    names = [column.name for column in table.columns if column.kind in ("numeric", "datetime")]
    if names and not said.header_row and all(is_like_number(name) or is_like_date(name) for name in names):
        yield Notice(
            code="data_as_header",
            detail=f"Table {table.name!r}: column names such as {names[0]!r} look like values. If the file has no "
            f"header, add one. If these are the names, declare {_as_json(header_row=1)} for the table.",
        )


def _total_row(rows: _Sample) -> Iterator[Notice]:
    table = rows.table
    labels = [column.value_sql("t") for column in table.columns[:2] if column.storage == "VARCHAR"]
    if not labels or table.rows < 3 or all(column.kind != "numeric" for column in table.columns):
        return
    last = first_row(rows.cursor, f"SELECT {', '.join(labels)} FROM {rows.source} WHERE {_ROW} = {table.last_row}")
    for label, text in zip(labels, last or (), strict=False):
        if not (text and _TOTAL.fullmatch(text)):
            continue
        if first_row(rows.cursor, f"SELECT count(*) FROM {rows.source} WHERE {label} = {literal(text)}") == (1,):
            yield Notice(
                code="total_row",
                detail=f"Table {table.name!r}: the last row is labelled {text!r}, and is read like any other. "
                "If it sums the others, remove it from the file.",
            )


def _shown(row: int, text: str) -> str:
    return f"{text[:80]!r} in row {row}"


def _keep(kind: str) -> str:
    return f"To keep it as it is, declare {_as_json(kind=kind)}."


def _spelling_warning(
    snapshot: Snapshot, table: Table, column: Column, said: ColumnSchema, stats: ColumnStats
) -> tuple[str, str] | None:
    """The code and text of a warning that numbers or times may be read in the wrong spelling, if any."""
    spelling, alternative = column.spelling, stats.alternative if stats.ambiguous else None
    text, value = column.text_sql("t"), column.value_sql("t")

    def example(test: str) -> str | None:
        found = first_row(
            snapshot.cursor, f"SELECT {text}, {value} FROM {snapshot.source(table)} t WHERE {test} LIMIT 1"
        )
        return f"{found[0]!r} is read as {json_value(found[1])}" if found else None

    if column.storage == "TIMESTAMP" and spelling.format and not said.format:
        if alternative and (read := example(f"{value} IS NOT NULL")):
            return "ambiguous_dates", (
                f"{read}, but no row shows the order of day and month. Declare its `format`: "
                f"{_as_json(format=spelling.format)} to confirm that, or {_as_json(format=alternative.format)}."
            )
        far = f"year({value}) > {datetime.now(UTC).year + _YEARS_AHEAD}"
        if "%y" in spelling.format and (read := example(far)):
            return "ambiguous_century", (
                f"{read}, since two-digit years stand for 1969 to 2068. Save the file with four-digit years, or to "
                f"confirm that, declare its `format`: {_as_json(format=spelling.format)}."
            )
    if column.storage == "DOUBLE" and not said.decimal:
        if alternative and (read := example(f"regexp_matches({text}, '[.,]')")):
            return "ambiguous_numbers", (
                f"{read}, but no row shows whether the mark is a decimal one or separates thousands. Declare its "
                f"`decimal`: {_as_json(decimal=spelling.decimal)} to confirm that, "
                f"or {_as_json(decimal=alternative.decimal)}."
            )
        if spelling.unit == "%" and (read := example(f"NOT contains({text}, '%') AND abs({value}) BETWEEN 1e-9 AND 1")):
            return "mixed_percentages", (
                f"{read}, among percentages such as 12%, which is read as 12. Write them all one way, or to confirm "
                f"that, declare {_as_json(decimal=spelling.decimal)}."
            )
    return None


def _as_json(**fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False)
