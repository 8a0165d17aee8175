"""The predictions of every root row: filtered, sorted, and paged or exported."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import indices
from kinwise.learn.calibration import Estimates
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.predicting import predicted, shown_key
from kinwise.services.views import View
from kinwise.store.exports import Format, write_rows
from kinwise.store.filters import Field, order_sql, table_fields, where_sql
from kinwise.store.rows import row_select, rows_from_arrow, same_key_sql
from kinwise.store.sql import fetch_arrow, first_row, literal, registered
from kinwise_schemas.common import Condition, Page
from kinwise_schemas.queries import PredictedRow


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
) -> Page[PredictedRow]:
    offset, sql = offset_of(cursor), view.tables.cursor
    with _listing(view, where, sort) as listing:
        (total,) = first_row(sql, f"SELECT count(*) {listing.source}", listing.params)
        shown = ", ".join(f"{listing.fields[f'_{name}'].sql} AS {name}" for name in ("probability", "actual"))
        page = fetch_arrow(
            sql,
            f"SELECT p.position, {shown}, {row_select(view.root, 't')} {listing.source} {listing.order} "
            f"LIMIT {limit:d} OFFSET {min(offset, total):d}",
            listing.params,
        )
    positions = indices(page["position"].to_pylist())
    subjects, answers = view.everyone().subjects, predicted(view.model.outcome, listing.estimates.take(positions))
    extras = page.select(["probability", "actual"]).to_pylist()
    items = [
        PredictedRow(
            key=shown_key(subjects.keys[at]), row=row, **answer, **extra, in_training=bool(subjects.own[at] >= 0)
        )
        for at, row, answer, extra in zip(positions, rows_from_arrow(view.root, page), answers, extras, strict=True)
    ]
    return Page(items=items, total=total, next=next_cursor(offset, limit, total))


def export_predictions(
    view: View, file: IO[bytes], form: Format, *, where: Sequence[Condition] = (), sort: str | None = None
) -> None:
    """Write the root's columns, and after them those of the prediction."""
    with _listing(view, where, sort) as listing:
        own = {
            column.name: column.text_sql("t") if form == "csv" else column.value_sql("t")
            for column in view.root.shown_columns
        }
        columns = own | {name: field.sql for name, field in listing.fields.items()}
        selected = ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(columns.values()))
        result = view.tables.cursor.execute(f"SELECT {selected} {listing.source} {listing.order}", listing.params)
        write_rows(result.to_arrow_reader(65_536), list(columns), file, form)


@contextmanager
def _listing(view: View, where: Sequence[Condition], sort: str | None) -> Iterator[_Listing]:
    predictor, everyone = view.predictor, view.everyone()
    subjects = everyone.subjects
    estimates = everyone.estimates.get(lambda: predictor.predict(subjects.examples, subjects.own))
    columns, fields = _columns(view, estimates)
    keys = subjects.reached.data.select([f"v{column.slot}" for column in view.root.key_columns])
    columns |= {"position": np.arange(len(keys)), "trained": subjects.own >= 0}
    fields |= {"_actual": _actual(view), "_in_training": Field("p.trained", "BOOLEAN")}
    stored = table_fields(view.root, "t")

    def resolve(name: str) -> Field:
        return fields.get(name) or stored(name)

    predicate, params = where_sql(where, resolve)
    order = ", ".join([*([order_sql(sort, resolve)] if sort else []), "p.position"])
    table = pa.table(columns | dict(zip(keys.column_names, keys.columns, strict=True)))
    with registered(view.tables.cursor, table) as name:
        joined = f"{view.tables.source(view.root)} t JOIN {name} p ON {same_key_sql(view.root, 'p', 't')}"
        yield _Listing(f"FROM {joined} WHERE {predicate}", f"ORDER BY {order}", params, fields, estimates)


def _columns(view: View, estimates: Estimates) -> tuple[dict[str, Any], dict[str, Field]]:
    """The estimates as columns, and the names that clients know them by."""
    outcome, values = view.model.outcome, estimates.values
    if estimates.interval is not None:
        columns = {"prediction": values[:, 0], "low": estimates.interval[:, 0], "high": estimates.interval[:, 1]}
        fields = {f"_{name}": Field(f"p.{name}", "DOUBLE") for name in columns}
        return columns, fields | {"_probability": Field("NULL::DOUBLE", "DOUBLE")}
    decided = outcome.decision.of(values)
    shown = decided if outcome.decision.positive is None else outcome.decision.positive
    columns = {
        "prediction": pa.array(outcome.classes).take(decided),
        "probability": values[np.arange(len(values)), shown],
    }
    fields = {"_prediction": Field("p.prediction", "VARCHAR"), "_probability": Field("p.probability", "DOUBLE")}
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
    text = column.text_sql("t") if column else "NULL::VARCHAR"
    respelt = [f"WHEN {literal(old)} THEN {literal(new)}" for old, new in outcome.spellings.items() if old != new]
    return Field(f"CASE {text} {' '.join(respelt)} ELSE {text} END" if respelt else text, "VARCHAR")
