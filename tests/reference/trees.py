"""Examples as trees: which attributes a model has, and each example's values for them.

An example is a dict from attribute to value. A set's value is a list of such dicts.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True, eq=False)
class Step:
    """One key of a path: to the row that is referenced (a look-up), or to the rows that reference (a set)."""

    key: dict
    is_lookup: bool

    @property
    def name(self):
        return self.key["name" if self.is_lookup else "reverse_name"]

    @property
    def table(self):
        return self.key["references" if self.is_lookup else "table"]


@dataclass(frozen=True, eq=False)
class Attribute:
    """`steps` lead to it from a row of its node, and `path` from the root. A set has no `column`."""

    steps: tuple
    path: tuple
    table: str
    column: str | None = None
    spec: dict | None = None
    attributes: tuple = ()

    @property
    def kind(self):
        return self.spec["kind"] if self.column else "set"

    def is_named_by(self, selector):
        return names(selector, self.path, self.table, self.column)


def names(selector, path, table, column):
    """Whether an entry of `ignore` or `weights` names this column or, with no column, this table or path."""
    if isinstance(selector, str):
        return selector == (f"{table}.{column}" if column else table)
    is_place = tuple(selector["path"]) == path if "path" in selector else selector["table"] == table
    return is_place and selector.get("column") == column


def instant(time):
    return time if isinstance(time, datetime) else datetime(time.year, time.month, time.day)


def is_earlier(time, as_of):
    """A date with no hour is earlier only once its whole day is over."""
    return time < as_of if isinstance(time, datetime) else instant(time) + timedelta(days=1) <= as_of


class Trees:
    def __init__(self, data, request):
        self.data = data
        self.root = request["root"]
        self.target = request.get("target")
        self.as_of = request.get("as_of")
        self.window = timedelta(days=int(request["window"].removesuffix("d"))) if "window" in request else None
        self.max_depth = request.get("max_depth", 3)
        self.ignore = request.get("ignore", [])
        self.attributes = tuple(self._attributes(self.root, (), (), None))

    def example(self, row):
        as_of = instant(row[self.as_of]) if self.as_of else None
        return self._tree(self.attributes, row, as_of)

    def _is_ignored(self, path, table, column):
        is_target = (table, column) == (self.root, self.target) and column is not None
        return is_target or any(names(selector, path, table, column) for selector in self.ignore)

    def _attributes(self, table, steps, path, came_by):
        for column, spec in self.data.columns(table).items():
            is_as_of = not path and column == self.as_of
            if not (spec["kind"] in ("key", "ignore") or is_as_of or self._is_ignored(path, table, column)):
                yield Attribute(steps, path, table, column, spec)
        for step in self._steps(table, path, came_by):
            onward = (*path, step.name)
            if step.is_lookup:
                yield from self._attributes(step.table, (*steps, step), onward, step)
            else:
                inner = tuple(self._attributes(step.table, (), onward, step))
                yield Attribute((*steps, step), onward, step.table, attributes=inner)

    def _steps(self, table, path, came_by):
        keys = self.data.schema["foreign_keys"] if len(path) < self.max_depth else []
        steps = [Step(key, True) for key in keys if key["table"] == table]
        steps += [Step(key, False) for key in keys if key["references"] == table]
        return [step for step in steps if self._is_followed(step, path, came_by)]

    def _is_followed(self, step, path, came_by):
        turns_back = came_by and came_by.key is step.key and came_by.is_lookup != step.is_lookup
        to_earlier_roots = self.as_of and not step.is_lookup and step.table == self.root
        if turns_back and not to_earlier_roots:
            return False
        if any(self._is_ignored(None, step.key["table"], column) for column in step.key["columns"]):
            return False
        return not self._is_ignored((*path, step.name), step.table, None)

    def _tree(self, attributes, row, as_of):
        tree = {}
        for attribute in attributes:
            reached = [row]
            for step in attribute.steps:
                reached = [other for one in reached for other in self._follow(step, one, as_of)]
            if attribute.kind == "set":
                tree[attribute] = [self._tree(attribute.attributes, other, as_of) for other in reached]
            else:
                tree[attribute] = _value(attribute, reached[0][attribute.column], as_of) if reached else None
        return tree

    def _follow(self, step, row, as_of):
        for other in self.data.tables[step.table]:
            child, parent = (row, other) if step.is_lookup else (other, row)
            if self.data.joins(step.key, child, parent) and self._belongs(step, other, as_of):
                yield other

    def _belongs(self, step, row, as_of):
        table = step.table
        column = self.data.time_column(table) or (self.as_of if table == self.root else None)
        if as_of is None or column is None:
            return True
        if row[column] is None or not is_earlier(row[column], as_of):
            return False
        return self.window is None or step.is_lookup or instant(row[column]) >= as_of - self.window


def _value(attribute, value, as_of):
    """Text becomes its words, an ordinal its rank, and a time a number of seconds."""
    if value is None:
        return None
    if attribute.kind == "text":
        return frozenset(re.findall(r"\w+", value.lower())) or None
    if attribute.kind == "ordinal":
        return attribute.spec["levels"].index(value)
    if attribute.kind != "datetime":
        return value
    if as_of is None:
        return (instant(value) - datetime(2000, 1, 1)).total_seconds()
    is_known = attribute.spec.get("known_in_advance") or is_earlier(value, as_of)
    return (as_of - instant(value)).total_seconds() if is_known else None
