"""One example, and the changes that are made to the rows around it.

A row may be stored, sent inline, or both, and several paths may reach it. So a change goes to the overlay of its table,
and to every inline row with its key.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from kinwise.errors import InvalidInput
from kinwise.examples.places import links_of
from kinwise.examples.plan import Step
from kinwise.services.queries.serving.reader import data_end
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.what_if.changes import Change, check_columns, invalid_edit
from kinwise.services.queries.what_if.overlay import Overlay, cells_of
from kinwise.services.queries.what_if.own_values import no_such_row, with_values
from kinwise.tables.keys import Key, canonical_keys, unknown_key
from kinwise.tables.layout import ROW_KEY, Column, Table
from kinwise.tables.times import DAY, shown_time
from kinwise.tables.values import stored_value
from kinwise_schemas.queries import Example

_SECOND = 1_000_000


@dataclass(frozen=True)
class Touched:
    """The row that a change was made to. An inline look-up may have no `key`."""

    key: Key | None


@dataclass(frozen=True)
class _Inline:
    """A `row` of the example, and its `cells`, which include the key that joins it to its `parent`."""

    step: Step
    row: Example
    cells: Example
    parent: Example | None


class Scenario:
    def __init__(self, served: ServedModel, overlay: Overlay, example: Example) -> None:
        self.example = deepcopy(example)
        self._served, self._overlay, self._layout = served, overlay, served.tables.layout
        self._invented: dict[tuple[str, str], int] = {}

    def make(self, change: Change) -> Touched | None:
        """Make the change, unless the example has no row on the way to it."""
        if change.action == "add":
            return self._add_to_set(change)
        table, key, inline = change.table, change.key, []
        if key is None:
            if (found := self._looked_up(change.steps)) is None:
                return None
            key, inline = _key(table, found.cells), [found] if found.parent else []
        stored = None
        if key is not None:
            named = dict(zip(_key_names(table), key if isinstance(key, tuple) else [key], strict=True))
            inline = self._inline_with(table, named)
            stored = self._overlay.find(table, named) if self._served.fits else None
            if stored is None and not inline:
                raise unknown_key(table, key)
        if change.action == "remove":
            self._remove_inline(change, inline)
            if stored is not None:
                self._overlay.remove(table, stored)
            return Touched(key)
        before = inline[0].cells if stored is None else cells_of(table, stored)
        self._check_references(table, before | change.values, change.values, change.place)
        for each in inline:
            changed = with_values(each.step, each.row, change.values)
            each.row.clear()
            each.row.update(changed)
        if key is not None:
            self._move_inline(change, inline, before | change.values)
        if stored is not None:
            self._overlay.change(table, stored, change.values, change.place)
        return Touched(key)

    def _move_inline(self, change: Change, rows: Sequence[_Inline], cells: Example) -> None:
        """Take a row out of the inline sets that a changed key leaves, and put it in those that now hold it."""
        table = change.table
        for step, parent in self._inline_sets(table):
            assert step.link is not None
            if change.values.keys().isdisjoint([*step.link.far_columns, step.time_column]):
                continue
            held = [each for each in rows if each.parent is parent.row and each.step is step]
            if not self._holds(step, parent.cells, cells):
                self._remove_inline(change, [] if change.values.keys().isdisjoint(step.link.far_columns) else held)
            elif not held:
                own = {column.name: cells[column.name] for column in table.shown_columns if column.name in cells}
                _set_of(parent.row, step, change.place).append(own)

    def _inline_sets(self, table: Table) -> list[tuple[Step, _Inline]]:
        """Each set of a table's rows that was sent inline: its step, and the row that holds it."""
        return [
            (step, each)
            for each in self._inline()
            for step in each.step.steps
            if step.table == table.name and not step.is_lookup and step.path[-1] in each.row
        ]

    def _remove_inline(self, change: Change, rows: Sequence[_Inline]) -> None:
        for each in rows:
            if each.parent is None:
                raise invalid_edit(change.place, "this row is the example itself, which cannot be removed.")
            held = each.parent[name := each.step.path[-1]]
            each.parent[name] = [row for row in held if row is not each.row] if isinstance(held, list) else None

    def _add_to_set(self, change: Change) -> Touched | None:
        *above, step = change.steps
        assert step.link is not None
        link, values = step.link, change.values
        if all(each.is_lookup for each in above[1:]):
            if (parent := self._looked_up(above)) is None:
                return None
        elif (named := _joined(values, link.far_columns, link.near_columns)) is None:
            names = ", ".join(map(repr, link.far_columns))
            raise invalid_edit(change.place, f"give {names}, to say which {above[-1].table!r} the row belongs to.")
        elif (parent := self._row_with(above[-1], named)) is None:
            raise no_such_row(link.key, values, change.place)
        return Touched(self._add(step, parent, values, change.place))

    def _add(self, step: Step, parent: _Inline, values: Mapping[str, Any], place: str) -> Key | None:
        """Add a row under its parent, with the rows of its own sets, and return its key."""
        assert step.link is not None
        table = self._layout.table(step.table)
        sets = [link.name for link in links_of(self._layout, table.name) if link.is_set and link.name in values]
        check_columns(table, values, [link.name for link in links_of(self._layout, table.name) if link.is_set])
        tie = _joined(parent.cells, step.link.near_columns, step.link.far_columns)
        cells = self._completed(step, {name: value for name, value in values.items() if name not in sets}, tie, place)
        self._check_references(table, cells, cells.keys() - set(step.link.far_columns), place)
        row: Example = cells | {
            below.path[-1]: [] for below in step.steps if not below.is_lookup and not self._served.fits
        }
        if tie is None:
            # No key leads from the parent to stored rows, so its set is what is sent inline.
            _set_of(parent.row, step, place).append(row)
        for holder, each in self._inline_sets(table):
            if self._holds(holder, each.cells, cells):
                _set_of(each.row, holder, place).append(deepcopy(row))
        if self._served.fits:
            self._overlay.add(table, cells, place)
        for below in (below for below in step.steps if below.path[-1] in sets):
            for n, child in enumerate(_set_of(dict(values), below, place)):
                self._add(below, _Inline(step, row, cells, parent.row), child, f"{place}.{below.path[-1]}[{n}]")
        return _key(table, cells)

    def _completed(self, step: Step, given: Example, tie: Example | None, place: str) -> Example:
        """A new row with the key of its parent, and with a time and a key of its own if it brings none."""
        table = self._layout.table(step.table)
        for name, value in given.items():
            if isinstance(value, dict | list) or name == ROW_KEY:
                fault = "is given out by the table" if name == ROW_KEY else "takes one value"
                raise invalid_edit(place, f"column {name!r} {fault}. Correct it, or leave it out.")
            if tie and name in tie and not _same(table, {name: value}, {name: tie[name]}):
                fault = f"{name!r} is {value!r}, but the example's set has {tie[name]!r}. Leave it out."
                raise invalid_edit(place, fault)
        cells = given | (tie or {})
        if step.time_column and step.time_column not in cells and (time := self._just_before()):
            cells[step.time_column] = time
        for column in table.key_columns:
            if cells.get(column.name) is None and not (step.link and column.name in step.link.far_columns):
                cells[column.name] = self._invent(table, column, place)
        named = _joined(cells, _key_names(table), _key_names(table))
        if named and None in _typed(table, named):
            raise invalid_edit(place, f"{_key(table, cells)!r} cannot be a key of table {table.name!r}. Leave it out.")
        if named and self._row_with(step, named):
            fault = f"table {table.name!r} has a row with the key {_key(table, cells)!r}. Give another, or `set` it."
            raise invalid_edit(place, fault)
        return cells

    def _invent(self, table: Table, column: Column, place: str) -> int | str:
        """A value for a new row's key that no row has: one more than the greatest number, or `new-1` and so on."""
        refers = any(column.name in link.near_columns for link in links_of(self._layout, table.name) if not link.is_set)
        if refers or column.kind not in ("key", "numeric") or column.storage not in ("BIGINT", "DOUBLE", "VARCHAR"):
            raise invalid_edit(place, f"give {column.name!r}, which is part of the key of table {table.name!r}.")
        taken = [self._invented.get((table.name, column.name), 0)]
        if column.storage != "VARCHAR":
            sent = (each.cells.get(column.name) for each in self._inline() if each.step.table == table.name)
            taken += [value for value in sent if isinstance(value, int)]
            taken += [self._overlay.highest(table, column)] if self._served.fits else []
        number = self._invented[table.name, column.name] = max(taken) + 1
        return f"new-{number}" if column.storage == "VARCHAR" else number

    def _just_before(self) -> str | None:
        """A day before the example's time if that is a date, else a second before. None if it has no time.

        A model with no target and no `as_of` sees its examples at the data's end.
        """
        plan = self._served.model.plan
        if plan.future:
            time = self._served.cutoff
        elif plan.as_of and (moment := _typed(self._served.root, {plan.as_of: self.example.get(plan.as_of)})[0]):
            time = int(np.datetime64(moment, "us").astype(np.int64))
        elif end := data_end(self._served):
            time = end
        else:
            return None
        return shown_time(time - (_SECOND if time % DAY else DAY))

    def _check_references(self, table: Table, cells: Example, changed: Collection[str], place: str) -> None:
        for link in links_of(self._layout, table.name) if self._served.fits else ():
            if not link.is_set and any(name in changed for name in link.near_columns):
                far, named = self._layout.table(link.table), _joined(cells, link.near_columns, link.far_columns)
                if named and self._overlay.find(far, named) is None:
                    raise no_such_row(link.key, cells, place)

    def _holds(self, step: Step, parent: Example, cells: Example) -> bool:
        """Whether a row belongs to this set of this parent."""
        assert step.link is not None
        tie = _joined(parent, step.link.near_columns, step.link.far_columns)
        return bool(tie and _same(self._layout.table(step.table), tie, cells))

    def _looked_up(self, steps: Sequence[Step]) -> _Inline | None:
        """The row at the end of some look-ups from the root. One that is only stored has no parent."""
        found: _Inline | None = _Inline(steps[0], self.example, self.example, None)
        for step in steps[1:]:
            assert step.link is not None
            if found is None:
                break
            if step.path[-1] in found.row:
                found = next(_below(found, step), None)
            else:
                named = _joined(found.cells, step.link.near_columns, step.link.far_columns)
                found = self._stored_with(step, named) if named else None
        return found

    def _row_with(self, step: Step, named: Example) -> _Inline | None:
        inline = self._inline_with(self._layout.table(step.table), named)
        return inline[0] if inline else self._stored_with(step, named) if self._served.fits else None

    def _stored_with(self, step: Step, named: Example) -> _Inline | None:
        table = self._layout.table(step.table)
        row = self._overlay.find(table, named)
        return None if row is None else _Inline(step, {}, cells_of(table, row), None)

    def _inline_with(self, table: Table, named: Example) -> list[_Inline]:
        return [each for each in self._inline() if each.step.table == table.name and _same(table, named, each.cells)]

    def _inline(self, found: _Inline | None = None) -> Iterator[_Inline]:
        found = found or _Inline(self._served.model.plan.root, self.example, self.example, None)
        yield found
        for step in found.step.steps:
            for each in _below(found, step):
                yield from self._inline(each)


