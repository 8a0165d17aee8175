"""A request's `set` and `edits`, checked against the tables and the plan."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from kinwise.errors import InvalidInput, suggest
from kinwise.examples.fetch.reach import needed_columns
from kinwise.examples.places import Link, follow, links_of
from kinwise.examples.plan import Step
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.tables.keys import Key, canonical_keys
from kinwise.tables.layout import Layout, Table, unknown_column
from kinwise_schemas.common import Notice, Row
from kinwise_schemas.queries import Edit, PredictRequest


@dataclass(frozen=True)
class Change:
    """What happens to one row at the last of `steps`, which lead there from the root. `place` names it in messages.

    A row that is looked up from the root needs no `key`, and nor does one that is added.
    """

    place: str
    action: Literal["set", "add", "remove"]
    steps: tuple[Step, ...]
    table: Table
    values: dict[str, Any]
    key: Key | None = None


@dataclass
class Changes:
    """The root's `own` new values, and the changes of `related` rows in the order in which they are made."""

    own: Row = field(default_factory=dict)
    related: list[Change] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def changes_of(served: ServedModel, request: PredictRequest) -> Changes:
    """Refuse a path or a column that the tables do not have, and warn of one that the model does not read."""
    layout, root, changes = served.tables.layout, served.root, Changes()
    looked_up: dict[tuple[Link, ...], Row] = {}
    for name, value in request.set.items():
        links, column = _split(layout, root, name)
        _check_name(layout, root, name, links, column)
        looked_up.setdefault(links, {})[column] = value
    changes.own = looked_up.pop((), {})
    check_columns(root, changes.own)
    changes.warnings += _unused(served, [served.model.plan.root], changes.own, "")
    # Nearer rows come first, since a changed key leads to another row.
    for links in sorted(looked_up, key=len):
        _note(
            served,
            changes,
            f"`set` of {_dotted(links)!r}",
            links,
            Edit(path=[link.name for link in links], set=looked_up[links]),
        )
    for number, edit in enumerate(request.edits):
        _note(served, changes, f"`edits[{number}]`", _links(layout, root, edit.path), edit)
    return changes


def check_columns(table: Table, names: Iterable[str], others: Sequence[str] = ()) -> None:
    known = [*(column.name for column in table.shown_columns), *others]
    for name in names:
        if name not in known:
            raise unknown_column(table.name, name, known)


def invalid_edit(place: str, fault: str) -> InvalidInput:
    return InvalidInput(f"{place}: {fault}", code="invalid_edit")


def _note(served: ServedModel, changes: Changes, place: str, links: Sequence[Link], edit: Edit) -> None:
    table, path = served.tables.layout.table(links[-1].table), tuple(link.name for link in links)
    action: Literal["set", "add", "remove"] = "remove" if edit.remove else "set" if edit.add is None else "add"
    if action == "add" and not links[-1].is_set:
        raise invalid_edit(place, f"{_dotted(links)!r} is a look-up, and only a set takes another row. Use `set`.")
    if action != "add" and edit.key is None and any(link.is_set for link in links):
        names = ", ".join(repr(column.name) for column in table.key_columns)
        raise invalid_edit(place, f"{_dotted(links)!r} has many rows. Name one by its `key`, which is {names}.")
    check_columns(table, edit.set or ())
    fixed = [*(column.name for column in table.key_columns), *links[-1].far_columns]
    for name in (name for name in edit.set or () if name in fixed):
        remedy = "Remove the row, and add another." if links[-1].is_set else "To look up another row, set its key."
        raise invalid_edit(place, f"{name!r} says which row of {_dotted(links)!r} this is, and stays. {remedy}")
    every = list(served.model.plan.root.walk())
    steps = tuple(step for step in every if step.path == path[: len(step.path)])
    if steps[-1].path != path:
        detail = f"The model does not read {_dotted(links)!r}, so {place} changes nothing."
        changes.warnings.append(Notice(code="unused_path", detail=detail))
        return
    readers = [step for step in every if step.table == table.name]
    changes.warnings += _unused(served, readers, edit.set or {}, f"{_dotted(links)}.")
    key = None if edit.key is None else canonical_keys(table, [edit.key])[0]
    changes.related.append(Change(place, action, steps, table, edit.set or edit.add or {}, key))


def _unused(served: ServedModel, steps: Sequence[Step], values: Row, prefix: str) -> Iterator[Notice]:
    table = served.tables.layout.table(steps[0].table)
    read = {column.name for step in steps for column in needed_columns(step, table)}
    for name in (name for name in values if name not in read):
        detail = f"The model does not read {prefix + name!r}, so setting it changes nothing."
        yield Notice(code="unused_column", detail=detail)


def _split(layout: Layout, table: Table, name: str) -> tuple[tuple[Link, ...], str]:
    """The links that a dotted name starts with, and the rest. Names may hold dots, so it is matched, not split."""
    links = [link for link in links_of(layout, table.name) if name.startswith(f"{link.name}.")]
    if not links or any(column.name == name for column in table.columns):
        return (), name
    link = max(links, key=lambda link: len(link.name))
    further, rest = _split(layout, layout.table(link.table), name[len(link.name) + 1 :])
    return (link, *further), rest


def _links(layout: Layout, root: Table, path: str | Sequence[str]) -> tuple[Link, ...]:
    if isinstance(path, str):
        above, last = _split(layout, root, path)
        path = [*(link.name for link in above), last]
    return follow(layout, root.name, path)


def _check_name(layout: Layout, root: Table, name: str, links: Sequence[Link], column: str) -> None:
    """Refuse a name in `set` that leads through a set, or through a look-up that there is not."""
    table = layout.table(links[-1].table) if links else root
    if any(link.is_set for link in links):
        example = json.dumps({"path": _dotted(links), "key": 1, "set": {column: 0}})
        raise invalid_edit(f"`set` of {name!r}", f"this path has many rows. Change one in `edits`, as in {example}.")
    if "." in column and not any(each.name == column for each in table.columns):
        known = [link.name for link in links_of(layout, table.name)]
        raise InvalidInput(
            f"`set` of {name!r}: table {table.name!r} has no column {column!r}, and no look-up that it starts with. "
            f"{suggest(column.partition('.')[0], [*known, *(each.name for each in table.columns)])}",
            code="unknown_column",
            table=table.name,
            column=column,
        )


def _dotted(links: Sequence[Link]) -> str:
    return ".".join(link.name for link in links)
