"""The plan of a model: which keys its examples follow, and which columns are attributes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import cast

from kinwise.engine.data.shape import Field, FieldKind, Identifier, Node, Path, WeightRule
from kinwise.errors import InvalidInput, suggest
from kinwise.examples.clauses import Clause, clauses_of, misfit
from kinwise.examples.event_fields import Earlier, EventField, earlier_values, event_fields
from kinwise.examples.future_target import Future, make_future
from kinwise.examples.known_after import KnownAfter, make_known_after
from kinwise.examples.places import Link, is_at, links_of, locate
from kinwise.tables.layout import ROW_COLUMN, Column, Layout, Table
from kinwise_schemas.models import EventTarget, Question, WeightedPlace

MOST_STEPS = 400  # Each step is a query, and their number grows exponentially with `max_depth`.
# Weights that name one attribute multiply. Beyond this, distances would overflow single precision.
_HEAVIEST = 1e18


@dataclass(frozen=True)
class Step:
    """The rows of one table as one path reaches them. The root has no `link`.

    `known_in_advance` names the times that are not hidden until they pass. Only steps over the root table have a
    `known_after`, and only the step at the end of a target's path has `event_fields`. Only the root has `earlier`
    values. `as_of` is as in a `Node`.
    """

    path: Path
    table: str
    link: Link | None
    fields: tuple[Field, ...]
    time_column: str | None
    steps: tuple["Step", ...]
    end_column: str | None
    known_in_advance: tuple[str, ...]
    identifiers: tuple[Identifier, ...]
    known_after: KnownAfter | None
    event_fields: tuple[EventField, ...]
    as_of: str | None
    # With no `as_of`, its time is read as an age at the data's end, and none of its rows is cut.
    is_aged: bool
    earlier: tuple[Earlier, ...] = ()

    @property
    def inputs(self) -> tuple[Field, ...]:
        """Its fields in a node: those that are columns, then those that are worked out."""
        aged = self.time_column if self.is_aged else None
        stored = (replace(field, is_age=True) if field.column == aged else field for field in self.fields)
        events = (Field(self.path, each.name, "numeric") for each in self.event_fields)
        return (*stored, *events, *(Field(self.path, each.name, "nominal") for each in self.earlier))

    @property
    def is_lookup(self) -> bool:
        return self.link is not None and not self.link.is_set

    def waits_for_target(self, name: str) -> bool:
        """Whether a column is missing until its row's target is known: the target, and the time that says when."""
        if self.known_after is None or name in (self.time_column, *self.known_in_advance):
            return False
        return name in (self.known_after.target, self.known_after.column)

    def walk(self) -> Iterator["Step"]:
        yield self
        for step in self.steps:
            yield from step.walk()

    def with_lookups(self) -> Iterator["Step"]:
        """This step and its look-ups, whose columns and sets count as its own."""
        yield self
        for step in self.steps:
            if step.is_lookup:
                yield from step.with_lookups()

    def node(self) -> Node:
        own = list(self.with_lookups())
        sets = tuple(below.node() for step in own for below in step.steps if not below.is_lookup)
        key = (*self.path[:-1], "", *self.link.near_columns) if self.link else ()
        fields = tuple(field for step in own for field in step.inputs)
        identifiers = tuple(each for step in own for each in step.identifiers)
        return Node(self.path, self.table, fields, sets, key, identifiers, self.as_of)


