"""A *sieve* is the plan of a `where`: the steps that its clauses follow, under a question's rules of time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kinwise.engine.data.shape import Field, Path
from kinwise.errors import InvalidInput
from kinwise.examples.clauses import Clause, reads
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.places import Link
from kinwise.examples.plan import Plan, Step, field_kind, time_column_of
from kinwise.examples.time_leaks import is_rewritten, time_warnings, uncut_refusals
from kinwise.tables.layout import ROW_KEY, Layout, Table
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema

Read = tuple[tuple[Link, ...], str | None]


def timeless(layout: Layout, root: str) -> Plan:
    """The plan of a question that has no target, no time and no inputs."""
    return Plan(layout, Step((), root, None, (), None, (), None, (), (), None, (), None, False), None, None, None)


def sieve_of(plan: Plan, clauses: Sequence[Clause]) -> Plan:
    """The plan with these clauses as its `where`, and their steps in place of its own.

    `ignore`, `max_depth` and `window` choose inputs, so they do not bear on it.
    """
    root = _step(plan, (), None, list(reads(clauses)))
    return replace(plan, root=root, window=None, where=tuple(clauses))


def _step(plan: Plan, path: Path, link: Link | None, found: list[Read]) -> Step:
    table = plan.layout.table(link.table if link else plan.root.table)
    names = dict.fromkeys(name for links, name in found if name and name != ROW_KEY and not links)
    fields = tuple(
        Field(path, column.name, field_kind(column), (), plan.is_dated and column.kind == "datetime", None)
        for column in map(table.column, names)
    )
    steps = tuple(
        _step(plan, (*path, first.name), first, [(links[1:], name) for links, name in found if links[:1] == (first,)])
        for first in dict.fromkeys(links[0] for links, _ in found if links)
    )
    time = time_column_of(table, path, plan.root.table, plan.target, plan.as_of)
    end = table.end_column if plan.is_dated and path else None
    known = plan.known_after if table.name == plan.root.table else None
    return Step(path, table.name, link, fields, time, steps, end, table.known_in_advance, (), known, (), None, False)


def check_sight(sieve: Plan) -> None:
    """Refuse to read what no example may: its target, and a column that cannot be put back as it was."""
    for step in sieve.root.walk():
        table = sieve.layout.table(step.table)
        keys = [name for below in step.steps if below.link for name in below.link.near_columns]
        for name in (*keys, *(step.link.far_columns if step.link else ())):
            if _is_outcome(sieve, step, name):
                raise _leak(table, name, "tells the target, so a `path` cannot follow its key.")
        for field in step.fields:
            if _is_outcome(sieve, step, field.column) and not (step.link and step.known_after):
                remedy = " With `known_after`, those of earlier rows can be read." * bool(step.link and sieve.as_of)
                raise _leak(table, field.column, f"tells the target, which is not known when one asks.{remedy}")
            if sieve.is_dated and is_rewritten(table, step, field):
                fault = (
                    "is, by its name, overwritten at each change, so it tells what happened later. Test the rows of a "
                    "set of events instead, or declare a time that never changes `known_in_advance`."
                )
                raise _leak(table, field.column, fault)


def _is_outcome(sieve: Plan, step: Step, name: str) -> bool:
    return step.table == sieve.root.table and (name == sieve.target or step.waits_for_target(name))


def _leak(table: Table, name: str, fault: str) -> InvalidInput:
    detail = f"In `where`, column {name!r} of table {table.name!r} {fault}"
    return InvalidInput(detail, code="leaking_condition", table=table.name, column=name)


def sight_refusals(
    tables: Tables, declared: DatasetSchema, sieve: Plan, later: Iterable[InvalidInput] = ()
) -> Iterator[InvalidInput]:
    """The errors of sets that the question's time cannot cut, and those of `later` rows where it has none."""
    for error in (*uncut_refusals(tables, declared, _as_cut(sieve)), *later):
        detail = f"In `where`: {error.detail} A condition reads what is ignored too, so change its `path` instead."
        yield InvalidInput(detail, code=error.code, **error.fields)


def sight_warnings(sieve: Plan) -> Iterator[Notice]:
    return time_warnings(_as_cut(sieve))


def _as_cut(sieve: Plan) -> Plan:
    """The sieve in which a set has a time if each clause goes on from it to the row that dates the target's events.

    An input would show such a set's rows with that look-up missing. A clause counts only whole ways.
    """
    if (future := sieve.future) is None:
        return sieve
    dating = future.links[future.timed].table

    def cut(step: Step) -> Step:
        depth = len(step.path)
        onward = [each.links[depth : depth + 1] for each in sieve.where if tuple(each.path[:depth]) == step.path]
        if onward and all(links and not links[0].is_set and links[0].table == dating for links in onward):
            step = replace(step, time_column=step.time_column or future.time)
        return replace(step, steps=tuple(map(cut, step.steps)))

    return replace(sieve, root=cut(sieve.root))
