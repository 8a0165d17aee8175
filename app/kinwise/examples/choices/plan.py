"""What a recommender reads: the path from the rows through the events to the items, and the columns of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kinwise.errors import InvalidInput
from kinwise.examples.clauses import Clause, clauses_of, misfit
from kinwise.examples.conditions.sieves import check_sight, sieve_of, timeless
from kinwise.examples.future_target import Future, Where, dating_step, frozen
from kinwise.examples.places import Link, follow, is_at, links_of, locate
from kinwise.examples.plan import Plan
from kinwise.tables.filters import table_fields, where_sql
from kinwise.tables.layout import Layout, Table
from kinwise_schemas.models import ListTarget, Place, Question

MOST_COLUMNS = 12  # Of each sort, from one table. Each is an attribute of every candidate.
_LABELS = ("nominal", "ordinal", "boolean", "text")


@dataclass(frozen=True)
class Trait:
    """The levels or words of a column, or the values of a foreign key: in a row itself, or in its set `through`."""

    through: Link | None
    columns: tuple[str, ...]
    is_key: bool

    @property
    def name(self) -> str:
        return ".".join([*([self.through.name] if self.through else []), "+".join(self.columns)])


@dataclass(frozen=True)
class Reading:
    """What is read of one table on the path. Under cut-offs, a row exists only after all its `times`."""

    table: str
    times: tuple[str, ...]
    numbers: tuple[str, ...] = ()
    traits: tuple[Trait, ...] = ()


@dataclass(frozen=True)
class ChoicePlan:
    """`readings` are of the root, and then of the table after each link. The first time of `timed` dates an event.

    With no `within`, there are no times. `where` is on the events, and `population` on the root's rows.
    """

    layout: Layout
    links: tuple[Link, ...]
    readings: tuple[Reading, ...]
    timed: int | None
    where: Where
    within: str | None
    population: tuple[Clause, ...] = ()

    @property
    def root(self) -> Reading:
        return self.readings[0]

    @property
    def items(self) -> Reading:
        return self.readings[-1]

    @property
    def events_at(self) -> int:
        return _events_at(self.links)

    @property
    def events(self) -> Reading:
        return self.readings[self.events_at]

    @property
    def level_columns(self) -> list[str]:
        """The root's own columns that hold one level each."""
        root, own = self.layout.table(self.root.table), (each for each in self.root.traits if not each.through)
        return [each.name for each in own if not each.is_key and root.column(each.columns[0]).kind != "text"]

    def clock(self, table: str) -> Plan:
        """A plan with its rules of time, by which conditions on a table's rows are judged."""
        if self.timed is None or self.within is None:
            return timeless(self.layout, table)
        time, events = self.readings[self.timed].times[0], self.links[: max(self.timed, self.events_at)]
        future = Future(events, self.timed - 1, time, "count", None, (), self.within, None, None)
        return replace(timeless(self.layout, table), future=future)

    @property
    def sieve(self) -> Plan:
        return sieve_of(self.clock(self.root.table), self.population)

    def columns(self) -> Iterator[tuple[str, str]]:
        """The table and name of each column that it reads, beside those that join the path."""
        yield from ((self.events.table, name) for name, _, _ in self.where)
        for reading in self.readings:
            yield from ((reading.table, name) for name in (*reading.times, *reading.numbers))
            for trait in reading.traits:
                yield from ((trait.through.table if trait.through else reading.table, name) for name in trait.columns)

    def misfit(self, layout: Layout) -> str | None:
        """Why the plan cannot be followed in tables of this layout, or None if it can."""
        tables = {table.name: table for table in layout.tables}
        for link in (*self.links, *(each.through for side in self.readings for each in side.traits if each.through)):
            if link.key not in layout.foreign_keys:
                return f"the key behind {link.name!r} is gone or has changed"
        for table, name in self.columns():
            then = self.layout.table(table).column(name)
            if table not in tables or (name, then.kind) not in ((c.name, c.kind) for c in tables[table].columns):
                return f"column {name!r} of table {table!r} is gone, or has another kind"
        return misfit(self.population, self.root.table, self.layout, layout)


def _events_at(links: tuple[Link, ...]) -> int:
    """The position of the path's last set, where the root has 0."""
    return max(n for n, link in enumerate(links, 1) if link.is_set)