@dataclass(frozen=True)
class Plan:
    """The steps that an example follows from its root, in the `layout` that the dataset had when it was made.

    The root rows that pass `where` are its population.
    """

    layout: Layout
    root: Step
    target: str | None
    as_of: str | None
    window: str | None
    future: Future | None = None
    where: tuple[Clause, ...] = ()

    @property
    def is_dated(self) -> bool:
        return self.as_of is not None or self.future is not None

    @property
    def has_ages(self) -> bool:
        """Whether ages count back from the data's end."""
        return any(step.is_aged for step in self.root.walk())

    @property
    def known_after(self) -> KnownAfter | None:
        return self.root.known_after

    @property
    def target_name(self) -> str | None:
        return self.future.name if self.future else self.target

    def weight_rules(self, places: Sequence[WeightedPlace]) -> tuple[WeightRule, ...]:
        rules = tuple(rule for place in places for rule in self._rules(place))
        for rule in rules:
            alike = (other for other in rules if other.path == rule.path[: len(other.path)])
            if prod(max(other.weight, 1) for other in alike if other.column in (None, rule.column)) > _HEAVIEST:
                detail = f"The `weights` of one attribute multiply to over {_HEAVIEST:g}. Give it one smaller weight."
                raise InvalidInput(detail, code="invalid_parameter", parameter="weights")
        return rules

    def _rules(self, place: WeightedPlace) -> list[WeightRule]:
        named = locate(self.layout, self.root.table, place)
        rules = []
        for step in (step for step in self.root.walk() if is_at(named, step.table, step.path)):
            if named.column is None and step.link and (step.link.is_set or named.path):
                rules.append(WeightRule(step.path, None, place.weight))
            else:
                columns = [field.column for field in step.fields if named.column in (None, field.column)]
                columns += [each.name for each in step.event_fields if named.column in (None, each.column)]
                rules += [WeightRule(step.path, column, place.weight) for column in columns]
        if not rules:
            raise InvalidInput(
                f"The weight {place.model_dump(exclude_none=True)} names nothing that the model compares. "
                "POST /v1/model-plans lists the attributes.",
                code="unused_weight",
            )
        return rules

    def misfit(self, layout: Layout) -> str | None:
        """Why the plan cannot be followed in tables of this layout, or None if it can."""
        tables = {table.name: table for table in layout.tables}
        for step in self.root.walk():
            if step.table not in tables:
                return f"table {step.table!r} is gone"
            before, now = self.layout.table(step.table), tables[step.table]
            if step.link is None and before.primary_key != now.primary_key:
                return f"the primary key of table {step.table!r} has changed"
            if step.link is not None and step.link.key not in layout.foreign_keys:
                return f"the key behind {'.'.join(step.path)!r} is gone or has changed"
            columns = {column.name: column for column in now.columns}
            for name in (name for each in step.identifiers for name in each.columns if name not in columns):
                return f"column {name!r} of table {step.table!r} is gone"
            times = (step.time_column, step.end_column, *(step.known_after.times if step.known_after else ()))
            for name in filter(None, [*(field.column for field in step.fields), *times]):
                if name not in columns:
                    return f"column {name!r} of table {step.table!r} is gone"
                if (columns[name].kind, columns[name].levels) != (before.column(name).kind, before.column(name).levels):
                    return f"column {name!r} of table {step.table!r} has another kind, or other levels"
                if name in times and columns[name].storage != "TIMESTAMP":
                    return f"column {name!r} of table {step.table!r} no longer holds times"
        cause = self.future.misfit(self.layout, layout) if self.future else None
        return cause or misfit(self.where, self.root.table, self.layout, layout)


def make_plan(layout: Layout, question: Question) -> Plan:
    root, as_of = layout.table(question.root), question.as_of_column
    target = question.target if isinstance(question.target, str) else None
    future = make_future(layout, root.name, question.target) if isinstance(question.target, EventTarget) else None
    if target is not None:
        _check_target(root, root.column(target), as_of)
    if future and question.as_of is not None:
        detail = "A question about the future sees each row as of its `cutoffs`. Leave out `as_of`."
        raise InvalidInput(detail, code="invalid_target")
    if question.cutoffs and not future:
        detail = '`cutoffs` are for a `target` about the future, such as {"path": ["invoice"], "within": "90d"}.'
        raise InvalidInput(detail, code="invalid_target")
    if as_of is not None and root.column(as_of).storage != "TIMESTAMP":
        times = [column.name for column in root.columns if column.storage == "TIMESTAMP"]
        raise InvalidInput(
            f"`as_of` must name a time column, and {as_of!r} of table {root.name!r} is not one. "
            f"{suggest(as_of, times)}",
            code="not_a_time",
            table=root.name,
            column=as_of,
        )
    if question.window and as_of is None and not future:
        raise InvalidInput("`window` is measured back from `as_of`. Give its column too.", code="window_without_as_of")
    planner = _Planner(layout, question, future, make_known_after(root, question))
    first, where = planner.step(root, (), None), clauses_of(layout, root.name, question.where)
    return Plan(layout, replace(first, earlier=planner.earlier(first)), target, as_of, question.window, future, where)


