"""The stored question: the tables as they were, the paths through them, and what is predicted. SQL is made of these."""

from functools import lru_cache
from itertools import islice
from typing import Annotated, Any, Literal

import duckdb
from pydantic import Field, PositiveFloat

from kinwise.engine.data import shape
from kinwise.engine.data.levels import Ignoring
from kinwise.examples import clauses, event_fields, future_target, known_after, places, plan, targets
from kinwise.examples.conditions.population import population_of
from kinwise.examples.conditions.sieves import check_sight
from kinwise.learn import held_out
from kinwise.model.format.arrays import Count
from kinwise.model.format.parts import Builder, Part
from kinwise.model.format.rules import within
from kinwise.storage.sql import literal
from kinwise.tables import layout
from kinwise.tables.spellings import UNIT
from kinwise.tables.values import Scalar
from kinwise_schemas.common import Duration
from kinwise_schemas.models import Task

Names = tuple[str, ...]
Where = tuple[tuple[str, str, Scalar | tuple[Scalar | None, ...] | None], ...]

_STORAGE = {"numeric": "DOUBLE", "datetime": "TIMESTAMP", "boolean": "BOOLEAN"}


class Expert(Part, tag="expert_similarity", builds=shape.Expert):
    alpha: PositiveFloat | None
    beta: PositiveFloat | None
    period: PositiveFloat | None
    overlap: bool
    pairs: tuple[tuple[str, str, float], ...]


class Spelling(Part, tag="spelling", builds=layout.Spelling):
    format: str | None
    decimal: Literal[".", ","]
    missing: Names
    styled: bool
    unit: Annotated[str, Field(pattern=f"^({UNIT.pattern})?$")]


class Column(Part, tag="column", builds=layout.Column):
    name: str
    kind: layout.Kind
    storage: layout.Storage
    slot: Count
    levels: Names | None
    similarity: Expert | None
    spelling: Spelling

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return (
            (self.kind in ("key", "ignore") or self.storage == _STORAGE.get(self.kind, "VARCHAR"))
            and bool(self.levels) == (self.kind == "ordinal")
            and (self.spelling.format is None or _is_time_format(self.spelling.format))
        )


@lru_cache(maxsize=256)
def _is_time_format(time_format: str) -> bool:
    with duckdb.connect(config={"threads": 1}) as connection:
        try:
            connection.execute(f"SELECT try_strptime('', {literal(time_format)})")
        except duckdb.Error:
            return False
    return True


class Table(Part, tag="table", builds=layout.Table):
    name: str
    physical: Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")]
    columns: tuple[Column, ...]
    primary_key: Names
    time_column: str | None
    rows: Count
    last_row: Count
    end_column: str | None
    known_in_advance: Names

    def is_consistent(self, built: layout.Table, builder: Builder) -> bool:
        names, slots = {each.name for each in self.columns}, {each.slot for each in self.columns} - {layout.ROW_SLOT}
        distinct = len(names) == len(slots) == len(self.columns)
        return distinct and names >= set(self.primary_key) and _are_times(built, self.time_column, self.end_column)


def _are_times(table: layout.Table, *names: str | None) -> bool:
    return all(name is None or table.column(name).storage == "TIMESTAMP" for name in names)


class ForeignKey(Part, tag="foreign_key", builds=layout.ForeignKey):
    table: str
    columns: Annotated[Names, Field(min_length=1)]
    references: str
    referenced_columns: Names
    name: str
    reverse_name: str


class Layout(Part, tag="tables", builds=layout.Layout):
    tables: tuple[Table, ...]
    foreign_keys: tuple[ForeignKey, ...]

    def is_consistent(self, built: layout.Layout, builder: Builder) -> bool:
        def storages(table: str, names: Names) -> list[str]:
            return [built.table(table).column(name).storage for name in names]

        return len({table.name for table in self.tables}) == len(self.tables) and all(
            storages(key.table, key.columns) == storages(key.references, key.referenced_columns)
            for key in self.foreign_keys
        )


class Link(Part, tag="link", builds=places.Link):
    key: ForeignKey
    is_set: bool


class Input(Part, tag="input", builds=shape.Field):
    path: Names
    column: str
    kind: shape.FieldKind
    levels: Names
    is_age: bool
    expert: Expert | None


class Identifier(Part, tag="identifier", builds=shape.Identifier):
    path: Names
    table: str
    columns: Annotated[Names, Field(min_length=1)]


class KnownAfter(Part, tag="known_after", builds=known_after.KnownAfter):
    target: str
    as_of: str
    column: str | None
    duration: Duration | None

    def is_consistent(self, built: known_after.KnownAfter, builder: Builder) -> bool:
        stored = builder.model.question.plan
        return (
            (self.target, self.as_of) == (stored.target, stored.as_of)
            and (self.column is None) != (self.duration is None)
            and _are_times(builder.build(stored.layout).table(stored.root.table), *built.times)
        )


class EventField(Part, tag="event_field", builds=event_fields.EventField):
    name: str
    column: str | None
    where: Where


class Earlier(Part, tag="earlier_value", builds=event_fields.Earlier):
    name: str
    kind: Literal["last", "mode"]


