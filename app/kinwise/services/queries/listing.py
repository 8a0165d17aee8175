"""Root rows beside their predictions: filtered, sorted, and paged or exported."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, indices
from kinwise.exports import Format, row_limit, write_parts
from kinwise.learn.calibration import Estimates
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.class_conditions import spelt_as_classes
from kinwise.services.queries.explanations import FILE_REMEDY, check_explainable, explanations
from kinwise.services.queries.predictions import predicted
from kinwise.services.queries.reason_columns import REASONS
from kinwise.services.queries.scores import Scored, level_warnings, scored, scores_of
from kinwise.services.queries.serving.blocks import read_part
from kinwise.services.queries.serving.roster import Roster, Scores
from kinwise.services.queries.serving.rosters import roster_of
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise.services.queries.serving.stored_rows import file_columns, joined, passing
from kinwise.storage.sql import fetch_arrow, literal
from kinwise.tables.filters import SqlField, level_sql, order_sql, parted, table_fields, where_sql
from kinwise.tables.layout import unknown_column
from kinwise.tables.rows import row_select, rows_from_arrow
from kinwise.tables.values import stored_value
from kinwise_schemas.common import Condition, Notice
from kinwise_schemas.explanations import MOST_EXPLAINED
from kinwise_schemas.queries import PredictedRow, PredictionPage

# Rows are exported this many at a time, so that a large file needs little memory.
_EXPORTED_ROWS = 65_536


@dataclass(frozen=True)
class Listing:
    """The SQL, from FROM on, for the rows `t` that pass beside their predictions `p`, and the `fields` of the latter.

    `positions` are those of all these predictions, on any page.
    """

    served: ServedModel
    sql: str
    params: list[Any]
    fields: dict[str, SqlField]
    positions: Indices

    @property
    def total(self) -> int:
        return len(self.positions)

    def page(self, offset: int, limit: int, *names: str) -> tuple[Indices, list[dict[str, Any]]]:
        """Return a page's positions, and for each its `row` and these fields, named without their underscore."""
        root, shown = self.served.root, "".join(f"{self.fields[f'_{name}'].sql} AS {name}, " for name in names)
        query = f"SELECT p.position, {shown}{row_select(root, 't')} {self.sql}"
        page = fetch_arrow(
            self.served.tables.cursor, f"{query} LIMIT {limit:d} OFFSET {min(offset, self.total):d}", self.params
        )
        found = zip(rows_from_arrow(root, page), page.select(names).to_pylist(), strict=True)
        return indices(page["position"].to_pylist()), [{"row": row, **fields} for row, fields in found]

    def batches(self, form: Format) -> tuple[pa.RecordBatchReader, list[str]]:
        """Return the rows for a file, and the names of their columns."""
        selected, names = _file_select(self.served, form, self.fields)
        first = "" if (limit := row_limit()) is None else f" LIMIT {limit:d}"
        result = self.served.tables.cursor.execute(f"SELECT {selected} {self.sql}{first}", self.params)
        return result.to_arrow_reader(_EXPORTED_ROWS), names


def _file_select(served: ServedModel, form: Format, fields: dict[str, SqlField]) -> tuple[str, list[str]]:
    """Return the select list of a file, which has the root's columns and then these fields; and their names."""
    columns = file_columns(served, form) | {name: field.sql for name, field in fields.items()}
    return ", ".join(f"{sql} AS c{number}" for number, sql in enumerate(columns.values())), list(columns)


def listing_of(
    served: ServedModel, source: str, fields: dict[str, SqlField], where: Sequence[Condition], sort: str | None
) -> Listing:
    """Filter and sort a `source`: SQL for the root's rows `t` beside `p`, which has a `position` and the `fields`."""
    stored, own = table_fields(served.root, "t"), [column.name for column in served.root.shown_columns]

    def resolve(name: str) -> SqlField:
        if name not in fields and name not in own:
            raise unknown_column(served.root.name, name, [*own, *fields])
        return fields.get(name) or stored(name)

    predicate, params = where_sql([with_labels(served, condition) for condition in where], resolve)
    order = [*([order_sql(sort, resolve)] if sort else []), *(key.value_sql("t") for key in served.root.key_columns)]
    sql = f"FROM {source} WHERE {predicate}"
    positions = indices(fetch_arrow(served.tables.cursor, f"SELECT p.position {sql}", params)[0])
    return Listing(served, f"{sql} ORDER BY {', '.join(order)}, p.position", params, fields, positions)