def _below(parent: _Inline, step: Step) -> Iterator[_Inline]:
    """The inline rows of a step. What is no row is passed over here, and refused when the example is read."""
    assert step.link is not None
    held = parent.row.get(step.path[-1])
    tie = _joined(parent.cells, step.link.near_columns, step.link.far_columns) or {}
    for row in held if isinstance(held, list) else [held]:
        if isinstance(row, dict):
            yield _Inline(step, row, tie | row, parent.row)


def _set_of(row: Example, step: Step, place: str) -> list[Example]:
    held = row[step.path[-1]] = row.get(step.path[-1]) or []
    if not (isinstance(held, list) and all(isinstance(each, dict) for each in held)):
        raise InvalidInput(f"{place}: {step.path[-1]!r} is a set: give a list of objects.", code="invalid_example")
    return held


def _joined(cells: Mapping[str, Any], own: Sequence[str], other: Sequence[str]) -> Example | None:
    """The values of a key under the names that its other end has, or None unless they are all there."""
    values = [cells.get(name) for name in own]
    return None if None in values else dict(zip(other, values, strict=True))


def _typed(table: Table, cells: Mapping[str, Any]) -> list[Any]:
    columns = map(table.column, cells)
    return [None if cells[c.name] is None else stored_value(cells[c.name], c.storage, c.spelling) for c in columns]


def _same(table: Table, named: Mapping[str, Any], cells: Mapping[str, Any]) -> bool:
    """Whether a row has these values, however they are spelt."""
    wanted = _typed(table, named)
    return None not in wanted and wanted == _typed(table, {name: cells.get(name) for name in named})


def _key_names(table: Table) -> list[str]:
    return [column.name for column in table.key_columns]


def _key(table: Table, cells: Mapping[str, Any]) -> Key | None:
    parts = [cells.get(name) for name in _key_names(table)]
    return None if None in parts else canonical_keys(table, [parts])[0]
