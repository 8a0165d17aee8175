"""Warnings that a stored table may not be what its file meant."""

import re
from collections.abc import Iterator, Mapping

from kinwise.ingest.columns.first_rows import MOST_LEGENDS, is_value, legends, likeness
from kinwise.ingest.columns.lookalikes import date_formats, is_code, is_like_date, is_like_number, mostly
from kinwise.ingest.columns.numbered_times import may_name_a_time, suspected_format
from kinwise.ingest.columns.parser import is_usually_missing
from kinwise.ingest.columns.sample import Sample
from kinwise.ingest.columns.spelling_warnings import as_json, spelling_warnings
from kinwise.ingest.columns.spellings.readings import nearest_spelling
from kinwise.ingest.columns.totals import total_row
from kinwise.ingest.declarations import declared_column, declared_table
from kinwise.tables.counted_times import COUNTINGS
from kinwise.tables.layout import ROW_COLUMN, Column, Kind, Spelling, Table
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.state import ColumnStats
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema, TableSchema

_ROW = ROW_COLUMN.value_sql("t")
# A total's label is among the first columns, and a few of its numbers tell it.
_LABEL_COLUMNS = 6
_TOTAL_COLUMNS = 16


def table_warnings(
    snapshot: Snapshot, table: Table, declared: DatasetSchema, all_stats: Mapping[str, ColumnStats]
) -> Iterator[Notice]:
    """Warn of columns that may be misread. Only the first rows are read, unless they look wrong."""
    rows = Sample(snapshot, table)
    yield from _data_as_header(rows, declared_table(declared, table.name))
    yield from _total_row(rows)
    for column in table.columns:
        said, stats = declared_column(declared, table.name, column.name), all_stats[column.name]
        yield from (_notice(table, column, *each) for each in spelling_warnings(rows, column, said, stats))
    undeclared = [
        column
        for column in table.columns
        if not declared_column(declared, table.name, column.name).kind and not column.levels
    ]
    large = rows.with_large_numbers([column for column in undeclared if column.kind == "numeric"])
    inferred = [
        column
        for column in undeclared
        if column.storage == "VARCHAR"
        or column in large
        or (column.storage in ("DOUBLE", "BIGINT") and may_name_a_time(column.name))
    ]
    heads = dict(zip(inferred, rows.first_texts(inferred), strict=True))
    units = _units(rows, heads)
    if units:
        yield Notice(
            code="units_row",
            detail=f"Table {table.name!r}: the first row holds {', '.join(map(repr, list(units.values())[:5]))} above "
            "numbers or dates, so their columns are read as text. If it holds units or is a second header, remove it "
            "and send the file again. If it stands for no values, declare them as `missing`.",
        )
    for column, texts in heads.items():
        if column in units:
            continue
        if warning := _numbered_times_warning(column, texts) or _nominal_warning(rows, column, texts):
            yield _notice(table, column, *warning)


def _notice(table: Table, column: Column, code: str, words: str) -> Notice:
    return Notice(code=code, detail=f"Table {table.name!r}, column {column.name!r}: {words}")


def _units(rows: Sample, heads: Mapping[Column, list[str]]) -> dict[Column, str]:
    """The words in the first row that keep columns from being numbers or dates, if it seems to hold units."""
    odd = [
        column
        for column, texts in heads.items()
        if len(texts) > 1
        and not is_value(texts[0])
        and is_value(texts[-1])
        and all(map(is_value, texts[MOST_LEGENDS:]))
    ]
    if not odd or not (found := next(legends(rows.first_rows()), None)):
        return {}
    first, sure = found
    cells = dict(zip(rows.table.columns, first, strict=True))
    units = {column: cells[column][:80] for column in odd if not is_usually_missing(cells[column])}
    return units if sure or len(units) > 1 else {}


def _nominal_warning(rows: Sample, column: Column, cells: list[str]) -> tuple[str, str] | None:
    if column.storage != "VARCHAR":
        return None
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
    choices = " or ".join(as_json(kind="datetime", format=each) for each in formats)
    return f"Declare the column as {choices}{', whichever is meant' if len(formats) > 1 else ''}."


def _number_remedy(row: int, misfit: str) -> str:
    text = misfit.strip()
    if re.fullmatch(r"[+-]?0[0-9]+[.,][0-9]*", text):
        return f"Declare the column as {as_json(kind='numeric')}."
    if is_like_number(text):
        return "Write all its numbers with one `decimal` mark, and with no unit but one currency sign or %."
    above = " If that row is the header or holds units, declare `header_row` or remove the row." if row == 1 else ""
    return _stray_remedy("numeric", misfit) + above


def _stray_remedy(kind: str, misfit: str) -> str:
    return f"Correct it, or if it means no value, declare the column as {as_json(kind=kind, missing=[misfit[:80]])}."


def _numbered_times_warning(column: Column, texts: list[str]) -> tuple[str, str] | None:
    if not (found := suspected_format(column.name, texts)):
        return None
    time_format, example = found
    meaning = counting.words if (counting := COUNTINGS.get(time_format)) else "dates"
    gaps = [gap for gap in ("0", "0.0", "-1", "-1.0") if gap in texts]
    remedy = as_json(kind="datetime", format=time_format, **({"missing": gaps} if gaps else {}))
    return "dates_as_numbers", (
        f"values such as {example} are not read as times. If they are {meaning}, declare the column as {remedy}. "
        f"{_keep(column.kind)}"
    )


def _data_as_header(rows: Sample, said: TableSchema) -> Iterator[Notice]:
    table = rows.table
    names = [column.name for column in table.columns]
    values = [name for name in names if is_value(name)]
    if values and not said.header_row and likeness(names, rows.first_rows()) != "names":
        yield Notice(
            code="data_as_header",
            detail=f"Table {table.name!r}: column names such as {values[0]!r} look like values. If the file has no "
            f"header, its first row is lost: declare {as_json(header_row=0)} for the table and send it again. "
            f"If these are the names, declare {as_json(header_row=1)}.",
        )


def _total_row(rows: Sample) -> Iterator[Notice]:
    table = rows.table
    if all(column.kind != "numeric" for column in table.columns):
        return
    shown = [column for at, column in enumerate(table.columns) if at < _LABEL_COLUMNS or column.kind == "numeric"]
    texts = [column.text_sql("t") for column in shown[:_TOTAL_COLUMNS]]
    if total := total_row(rows.cursor, rows.source, texts, _ROW, table.last_row):
        sign = f"is labelled {total.label!r}" if total.label else "holds the sum of those above it"
        yield Notice(
            code="total_row",
            detail=f"Table {table.name!r}: the last row, row {table.last_row}, {sign}, and is read like any other. "
            "If it sums the others, remove it from the file.",
        )


def _shown(row: int, text: str) -> str:
    return f"{text[:80]!r} in row {row}"


def _keep(kind: str) -> str:
    return f"To keep it as it is, declare {as_json(kind=kind)}."
