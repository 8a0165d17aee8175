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
from kinwise.services.queries.predictions import predicted
from kinwise.services.queries.views.view import View, shown_key
from kinwise.storage.sql import fetch_arrow, literal, registered
from kinwise.tables.filters import Field, level_sql, order_sql, table_fields, where_sql
from kinwise.tables.layout import unknown_column
from kinwise.tables.rows import row_select, rows_from_arrow, same_key_sql
from kinwise.tables.values import stored_value
from kinwise_schemas.common import Condition, Notice, Value
from kinwise_schemas.queries import PredictedRow, PredictionPage


@dataclass(frozen=True)
class _Listing:
    """The SQL from FROM on that gives the rows `t` beside their predictions `p`, and the names of the latter."""

    source: str
    order: str
    params: list[Any]
    fields: dict[str, Field]
    estimates: Estimates


def page_predictions(
    view: View, *, where: Sequence[Condition] = (), sort: str | None = None, limit: int = 100, cursor: str | None = None
) -> PredictionPage:
    offset, sql = offset_of(cursor), view.tables.cursor
    with _listing(view, where, sort) as listing:
        total, warnings = _survey(view, listing)
        shown = ", ".join(f"{listing.fields[f'_{name}'].sql} AS {name}" for name in ("probability", "actual"))
        page = fetch_arrow(
            sql,
            f"SELECT p.position, {shown}, {row_select(view.root, 't')} {listing.source} {listing.order} "
            f"LIMIT {limit:d} OFFSET {min(offset, total):d}",
            listing.params,
        )
    positions = indices(page["position"].to_pylist())
    subjects, answers = view.everyone().subjects, predicted(view.model.outcome, listing.estimates.take(positions))
    extras, seen = page.select(["probability", "actual"]).to_pylist(), view.in_training(subjects)
    items = [
        PredictedRow(
            key=shown_key(subjects.keys[at]), at=view.time, row=row, **answer, **extra, in_training=bool(seen[at])
        )
        for at, row, answer, extra in zip(positions, rows_from_arrow(view.root, page), answers, extras, strict=True)
    ]
    return PredictionPage(items=items, total=total, next=next_cursor(offset, limit, total), warnings=warnings)


def export_predictions(
    view: View, file: IO[bytes], form: Format, *, where: Sequence[Condition] = (), sort: str | None = None
) -> list[Notice]:
    """Write the root's columns, and after them those of the prediction. Returns the warnings."""
    with _listing(view, where, sort) as listing:
        _, warnings = _survey(view, listing)
        own = {
            column.name: column.text_sql("t") if form == "csv" else column.value_sql("t")
            for column in view.root.shown_columns
        }
        columns = own | {name: field.sql for name, field in listing.fields.items()}
        selected = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(columns.values()))
        result = view.tables.cursor.execute(f"SELECT {selected} {listing.source} {listing.order}", listing.params)
        write_rows(result.to_arrow_reader(65_536), list(columns), file, form)
    return warnings


def _survey(view: View, listing: _Listing) -> tuple[int, list[Notice]]:
    """How many rows are listed, on all pages, and the warnings about them."""
    positions = indices(fetch_arrow(view.tables.cursor, f"SELECT p.position {listing.source}", listing.params)[0])
    return len(positions), [
        *view.time_warnings(),
        *view.levels.warnings(view.everyone().subjects.examples.take(positions)),
    ]


