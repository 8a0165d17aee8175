"""The ways in which a question would read the future: refusals, warnings, and the columns that are left out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices
from kinwise.engine.data.shape import Field
from kinwise.errors import InvalidInput
from kinwise.examples.fetch.reach import Reached, Tables, reach
from kinwise.examples.plan import Plan, Step
from kinwise.ingest.columns.lookalikes import is_like_date, mostly
from kinwise.ingest.declarations import declared_column, declared_table
from kinwise.ingest.schema.time_columns import declares_time
from kinwise.ingest.schema.time_names import is_birth, is_overwritten, marks_current_row
from kinwise.tables.layout import Column, Table
from kinwise.tables.times import NEVER
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema
from kinwise_schemas.models import Place, Question

_END = -NEVER  # Later than any time, so that no row is later than an example that has none.
_HEAD_ROWS = 500  # Enough of a column's first values to tell whether most look like dates.


def time_refusals(
    tables: Tables, declared: DatasetSchema, question: Question, plan: Plan, roots: pa.Table
) -> Iterator[InvalidInput]:
    """The errors of a question whose examples would read the future."""
    yield from uncut_refusals(tables, declared, plan)
    yield from later_refusals(tables, declared, question, plan, roots)


def later_refusals(
    tables: Tables, declared: DatasetSchema, question: Question, plan: Plan, roots: pa.Table
) -> Iterator[InvalidInput]:
    """The error of a question that says nothing of time, and whose related rows come after their example."""
    if plan.target is not None and question.as_of is None:
        yield from _later_rows(tables, plan, roots, _undecided(declared, plan))


def uncut_refusals(tables: Tables, declared: DatasetSchema, plan: Plan) -> Iterator[InvalidInput]:
    """The errors of a question with a time, whose sets that time cannot cut."""
    if plan.is_dated:
        yield from _uncut_events(plan)
        yield from _uncut_dates(plan, _undecided(declared, plan))
        yield from _text_dates(tables, declared, plan)


def _undecided(declared: DatasetSchema, plan: Plan) -> dict[str, tuple[str, ...]]:
    """The dates of each table that has no time column, and was not declared to have none. A birth dates no row."""
    return {
        table.name: dates
        for table in plan.layout.tables
        if table.time_column is None and not declares_time(declared_table(declared, table.name))
        if (dates := tuple(name for name in table.times if not is_birth(name)))
    }


def _uncut_dates(plan: Plan, undecided: dict[str, tuple[str, ...]]) -> Iterator[InvalidInput]:
    """Refuse sets that have dates but no time column."""
    for table in dict.fromkeys(step.table for _, step in _uncut_sets(plan.root) if step.table in undecided):
        yield InvalidInput(
            f"Table {table!r} has dates ({_listed(undecided[table])}) but no `time_column`, so "
            f"{'a cut-off' if plan.future else '`as_of`'} cannot hide its later rows. In the schema, declare the one "
            'that says when a row came to be; or "time_column": null, without its entry in `reasons`, if every row '
            "was known from the start. Or `ignore` the table.",
            code="time_column_needed",
            table=table,
            choices=list(undecided[table]),
        )


def _text_dates(tables: Tables, declared: DatasetSchema, plan: Plan) -> Iterator[InvalidInput]:
    """Refuse sets whose dates were read as text because of a stray value, since no time can cut them."""
    for name in dict.fromkeys(step.table for _, step in _uncut_sets(plan.root)):
        table = plan.layout.table(name)
        for column in () if declares_time(declared_table(declared, name)) else table.columns:
            is_open = not (declared_column(declared, name, column.name).kind or is_birth(column.name))
            if is_open and column.kind in ("nominal", "text") and _looks_like_dates(tables, table, column):
                yield InvalidInput(
                    f"Table {name!r}, column {column.name!r}: it looks like dates, but not every value is one, so "
                    "later rows cannot be hidden. Correct it as the dataset's warning `dates_as_text` says; or declare "
                    '"time_column": null if every row was known from the start. Or `ignore` the table.',
                    code="time_column_needed",
                    table=name,
                    choices=[column.name],
                )


def _looks_like_dates(tables: Tables, table: Table, column: Column) -> bool:
    text = column.value_sql("t")
    query = f"SELECT trim({text}) FROM {tables.source(table)} t WHERE {text} IS NOT NULL LIMIT {_HEAD_ROWS}"
    return mostly(is_like_date, [cell for (cell,) in tables.cursor.execute(query).fetchall()])


def _uncut_events(plan: Plan) -> Iterator[InvalidInput]:
    """Refuse events that only another table dates: the cut-off hides that row, but not the event."""
    if (future := plan.future) is None:
        return
    dating = future.links[future.timed]
    if dating.is_set:
        events = {link.table for link in takewhile(lambda link: link.is_set, future.links[future.timed + 1 :])}
    else:
        events = {next(link.table for link in reversed(future.links[: future.timed]) if link.is_set)}
    for above, step in _uncut_sets(plan.root):
        if step.table in events and not (above.link and above.table == dating.table):
            yield InvalidInput(
                f"The target's rows of {step.table!r} have their time only in {dating.table!r}, so along "
                f"{'.'.join(step.path)!r} those after a cut-off would be inputs, and give the outcome away. `ignore` "
                f"that path, or give {step.table!r} a `time_column`.",
                code="untimed_events",
                table=step.table,
                path=list(step.path),
            )


def _later_rows(
    tables: Tables, plan: Plan, roots: pa.Table, undecided: dict[str, tuple[str, ...]]
) -> Iterator[InvalidInput]:
    """Refuse rows that are later than their example, if there is no `as_of`. Any undecided date may be the time."""
    timeline = _timeline(plan.root, undecided)
    if not (choices := _times(timeline)) or not timeline.steps:
        return
    root = reach(tables, replace(plan, root=timeline), roots)
    since = np.min([np.where(root.times(name) == NEVER, _END, root.times(name)) for name in choices], axis=0)
    if later := _listed(_with_later_rows(root, since)):
        ways = " or ".join(f'"as_of": "{name}"' for name in choices)
        yield InvalidInput(
            f"Rows of {later} are later than the {' or '.join(map(repr, choices))} of their {root.table.name!r}, and "
            f"may give {plan.target!r} away. To learn only from what was known at the time, add {ways}. If all rows "
            'are known whenever you predict, add "as_of": false. Or `ignore` those tables.',
            code="as_of_needed",
            table=root.table.name,
            choices=[*choices, False],
        )


def _timeline(step: Step, undecided: dict[str, tuple[str, ...]]) -> Step:
    """A step with only what may date its rows, and the steps that lead to more of that."""
    below = (_timeline(each, undecided) for each in step.steps)
    fields = tuple(field for field in step.fields if field.column in undecided.get(step.table, ()))
    steps = tuple(each for each in below if each.steps or _times(each))
    return replace(step, fields=fields, steps=steps, identifiers=())


def _times(timeline: Step) -> list[str]:
    return [timeline.time_column] if timeline.time_column else [field.column for field in timeline.fields]


def _with_later_rows(parent: Reached, since: Indices) -> Iterator[str]:
    """The tables with a row later than `since`: for each parent row, the time of its earliest example."""
    for reached in parent.below:
        by_set = np.full(len(reached.offsets) - 1, _END)
        np.minimum.at(by_set, reached.groups, since)
        by_row = np.repeat(by_set, np.diff(reached.offsets))
        # A time that a row is looked up by, as the weather is by its hour, is the referring row's own.
        keys = reached.step.link.far_columns if reached.step.link and reached.step.is_lookup else ()
        if any((reached.times(name) > by_row).any() for name in _times(reached.step) if name not in keys):
            yield reached.table.name
        yield from _with_later_rows(reached, by_row)


def overwritten_columns(tables: Tables, plan: Plan, roots: pa.Table) -> tuple[list[Place], list[Notice]]:
    """The columns that hiding cannot put back as they were: a hidden `last_login` says that another was to come.

    A root's column is not among them if no example has to hide it.
    """
    if not plan.is_dated:
        return [], []
    root = reach(tables, replace(plan, root=replace(plan.root, steps=())), roots)

    def is_ever_hidden(name: str) -> bool:
        assert root.as_of is not None
        return bool(((root.known_from(name) > root.as_of) & (root.times(name) != NEVER)).any())

    def tells_the_future(step: Step, field: Field) -> bool:
        if not is_rewritten(plan.layout.table(step.table), step, field):
            return False
        return not field.is_age or step.link is not None or is_ever_hidden(field.column)

    found = [
        (step, field.column) for step in plan.root.walk() for field in step.fields if tells_the_future(step, field)
    ]
    places = [Place(path=list(step.path), column=column) for step, column in found]
    return places, list(_left_out(f"{step.table}.{column}" for step, column in found))


def is_rewritten(table: Table, step: Step, field: Field) -> bool:
    """Whether, by its name, a column of a question with a time changes whenever something happens."""
    if not field.is_age:
        return bool(table.end_column) and marks_current_row(step.table, field.column)
    return field.column not in (step.time_column, *step.known_in_advance) and is_overwritten(field.column)


def _left_out(columns: Iterable[str]) -> Iterator[Notice]:
    if names := _listed(columns):
        yield Notice(
            code="overwritten_columns",
            detail=f"The model leaves out {names}: by its name, such a column is overwritten at each change, so it "
            "tells what happened later. Declare a time that never changes `known_in_advance`.",
        )


def _uncut_sets(above: Step, *, dated: bool = False) -> Iterator[tuple[Step, Step]]:
    """The sets that no time cuts, each after the step above it.

    A timed set dates the rows that belong to its own, as an invoice does its lines; but not those of a row that it
    looks up, such as a product's reviews.
    """
    for step in above.steps:
        is_cut = not step.is_lookup and (dated or step.time_column is not None)
        if not (step.is_lookup or is_cut):
            yield above, step
        yield from _uncut_sets(step, dated=is_cut)


def time_warnings(plan: Plan) -> Iterator[Notice]:
    uncut = [step.table for _, step in _uncut_sets(plan.root)]
    # A row with dates of its own may have come later than the timed row that it belongs to.
    sets = (step for step in plan.root.walk() if step.link and step.link.is_set and step.time_column is None)
    uncut += [step.table for step in sets if plan.layout.table(step.table).times]
    if plan.is_dated and uncut:
        yield Notice(
            code="untimed_table",
            detail=f"{'A cut-off' if plan.future else '`as_of`'} cannot cut {_listed(uncut)}: with no time column, all "
            "rows count, even ones recorded later. Declare a `time_column`, or `ignore` a table whose rows may come "
            "after the outcome.",
        )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(names)))