class Clause(Part, tag="condition", builds=clauses.Clause):
    links: tuple[Link, ...]
    column: str | None
    op: str
    value: Scalar | tuple[Scalar | None, ...] | None
    aggregate: str | None
    last: Duration | None
    where: tuple["Clause", ...]


def is_sound(sieve: plan.Plan) -> bool:
    """Whether a request could have given these conditions."""
    check_sight(sieve)
    return sieve.where == clauses.clauses_of(sieve.layout, sieve.root.table, [each.condition for each in sieve.where])


class Step(Part, tag="step", builds=plan.Step):
    path: Names
    table: str
    link: Link | None
    fields: tuple[Input, ...]
    time_column: str | None
    steps: tuple["Step", ...]
    end_column: str | None
    known_in_advance: Names
    identifiers: tuple[Identifier, ...]
    known_after: KnownAfter | None
    event_fields: tuple[EventField, ...]
    as_of: str | None
    is_aged: bool
    earlier: tuple[Earlier, ...]

    def is_consistent(self, built: plan.Step, builder: Builder) -> bool:
        question = builder.model.question.plan
        tables: layout.Layout = builder.build(question.layout)
        table, is_plain = tables.table(self.table), (question.target, question.as_of, question.future) == (None,) * 3
        kinds = {column.name: (plan.field_kind(column), column.levels or ()) for column in table.columns}
        ends = {link: (link.table, (*self.path, link.name)) for link in places.links_of(tables, self.table)}
        return (
            _are_times(table, self.time_column, self.end_column)
            and (not self.is_aged or (is_plain and bool(self.link and self.time_column)))
            and all(each.path == self.path and (each.kind, each.levels) == kinds[each.column] for each in self.fields)
            and all(kinds.keys() >= set(each.columns) for each in self.identifiers)
            and all(self.link and _can_work_out(each, table) for each in built.event_fields)
            and (not self.earlier or (self.link is None and bool(question.future and question.future.column)))
            and len({step.path for step in self.steps}) == len(self.steps)
            and all(step.link and (step.table, step.path) == ends[step.link] for step in built.steps)
        )


def _can_work_out(field: event_fields.EventField, table: layout.Table) -> bool:
    is_number = field.column is None or table.column(field.column).kind in ("numeric", "boolean")
    return is_number and bool(field.sql(table, "t"))


class Future(Part, tag="event_target", builds=future_target.Future):
    links: tuple[Link, ...]
    timed: Annotated[int, within("links")]
    time: str
    aggregate: Literal["count", "sum", "mean", "min", "max", "first", "mode"]
    column: str | None
    where: Where
    within: Duration
    above: float | None
    below: float | None

    def is_consistent(self, built: future_target.Future, builder: Builder) -> bool:
        stored = builder.model.question.plan
        tables: layout.Layout = builder.build(stored.layout)
        events = tables.table(built.links[-1].table)
        return (
            built.links == places.follow(tables, stored.root.table, [link.name for link in built.links])
            and any(link.is_set for link in self.links)
            and _are_times(tables.table(built.links[self.timed].table), self.time)
            and (
                self.aggregate == "count"
                or events.column(self.column or "").kind in ("numeric", "boolean")
                or built.picks_value
            )
            and all(map(events.column, filter(None, (self.column, *(each.column for each in built.conditions)))))
        )


class Plan(Part, tag="plan", builds=plan.Plan):
    layout: Layout
    root: Step
    target: str | None
    as_of: str | None
    window: Duration | None
    future: Future | None
    where: tuple[Clause, ...]

    def is_consistent(self, built: plan.Plan, builder: Builder) -> bool:
        if self.root.link or self.root.path or any(islice(built.root.walk(), plan.MOST_STEPS, None)):
            return False
        builder.nodes = {node.path: node for node in built.root.node().walk()}
        root, inputs = built.layout.table(self.root.table), [each for step in built.root.walk() for each in step.fields]
        return (
            all(each.is_age == (each.kind == "datetime" and built.is_dated) for each in inputs)
            and (self.target is None or root.column(self.target) in root.columns)
            and all(
                step.known_after == (built.known_after if step.table == root.name else None)
                and (step.known_after is None or step.time_column is not None)
                and (step.as_of is None or (built.is_dated and step.link is None))
                for step in built.root.walk()
            )
            and self.as_of in (None, self.root.time_column)
            and (self.future is None or (self.target, self.as_of) == (None, None))
            and is_sound(population_of(built))
        )


class Decision(Part, tag="decision", builds=held_out.Decision):
    positive: Annotated[int | None, within("model.question.outcome.classes")]
    threshold: float | None


class Outcome(Part, tag="outcome", builds=targets.Outcome):
    task: Task | None
    classes: Names
    spellings: dict[str, str]
    decision: Decision
    ignoring: Ignoring

    def is_consistent(self, built: Any, builder: Builder) -> bool:
        return len(set(self.classes)) == len(self.classes) and set(self.spellings.values()) <= set(self.classes)


class Question(Part, tag="question"):
    plan: Plan
    outcome: Outcome