@contextmanager
def _listing(view: View, where: Sequence[Condition], sort: str | None) -> Iterator[_Listing]:
    predictor, everyone = view.predictor, view.everyone()
    subjects = everyone.subjects
    estimates = everyone.estimates.get(lambda: predictor.predict(subjects.examples, subjects.own))
    columns, fields = _columns(view, estimates)
    keys = subjects.reached.data.select([f"v{column.slot}" for column in view.root.key_columns])
    columns |= {"position": np.arange(len(keys)), "trained": view.in_training(subjects)}
    fields |= {"_actual": _actual(view), "_in_training": Field("p.trained", "BOOLEAN")}
    if everyone.outcomes is not None:
        columns["actual"], fields["_actual"] = everyone.outcomes, replace(fields["_actual"], sql="p.actual")
    if view.time is not None:
        fields["_at"] = Field(f"{literal(view.time)}::TIMESTAMP", "TIMESTAMP")
    stored, own = table_fields(view.root, "t"), [column.name for column in view.root.shown_columns]
    keys_sql = [column.value_sql("t") for column in view.root.key_columns]

    def resolve(name: str) -> Field:
        if name not in fields and name not in own:
            raise unknown_column(view.root.name, name, [*own, *fields])
        return fields.get(name) or stored(name)

    predicate, params = where_sql([_with_labels(view, condition) for condition in where], resolve)
    order = ", ".join([*([order_sql(sort, resolve)] if sort else []), *keys_sql])
    table = pa.table(columns | dict(zip(keys.column_names, keys.columns, strict=True)))
    with registered(view.tables.cursor, table) as name:
        joined = f"{view.tables.source(view.root)} t JOIN {name} p ON {same_key_sql(view.root, 'p', 't')}"
        yield _Listing(f"FROM {joined} WHERE {predicate}", f"ORDER BY {order}", params, fields, estimates)


def _with_labels(view: View, condition: Condition) -> Condition:
    """A condition on a class, with the class spelt as replies spell it. A typing slip must not pass as "no rows"."""
    outcome, given = view.model.outcome, condition.value
    if not outcome.classes or condition.column not in ("_prediction", "_actual") or condition.op == "is_null":
        return condition

    def label(value: Value) -> Value:
        if value is None:
            return None
        if condition.column == "_actual":
            # The table may have gained a class since training.
            return outcome.label_of(value) or value
        return known_label(outcome, value, "The value for '_prediction'", view.model.plan.target_name)

    return condition.model_copy(update={"value": list(map(label, given)) if isinstance(given, list) else label(given)})


def _columns(view: View, estimates: Estimates) -> tuple[dict[str, Any], dict[str, Field]]:
    """The estimates as columns, and the names that clients know them by."""
    outcome, values = view.model.outcome, estimates.values
    if estimates.interval is not None:
        columns = {"prediction": values[:, 0], "low": estimates.interval[:, 0], "high": estimates.interval[:, 1]}
        fields = {f"_{name}": Field(f"p.{name}", "DOUBLE") for name in columns}
        return columns, fields | {"_probability": Field("NULL::DOUBLE", "DOUBLE")}
    decided = outcome.decision.of(values)
    fields = {"_prediction": Field("p.prediction", "VARCHAR", outcome.classes)}
    columns = {"prediction": pa.array(outcome.classes).take(decided)}
    if outcome.task == "clustering":
        return columns, fields | {"_probability": Field("NULL::DOUBLE", "DOUBLE")}
    shown = decided if outcome.decision.positive is None else outcome.decision.positive
    columns["probability"] = values[np.arange(len(values)), shown]
    fields["_probability"] = Field("p.probability", "DOUBLE")
    for position, label in enumerate(outcome.classes):
        columns[f"p{position}"] = values[:, position]
        fields[f"_probability_{label}"] = Field(f"p.p{position}", "DOUBLE")
    return columns, fields


def _actual(view: View) -> Field:
    """The target as it is now, if the table still has it."""
    outcome = view.model.outcome
    column = next((column for column in view.root.columns if column.name == view.model.plan.target), None)
    if not outcome.classes:
        return Field(column.value_sql("t") if column and column.storage == "DOUBLE" else "NULL::DOUBLE", "DOUBLE")
    if column is None:
        return Field("NULL::VARCHAR", "VARCHAR", outcome.classes)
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
    return Field(f"CASE {column.value_sql('t')} {cases} ELSE {text} END" if cases else text, "VARCHAR", outcome.classes)
