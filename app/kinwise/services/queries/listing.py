"""The predictions of every root row: filtered, sorted, and paged or exported."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import indices
from kinwise.examples.targets import known_label
from kinwise.exports import Format, write_rows
from kinwise.learn.calibration import Estimates
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.predictions import estimates_of_all, predicted
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import read_all
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import joined
from kinwise.storage.sql import fetch_arrow, literal
from kinwise.tables.filters import SqlField, level_sql, order_sql, table_fields, where_sql
from kinwise.tables.layout import unknown_column
from kinwise.tables.rows import row_select, rows_from_arrow
from kinwise.tables.values import stored_value
from kinwise_schemas.common import Condition, Notice, Value
from kinwise_schemas.queries import PredictedRow, PredictionPage

# Rows are exported this many at a time, so that a large file needs little memory.
_EXPORTED_ROWS = 65_536


@dataclass(frozen=True)
class _Listing:
    """The SQL, from FROM on, for the rows `t` that pass beside their predictions `p`, and the `fields` of the latter.

    `total` and `warnings` are about all those rows, on any page.
    """

    sql: str
    params: list[Any]
    fields: dict[str, SqlField]
    rows: Batch
    total: int
    warnings: list[Notice]


def page_predictions(
    served: ServedModel,
    *,
    where: Sequence[Condition] = (),
    sort: str | None = None,
    limit: int = 100,
    cursor: str | None = None,
) -> PredictionPage:
    """Return one page of the root's rows, each with its prediction."""
    offset = offset_of(cursor)
    with _listing(served, where, sort) as listing:
        rows, total = listing.rows, listing.total
        extras = {"probability": "_probability", "actual": "_actual", "in_training": "_in_training"}
        shown = ", ".join(f"{listing.fields[field].sql} AS {name}" for name, field in extras.items())
        query = f"SELECT p.position, {shown}, {row_select(served.root, 't')} {listing.sql}"
        page = fetch_arrow(
            served.tables.cursor, f"{query} LIMIT {limit:d} OFFSET {min(offset, total):d}", listing.params
        )
    positions = indices(page["position"].to_pylist())
    answers = predicted(served.model.outcome, estimates_of_all(served, rows).take(positions))
    found = zip(positions, rows_from_arrow(served.root, page), answers, page.select(extras).to_pylist(), strict=True)
    items = [
        PredictedRow(key=shown_key(rows.keys[position]), at=served.time, row=row, **answer, **extra)
        for position, row, answer, extra in found
    ]
    return PredictionPage(items=items, total=total, next=next_cursor(offset, limit, total), warnings=listing.warnings)


def export_predictions(
    served: ServedModel, file: IO[bytes], form: Format, *, where: Sequence[Condition] = (), sort: str | None = None
) -> list[Notice]:
    """Write the root's columns, and after them those of the prediction. Returns the warnings."""
    with _listing(served, where, sort) as listing:
        own = {
            column.name: column.text_sql("t") if form == "csv" else column.value_sql("t")
            for column in served.root.shown_columns
        }
        columns = own | {name: field.sql for name, field in listing.fields.items()}
        selected = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(columns.values()))
        result = served.tables.cursor.execute(f"SELECT {selected} {listing.sql}", listing.params)
        write_rows(result.to_arrow_reader(_EXPORTED_ROWS), list(columns), file, form)
    return listing.warnings


@contextmanager
def _listing(served: ServedModel, where: Sequence[Condition], sort: str | None) -> Iterator[_Listing]:
    """Predict all the rows, and join the predictions to the root table so that SQL can filter and sort by both."""
    # A model that cannot predict is refused before its rows are read.
    _, rows = served.predictor, read_all(served)
    columns, fields = _columns(served, estimates_of_all(served, rows))
    columns["trained"] = served.in_training(rows)
    fields |= {"_actual": _actual(served), "_in_training": SqlField("p.trained", "BOOLEAN")}
    if rows.actuals is not None:
        columns["actual"], fields["_actual"] = rows.actuals, replace(fields["_actual"], sql="p.actual")
    if served.time is not None:
        fields["_at"] = SqlField(f"{literal(served.time)}::TIMESTAMP", "TIMESTAMP")
    stored, own = table_fields(served.root, "t"), [column.name for column in served.root.shown_columns]

    def resolve(name: str) -> SqlField:
        if name not in fields and name not in own:
            raise unknown_column(served.root.name, name, [*own, *fields])
        return fields.get(name) or stored(name)

    predicate, params = where_sql([_with_labels(served, condition) for condition in where], resolve)
    order = [*([order_sql(sort, resolve)] if sort else []), *(key.value_sql("t") for key in served.root.key_columns)]
    with joined(served, rows, **columns) as source:
        sql = f"FROM {source} WHERE {predicate}"
        listed = indices(fetch_arrow(served.tables.cursor, f"SELECT p.position {sql}", params)[0])
        warnings = [*served.time_warnings(), *served.levels.warnings(rows.examples.take(listed))]
        yield _Listing(f"{sql} ORDER BY {', '.join(order)}", params, fields, rows, len(listed), warnings)