def page_predictions(
    served: ServedModel,
    *,
    where: Sequence[Condition] = (),
    sort: str | None = None,
    limit: int = 100,
    cursor: str | None = None,
    explain: bool = False,
) -> PredictionPage:
    """Return one page of the root's rows, each with its prediction."""
    offset, roster = offset_of(cursor), _roster(served)
    scores = scores_of(served, roster)
    with _listed(served, roster, scores, where, sort) as listing:
        if explain:
            check_explainable(min(limit, listing.total - offset), MOST_EXPLAINED, "predictions", FILE_REMEDY)
        positions, stored = listing.page(offset, limit, "probability", "actual", "in_training")
    estimates = scores.estimates.take(positions)
    answers = predicted(served.model.outcome, estimates)
    if explain:
        whys = explanations(served, read_part(served, roster, positions), estimates)
        for answer, why in zip(answers, whys, strict=True):
            answer["explanation"] = why
    items = [
        PredictedRow(key=shown_key(key), at=served.time, **answer, **fields)
        for key, answer, fields in zip(roster.keys_at(positions), answers, stored, strict=True)
    ]
    total, strange = listing.total, listing.positions[scores.unseen[listing.positions]]
    warnings = [*served.time_warnings(), *level_warnings(served, roster, strange)]
    return PredictionPage(items=items, total=total, next=next_cursor(offset, limit, total), warnings=warnings)


def export_predictions(
    served: ServedModel,
    file: IO[bytes],
    form: Format,
    *,
    where: Sequence[Condition] = (),
    sort: str | None = None,
    explain: bool = False,
) -> list[Notice]:
    """Write the root's columns, then those of the prediction, then any reasons. Returns the warnings."""
    roster, strange = _roster(served), []

    def lines(part: Scored) -> pa.Table:
        columns, fields = _columns(served, roster, part.positions, part.scores)
        selected, names = _file_select(served, form, fields)
        with joined(served, roster, part.positions, **columns, line=np.arange(len(part.positions))) as source:
            found = fetch_arrow(served.tables.cursor, f"SELECT p.line, {selected} FROM {source}")
        found = found.remove_column(0).take(np.argsort(indices(found["line"]))).rename_columns(names)
        if part.reasons is not None:
            for n in range(1, REASONS + 1):
                found = found.append_column(f"_reason_{n}", part.reasons[f"reason{n}"])
                found = found.append_column(f"_reason_{n}_effect", part.reasons[f"effect{n}"])
        strange.append(part.positions[part.scores.unseen])
        return found

    positions = _ordered(served, roster, where, sort)[: row_limit()]
    write_parts(map(lines, scored(served, roster, positions, explain=explain)), file, form)
    return [*served.time_warnings(), *level_warnings(served, roster, np.concatenate(strange))]


def _roster(served: ServedModel) -> Roster:
    """A model that cannot predict is refused before its rows are read."""
    _ = served.predictor
    return roster_of(served)


def _ordered(served: ServedModel, roster: Roster, where: Sequence[Condition], sort: str | None) -> Indices:
    """Return the examples that pass, in order. They are scored here only if that takes their predictions."""
    if not (where or sort):
        return np.arange(len(roster))
    names = {*(each.column for each in parted(where)[0]), *([sort.removeprefix("-")] if sort else [])}
    is_own = all(name in {each.name for each in served.root.columns} and not name.startswith("_") for name in names)
    with _listed(served, roster, None if is_own else scores_of(served, roster), where, sort) as listing:
        return indices(fetch_arrow(served.tables.cursor, f"SELECT p.position {listing.sql}", listing.params)[0])


@contextmanager
def _listed(
    served: ServedModel, roster: Roster, scores: Scores | None, where: Sequence[Condition], sort: str | None
) -> Iterator[Listing]:
    """Join the `scores` of all the examples to the root table, so that SQL can filter and sort by both."""
    own, related = parted(where)
    positions = np.flatnonzero(passing(served, roster, related))
    columns, fields = ({}, {}) if scores is None else _columns(served, roster, positions, scores.take(positions))
    with joined(served, roster, positions, **columns) as source:
        yield listing_of(served, source, fields, own, sort)


def _columns(
    served: ServedModel, roster: Roster, positions: Indices, scores: Scores
) -> tuple[dict[str, Any], dict[str, SqlField]]:
    """As `estimate_columns`, with all else that is told of these examples."""
    columns, fields = estimate_columns(served, scores.estimates)
    columns["trained"] = scores.trained
    fields |= {"_actual": _actual(served), "_in_training": SqlField("p.trained", "BOOLEAN")}
    if roster.actuals is not None:
        columns["actual"], fields["_actual"] = (
            roster.actuals.take(positions),
            replace(fields["_actual"], sql="p.actual"),
        )
    if served.time is not None:
        fields["_at"] = SqlField(f"{literal(served.time)}::TIMESTAMP", "TIMESTAMP")
    return columns, fields


def with_labels(served: ServedModel, condition: Condition) -> Condition:
    return spelt_as_classes(served.model.outcome, served.model.plan.target_name, condition)


def estimate_columns(served: ServedModel, estimates: Estimates) -> tuple[dict[str, Any], dict[str, SqlField]]:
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