def time_column_of(table: Table, path: Path, root: str, target: object, as_of: str | None) -> str | None:
    """The column that dates a step's rows. An ignored one still does, or ignoring it would let the future in."""
    if table.name != root:
        return table.time_column
    own = None if table.time_column == target else table.time_column
    return (own or as_of) if path else (as_of or own)


def _check_target(root: Table, target: Column, as_of: str | None) -> None:
    if target in (*root.key_columns, ROW_COLUMN) or target.name == as_of:
        role = "is `as_of`" if target.name == as_of else "names its rows"
        raise InvalidInput(
            f"Column {target.name!r} of table {root.name!r} {role}, so it cannot be the target. Choose another.",
            code="invalid_target",
            table=root.name,
            column=target.name,
        )


class _Planner:
    def __init__(self, layout: Layout, question: Question, future: Future | None, known: KnownAfter | None) -> None:
        self._layout, self._question, self._future, self._known_after = layout, question, future, known
        self._ignored = [locate(layout, question.root, place) for place in question.ignore]
        self._as_of = question.as_of_column
        self._dated = self._as_of is not None or future is not None
        self._steps = 0
        is_plain = question.algorithm != "auto" or question.params.set_distance not in (None, "profile")
        self._by_behaviour = question.target is None and not is_plain
        self._in_sets: set[Path] = set()

    def step(self, table: Table, path: Path, came_by: Link | None) -> Step:
        self._count()
        if came_by is not None and (came_by.is_set or path[:-1] in self._in_sets):
            self._in_sets.add(path)
        below = []
        for link in links_of(self._layout, table.name) if len(path) < self._question.max_depth else ():
            if self._follows(link, table, path, came_by):
                step = self.step(self._layout.table(link.table), (*path, link.name), link)
                if link.is_set or step.inputs or step.steps:
                    below.append(step)
        time_column = self._time_column(table, path)
        fields = [self._field(column, path) for column in table.columns if self._compares(table, column, path)]
        end, ahead = self._end_column(table, path), table.known_in_advance
        identifiers = tuple(self._identifiers(table, path, came_by, below))
        known = self._known_after if table.name == self._question.root else None
        events, as_of = self._event_fields(table, path), None if path else self._seen_at(table)
        return Step(
            path, table.name, came_by, tuple(fields), time_column, tuple(below), end, ahead, identifiers, known, events,
            as_of, self._is_aged(table, path),
        )  # fmt: skip

    def _is_aged(self, table: Table, path: Path) -> bool:
        if self._dated or not self._by_behaviour or path not in self._in_sets:
            return False
        time = self._time_column(table, path)
        return time is not None and not self._is_left_out(table, path, time)

    def _seen_at(self, root: Table) -> str | None:
        if self._as_of is not None:
            return None if self._is_left_out(root, (), self._as_of) else self._as_of
        return "cut-off" if self._future else None

    def _event_fields(self, table: Table, path: Path) -> tuple[EventField, ...]:
        if self._future is None or path != tuple(link.name for link in self._future.links):
            return ()
        return tuple(event_fields(self._future, table, lambda name: self._may_read(table, path, name)))

    def earlier(self, root: Step) -> tuple[Earlier, ...]:
        """None for a number, whose summaries tell as much; or if they would read what the inputs do not."""
        if (future := self._future) is None or future.column is None or not future.picks_value:
            return ()
        path, table = tuple(link.name for link in future.links), self._layout.table(future.links[-1].table)
        read = [future.column, *(name for name, _, _ in future.where)]
        if table.column(future.column).kind == "numeric" or all(step.path != path for step in root.walk()):
            return ()
        if not all(self._may_read(table, path, name) for name in read):
            return ()
        return tuple(earlier_values(future, self._layout.table(root.table), self._question.window))

    def _may_read(self, table: Table, path: Path, name: str) -> bool:
        # A test of a time that is hidden until it passes, as "paid is null" is, would tell what happened later.
        is_seen = name in (self._time_column(table, path), *table.known_in_advance)
        return (is_seen or table.column(name).storage != "TIMESTAMP") and not self._is_left_out(table, path, name)

    def _identifiers(self, table: Table, path: Path, came_by: Link | None, below: list[Step]) -> Iterator[Identifier]:
        """The keys that `auto` learns from: which root row this is, and which rows it refers to.

        With no target, look-alikes read those of sets, as tastes.
        """
        question = self._question
        has_taste = self._by_behaviour and question.task is None and path in self._in_sets
        learns = question.algorithm == "auto" and question.target is not None and question.max_depth
        if not (learns or has_taste):
            return
        if learns and table.name == question.root and table.primary_key and (came_by is None or came_by.is_set):
            yield Identifier(path, table.name, table.primary_key)
        for link in links_of(self._layout, table.name):
            if not link.is_set and self._follows(link, table, path, came_by):
                far = (*path, link.name)
                # A key may have been filled in later. Only the time of the row that it names can hide it until then.
                is_timed = self._dated and self._time_column(self._layout.table(link.table), far)
                if not is_timed or any(step.path == far for step in below):
                    yield Identifier(far, link.table, link.near_columns)

    def _count(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise InvalidInput(
                f"Over {MOST_STEPS} paths lead from table {self._question.root!r}. "
                "Lower `max_depth`, or `ignore` some tables.",
                code="too_many_paths",
            )

    def _follows(self, link: Link, table: Table, path: Path, came_by: Link | None) -> bool:
        if came_by is not None and link == Link(came_by.key, not came_by.is_set):
            to_earlier_examples = self._as_of and link.is_set and link.table == self._question.root
            if not to_earlier_examples:
                return False
        far, far_path = self._layout.table(link.table), (*path, link.name)
        return not (
            self._is_ignored(far, far_path, None)
            or any(self._is_hidden(table, path, name) for name in link.near_columns)
            or any(self._is_hidden(far, far_path, name) for name in link.far_columns)
        )

    def _is_ignored(self, table: Table, path: Path, column: str | None) -> bool:
        return any(is_at(place, table.name, path) and place.column == column for place in self._ignored)

    def _is_target(self, table: Table, column: str | None) -> bool:
        return table.name == self._question.root and column == self._question.target

    def _is_outcome(self, table: Table, column: str) -> bool:
        """Whether a column is the target, or the time at which that became known."""
        says_when = table.name == self._question.root and self._known_after and column == self._known_after.column
        return self._is_target(table, column) or bool(says_when and column not in table.known_in_advance)

    def _is_left_out(self, table: Table, path: Path, column: str) -> bool:
        ignored = self._is_ignored(table, path, column) or self._is_ignored(table, path, None)
        return ignored or table.column(column).kind == "ignore"

    def _is_hidden(self, table: Table, path: Path, column: str) -> bool:
        """Whether no key with this column is followed. A value can be hidden for a time, and a link cannot."""
        ignored = table.column(column).kind == "ignore" or self._is_ignored(table, path, column)
        return ignored or self._is_outcome(table, column)

    def _time_column(self, table: Table, path: Path) -> str | None:
        return time_column_of(table, path, self._question.root, self._question.target, self._as_of)

    def _end_column(self, table: Table, path: Path) -> str | None:
        return table.end_column if self._dated and path else None

    def _compares(self, table: Table, column: Column, path: Path) -> bool:
        if self._is_left_out(table, path, column.name):
            return False
        if self._is_outcome(table, column.name) and not (path and self._known_after):
            return False
        if self._is_target(table, column.name):
            return True
        if column.kind == "key" or (not path and column.name == self._as_of):
            return False
        if column.name == self._end_column(table, path) and column.name not in table.known_in_advance:
            return False
        in_key = column.name in table.primary_key or any(
            column.name in link.near_columns for link in links_of(self._layout, table.name)
        )
        # A history is often keyed by its time. As an age, that says how recent a row is, not which row it is.
        is_age = self._dated or self._is_aged(table, path)
        return not in_key or (is_age and column.name == self._time_column(table, path))

    def _field(self, column: Column, path: Path) -> Field:
        levels = (column.levels or ()) if column.kind == "ordinal" else ()
        is_age = column.kind == "datetime" and self._dated
        return Field(path, column.name, field_kind(column), levels, is_age, column.similarity)


def field_kind(column: Column) -> FieldKind:
    """A key is a field only as a known target, whose values are classes."""
    return "nominal" if column.kind == "key" else cast("FieldKind", column.kind)
