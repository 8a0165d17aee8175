"""A run's scores beside their rows: filtered, sorted, and paged or exported."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.conditions.population import numbers_today
from kinwise.examples.targets import Outcome
from kinwise.exports import Format, stamped, write_rows
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.queries.class_conditions import spelt_as_classes
from kinwise.services.queries.reason_columns import REASONS
from kinwise.services.queries.serving.served_model import shown_key
from kinwise.services.runs.outcomes import Events, no_outcomes
from kinwise.services.runs.sheet import Basis, Role, joined, key_names, row_numbers
from kinwise.storage.sql import fetch_arrow, first_row, literal, literals
from kinwise.tables.filters import SqlField, order_sql, parted, table_fields, where_sql
from kinwise.tables.keys import keys_from_arrow
from kinwise.tables.layout import Table, unknown_column
from kinwise.tables.rows import row_select, rows_from_arrow
from kinwise_schemas.common import Condition, Notice
from kinwise_schemas.recommendations import item_columns
from kinwise_schemas.runs import Run, RunEntry, RunPage, RunPrediction, StoredReason

_EXPORTED_ROWS = 65_536


@dataclass(frozen=True)
class Opened:
    """A ready run, with the `lines` of the rows that the dataset of its `events` still has."""

    run: Run
    basis: Basis
    lines: pa.Table
    events: Events

    def table(self, role: Role = "row") -> Table:
        return self.basis.traced[role].table_in(self.events.snapshot)

    @property
    def is_explained(self) -> bool:
        return "reason1" in self.lines.column_names


def page_run(
    opened: Opened, *, where: Sequence[Condition], sort: str | None, limit: int, cursor: str | None
) -> RunPage:
    offset, run, sql_cursor = offset_of(cursor), opened.run, opened.events.snapshot.cursor
    with _selected(opened, where, sort) as (fields, source, order, params):
        (total,) = first_row(sql_cursor, f"SELECT count(*) {source}", params)
        selected = ", ".join([f"{field.sql} AS f{n}" for n, field in enumerate(fields.values())])
        query = f"SELECT p.*, {selected}, {row_select(opened.table(), 't')} {source} {order}"
        page = fetch_arrow(sql_cursor, f"{query} LIMIT {limit:d} OFFSET {min(offset, total):d}", params)
    found = page.select([f"f{n}" for n in range(len(fields))]).rename_columns(list(fields)).to_pylist()
    keys, outcome = _keys(opened, page, "row"), opened.basis.outcome
    items: list[RunPrediction | RunEntry]
    if outcome is None:
        items = list(map(_entry, keys, _keys(opened, page, "item"), found))
    else:
        rows = rows_from_arrow(opened.table(), page)
        items = [_prediction(outcome, *each) for each in zip(keys, rows, found, strict=True)]
    about = {"run": run.id, "version": run.version, "at": run.at, "warnings": run.warnings}
    return RunPage.model_validate({"items": items, "total": total, "next": next_cursor(offset, limit, total), **about})


def export_run(
    opened: Opened, file: IO[bytes], form: Format, *, where: Sequence[Condition], sort: str | None
) -> list[Notice]:
    """Write the columns of a file of predictions, or of recommendations. Returns the warnings."""
    root = opened.table()
    if opened.basis.outcome is None:
        own = {column.name: column.value_sql("t") for column in root.key_columns}
    else:
        own = {each.name: each.text_sql("t") if form == "csv" else each.value_sql("t") for each in root.shown_columns}
    with _selected(opened, where, sort) as (fields, source, order, params):
        columns = own | {name: field.sql for name, field in fields.items()}
        selected = ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(columns.values()))
        result = opened.events.snapshot.cursor.execute(f"SELECT {selected} {source} {order}", params)
        with stamped(opened.run.version):
            write_rows(result.to_arrow_reader(_EXPORTED_ROWS), list(columns), file, form)
    return opened.run.warnings


@contextmanager
def _selected(
    opened: Opened, where: Sequence[Condition], sort: str | None
) -> Iterator[tuple[dict[str, SqlField], str, str, list[Any]]]:
    """Yield the run's own fields; SQL from FROM on for the lines that pass; their ORDER BY; and the parameters."""
    root, lines, outcome = opened.table(), opened.lines, opened.basis.outcome
    lines = lines.drop_columns([name for name in lines.column_names if name.startswith("named") or "_" in name])
    where, related = parted(where)
    if related:
        passing = numbers_today(opened.events.snapshot, root, related)
        lines = lines.filter(np.isin(row_numbers(opened.events.snapshot, lines, root, "row"), passing))
    if outcome is None:
        lines, fields = lines.filter(lines["rank"].is_valid()), _entry_fields(opened)
    else:
        actuals = no_outcomes(opened.basis, len(lines))
        # The scores can be read even if their question no longer fits the tables.
        with suppress(Conflict, InvalidInput):
            actuals = opened.events.actuals(opened.basis, lines)
        lines, fields = lines.append_column("actual", actuals.values), _prediction_fields(opened, outcome)
        target = opened.basis.question.get("target")
        where = [spelt_as_classes(outcome, target if isinstance(target, str) else "the target", each) for each in where]
    stored, own = table_fields(root, "t"), [column.name for column in root.shown_columns]

    def resolve(name: str) -> SqlField:
        if name not in fields and name not in own:
            raise unknown_column(root.name, name, [*own, *fields])
        return fields.get(name) or stored(name)

    predicate, params = where_sql(where, resolve)
    order = [*([order_sql(sort, resolve)] if sort else []), *(key.value_sql("t") for key in root.key_columns)]
    with joined(opened.events.snapshot, lines, root) as source:
        yield fields, f"FROM {source} WHERE {predicate}", f"ORDER BY {', '.join(order)}, p.position", params


