"""What an example looks like: its nodes, their columns, and the names of its attributes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Path = tuple[str, ...]
FieldKind = Literal["numeric", "nominal", "ordinal", "boolean", "datetime", "text"]


@dataclass(frozen=True)
class Expert:
    """An expert's partial similarity for one column."""

    alpha: float | None = None
    beta: float | None = None
    period: float | None = None
    overlap: bool = False
    pairs: tuple[tuple[str, str, float], ...] = ()


@dataclass(frozen=True)
class Field:
    """A column of a node's own table, or of a table that it looks up.

    Times are in days: since 1970, or before `as_of` if `is_age`.
    """

    path: Path
    column: str
    kind: FieldKind
    levels: tuple[str, ...] = ()
    is_age: bool = False
    expert: Expert | None = None


@dataclass(frozen=True)
class Identifier:
    """The `columns` that say which row of `table` lies at `path`: a foreign key, or a row's own key."""

    path: Path
    table: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Node:
    """The root, or a set reached by one path. Sets with the same `referenced_key` reference one key of their parent.

    `as_of` names the time that a root row is seen at, if its calendar parts are inputs.
    """

    path: Path
    table: str
    fields: tuple[Field, ...]
    sets: tuple["Node", ...] = ()
    referenced_key: Path = ()
    identifiers: tuple[Identifier, ...] = ()
    as_of: str | None = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.sets:
            yield from child.walk()


@dataclass(frozen=True)
class Attribute:
    """One term of a distance. `name` is for people; `column` is None for a whole set or its count."""

    name: str
    kind: FieldKind | Literal["set"]
    path: Path
    column: str | None
    summary: str | None = None
    level: str | None = None
    window: str | None = None


@dataclass(frozen=True)
class WeightRule:
    """A user's weight for one column or, with no column, for all that lies along a path."""

    path: Path
    column: str | None
    weight: float

    def covers(self, attribute: Attribute, node: Path) -> bool:
        if self.column is not None:
            return (attribute.path, attribute.column) == (self.path, self.column)
        # A matched set is weighted once, as an attribute of its parent, and not again inside.
        return len(self.path) > len(node) and attribute.path[: len(self.path)] == self.path