def make_choice_plan(layout: Layout, question: Question, target: ListTarget) -> ChoicePlan:
    links = follow(layout, layout.table(question.root).name, target.path)
    _check_path(layout, links, target)
    tables = [layout.table(name) for name in (question.root, *(link.table for link in links))]
    events, timed = _events_at(links), None
    where_sql(target.where, table_fields(tables[events], "t"))
    if target.within:
        timed = _dating(links, tables, target)
    reader = _Reader(layout, question, {table.name for table in tables}, is_dated=timed is not None)
    readings = []
    for n, table in enumerate(tables):
        path, is_party = tuple(target.path[:n]), n in (0, len(links))
        # An event is known to pass a test of a later time, such as when it was paid, only from then on.
        tested = [each.column for each in target.where if n == events and each.column in table.times]
        later = [name for name in tested if name not in table.known_in_advance and table.time_column != name]
        times = () if timed is None else tuple(dict.fromkeys(filter(None, [table.time_column, *later])))
        numbers = reader.numbers(table, path) if is_party or n == events else ()
        readings.append(Reading(table.name, times, numbers, reader.traits(table, path) if is_party else ()))
    population = clauses_of(layout, question.root, question.where)
    plan = ChoicePlan(layout, links, tuple(readings), timed, frozen(target.where), target.within, population)
    check_sight(plan.sieve)
    if timed is None and any(step.link and step.table == plan.events.table for step in plan.sieve.root.walk()):
        raise InvalidInput(
            f"`where` reads table {plan.events.table!r}, whose rows are the links that are to be found. Choose the "
            "rows by something else, or give the target a `within`, so that only earlier ones count.",
            code="leaking_condition",
            table=plan.events.table,
        )
    return plan


def _check_path(layout: Layout, links: tuple[Link, ...], target: ListTarget) -> None:
    if any(link.is_set for link in links) and not links[-1].is_set:
        if links[-2].key != links[-1].key or len(links) > 2:
            return
        fault = "only leads back to the row itself. End it in another look-up"
    elif links[-1].is_set:
        onward = [
            link.name for link in links_of(layout, links[-1].table) if not link.is_set and link.key != links[-1].key
        ]
        fault = "ends in a set. End it in the look-up of the items"
        fault += f": one of {onward!r}" if onward else f", for which table {links[-1].table!r} needs a foreign key"
    else:
        fault = "only looks up one row. Lead it through a set of events, such as a customer's order lines"
    raise InvalidInput(f"The target's path {target.path!r} {fault}.", code="invalid_target", path=target.path)


def _dating(links: tuple[Link, ...], tables: list[Table], target: ListTarget) -> int:
    """When an item came to be does not say when it was chosen, so its table dates nothing."""
    try:
        return 1 + dating_step(links[:-1], tables[1:-1], target.path)
    except InvalidInput as error:
        detail = f"{error.detail} Or leave out `within`, to fill in missing links."
        raise InvalidInput(detail, code=error.code, **error.fields) from error


class _Reader:
    def __init__(self, layout: Layout, question: Question, on_path: set[str], *, is_dated: bool) -> None:
        self._layout, self._on_path, self._is_dated, self._depth = layout, on_path, is_dated, question.max_depth
        self._ignored: list[Place] = [locate(layout, question.root, place) for place in question.ignore]

    def numbers(self, table: Table, path: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self._plain(table, path, "numeric"))[:MOST_COLUMNS]

    def traits(self, table: Table, path: tuple[str, ...]) -> tuple[Trait, ...]:
        found = list(self._own_traits(table, path, None))
        for link in links_of(self._layout, table.name) if self._depth else ():
            if link.is_set and self._only_describes(link):
                found += self._own_traits(self._layout.table(link.table), (*path, link.name), link)
        return tuple(found[:MOST_COLUMNS])

    def _own_traits(self, table: Table, path: tuple[str, ...], through: Link | None) -> Iterator[Trait]:
        yield from (Trait(through, (name,), False) for name in self._plain(table, path, *_LABELS))
        for link in links_of(self._layout, table.name):
            is_back = through is not None and through.key == link.key
            if not (link.is_set or is_back or self._is_ignored(self._layout.table(link.table), (*path, link.name))):
                may_come_later = self._is_dated and self._layout.table(link.table).time_column
                if not may_come_later and all(self._may_read(table, path, name) for name in link.near_columns):
                    yield Trait(through, link.near_columns, True)

    def _only_describes(self, link: Link) -> bool:
        """Whether a set holds tags, such as a film's genres, and no events, which might tell what was chosen later."""
        others = [each.table for each in links_of(self._layout, link.table) if not each.is_set and each.key != link.key]
        tables = map(self._layout.table, [link.table, *others])
        return not any(table.name in self._on_path or table.times for table in tables)

    def _plain(self, table: Table, path: tuple[str, ...], *kinds: str) -> Iterator[str]:
        keys = {name for link in links_of(self._layout, table.name) for name in link.near_columns}
        keys |= set(table.primary_key if len(table.primary_key) == 1 else ())
        for column in table.columns:
            if column.kind in kinds and column.name not in keys and self._may_read(table, path, column.name):
                yield column.name

    def _may_read(self, table: Table, path: tuple[str, ...], name: str) -> bool:
        ignored = self._is_ignored(table, path) or self._is_ignored(table, path, name)
        return not ignored and table.column(name).kind != "ignore"

    def _is_ignored(self, table: Table, path: tuple[str, ...], column: str | None = None) -> bool:
        return any(is_at(place, table.name, path) and place.column == column for place in self._ignored)