def _prediction_fields(opened: Opened, outcome: Outcome) -> dict[str, SqlField]:
    def number(sql: str) -> SqlField:
        return SqlField(f"{sql}::DOUBLE", "DOUBLE")

    classes, positive = outcome.classes, outcome.decision.positive
    if not classes:
        names = {"_prediction": "p.value0", "_low": "p.low", "_high": "p.high", "_probability": "NULL"}
        fields = {name: number(sql) for name, sql in names.items()} | {"_actual": number("p.actual")}
    else:
        fields = {"_prediction": SqlField(f"[{literals(classes)}][p.decided + 1]", "VARCHAR", classes)}
        values = {} if outcome.task == "clustering" else {label: f"p.value{n}" for n, label in enumerate(classes)}
        shown = f"[{', '.join(values.values())}][p.decided + 1]" if positive is None else f"p.value{positive}"
        fields["_probability"] = number(shown if values else "NULL")
        fields |= {f"_probability_{label}": number(sql) for label, sql in values.items()}
        fields["_actual"] = SqlField("p.actual", "VARCHAR", classes)
    fields["_in_training"] = SqlField("p.trained", "BOOLEAN")
    if opened.basis.cutoff is not None:
        fields["_at"] = SqlField(f"{literal(opened.run.at)}::TIMESTAMP", "TIMESTAMP")
    for n in range(1, REASONS + 1) if opened.is_explained else ():
        fields |= {f"_reason_{n}": SqlField(f"p.reason{n}", "VARCHAR"), f"_reason_{n}_effect": number(f"p.effect{n}")}
    return fields


def _entry_fields(opened: Opened) -> dict[str, SqlField]:
    key = opened.table("item").key_columns
    names = item_columns([column.name for column in key])
    fields = {"_rank": SqlField("p.rank", "BIGINT")}
    fields |= {name: SqlField(f"p.item{n}", key[n].storage, spelling=key[n].spelling) for n, name in enumerate(names)}
    fields |= {"_score": SqlField("p.score", "DOUBLE"), "_seen": SqlField("p.seen", "BOOLEAN")}
    if opened.is_explained:
        fields["_because"] = SqlField("p.reason1", "VARCHAR")
    return fields


def _keys(opened: Opened, page: pa.Table, role: Role) -> list[Any]:
    table = opened.table(role)
    return list(map(shown_key, keys_from_arrow(table, page.select(key_names(role, table)).columns)))


def _prediction(outcome: Outcome, key: Any, row: dict[str, Any], found: dict[str, Any]) -> RunPrediction:
    reasons = [(found.get(f"_reason_{n}"), found.get(f"_reason_{n}_effect", 0)) for n in range(1, REASONS + 1)]
    has_probabilities = outcome.task == "classification"
    return RunPrediction(
        key=key,
        row=row,
        prediction=found["_prediction"],
        probabilities={each: found[f"_probability_{each}"] for each in outcome.classes} if has_probabilities else None,
        probability=found["_probability"],
        interval=None if outcome.classes else (found["_low"], found["_high"]),
        actual=found["_actual"],
        in_training=found["_in_training"],
        reasons=[StoredReason(text=text, effect=effect) for text, effect in reasons if text]
        if "_reason_1" in found
        else None,
    )


def _entry(key: Any, item: Any, found: dict[str, Any]) -> RunEntry:
    return RunEntry(
        key=key,
        rank=found["_rank"],
        item=item,
        score=found["_score"],
        seen=found["_seen"],
        because=found.get("_because"),
    )