def _with_labels(served: ServedModel, condition: Condition) -> Condition:
    """Spell the class in a condition as replies do. A typing slip must not pass as "no rows"."""
    outcome, given = served.model.outcome, condition.value
    if not outcome.classes or condition.column not in ("_prediction", "_actual") or condition.op == "is_null":
        return condition

    def label(value: Value) -> Value:
        if value is None:
            return None
        if condition.column == "_actual":
            # The table may have gained a class since training.
            return outcome.label_of(value) or value
        return known_label(outcome, value, "The value for '_prediction'", served.model.plan.target_name)

    return condition.model_copy(update={"value": list(map(label, given)) if isinstance(given, list) else label(given)})


def _columns(served: ServedModel, estimates: Estimates) -> tuple[dict[str, Any], dict[str, SqlField]]:
    """Return the estimates as columns, and the names that clients know them by."""
    outcome, values = served.model.outcome, estimates.values
    if estimates.interval is not None:
        columns = {"prediction": values[:, 0], "low": estimates.interval[:, 0], "high": estimates.interval[:, 1]}
        fields = {f"_{name}": SqlField(f"p.{name}", "DOUBLE") for name in columns}
        return columns, fields | {"_probability": SqlField("NULL::DOUBLE", "DOUBLE")}
    decided = outcome.decision.of(values)
    fields = {"_prediction": SqlField("p.prediction", "VARCHAR", outcome.classes)}
    columns = {"prediction": pa.array(outcome.classes).take(decided)}
    if outcome.task == "clustering":
        return columns, fields | {"_probability": SqlField("NULL::DOUBLE", "DOUBLE")}
    shown = decided if outcome.decision.positive is None else outcome.decision.positive
    columns["probability"] = values[np.arange(len(values)), shown]
    fields["_probability"] = SqlField("p.probability", "DOUBLE")
    for position, label in enumerate(outcome.classes):
        columns[f"p{position}"] = values[:, position]
        fields[f"_probability_{label}"] = SqlField(f"p.p{position}", "DOUBLE")
    return columns, fields


def _actual(served: ServedModel) -> SqlField:
    """Return SQL for the target as it is now, if the table still has it."""
    outcome = served.model.outcome
    column = next((column for column in served.root.columns if column.name == served.model.plan.target), None)
    if not outcome.classes:
        return SqlField(column.value_sql("t") if column and column.storage == "DOUBLE" else "NULL::DOUBLE", "DOUBLE")
    if column is None:
        return SqlField("NULL::VARCHAR", "VARCHAR", outcome.classes)
    # Classes are matched by value, because a later row may spell 1.0 as 1.
    labels = {stored_value(text, column.storage, column.spelling): label for text, label in outcome.spellings.items()}
    cases = " ".join(
        f"WHEN {literal(str(value))}::{column.storage} THEN {literal(label)}"
        for value, label in labels.items()
        if value is not None and value != label
    )
    text = column.text_sql("t")
    if outcome.ignoring == "case":
        # A later row may spell its class in a new way.
        levels = " ".join(f"WHEN {level_sql(literal(label))} THEN {literal(label)}" for label in outcome.classes)
        text = f"(CASE {level_sql(text)} {levels} ELSE {text} END)"
    return SqlField(
        f"CASE {column.value_sql('t')} {cases} ELSE {text} END" if cases else text, "VARCHAR", outcome.classes
    )
