"""What the `ignore` and `weights` of a request name, checked against a layout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kinwise.engine.data.shape import Path
from kinwise.errors import InvalidInput, suggest
from kinwise.tables.layout import ForeignKey, Layout, Table
from kinwise_schemas.models import Place


@dataclass(frozen=True)
class Link:
    """A foreign key, followed from one of its ends: to the row it references, or to the set that references."""

    key: ForeignKey
    is_set: bool

    @property
    def name(self) -> str:
        return self.key.reverse_name if self.is_set else self.key.name

    @property
    def table(self) -> str:
        return self.key.table if self.is_set else self.key.references

    @property
    def near_columns(self) -> tuple[str, ...]:
        return self.key.referenced_columns if self.is_set else self.key.columns

    @property
    def far_columns(self) -> tuple[str, ...]:
        return self.key.columns if self.is_set else self.key.referenced_columns


def links_of(layout: Layout, table: str) -> Iterator[Link]:
    """The look-ups and sets of a table, in order of name, so that the order of a schema's keys changes nothing."""
    links = [Link(key, False) for key in layout.foreign_keys if key.table == table]
    links += [Link(key, True) for key in layout.foreign_keys if key.references == table]
    yield from sorted(links, key=lambda link: link.name)


def is_at(place: Place, table: str, path: Path) -> bool:
    """Whether a place that was located names this table wherever it is reached, or names this path."""
    return place.table == table or place.path == list(path)


def locate(layout: Layout, root: str, place: str | Place) -> Place:
    """Check a place against the layout, and give it as a `table` or a `path`, with any `column` on its own."""
    if isinstance(place, str):
        return _locate_name(layout, place)
    if place.table is not None and place.path is not None:
        raise InvalidInput("Name a place by `table` or by `path`, not by both.", code="invalid_place")
    if place.table is not None:
        return _checked(layout.table(place.table), place)
    if not place.path and place.column is None:
        raise InvalidInput("Name a place by `table`, `path` or `column`.", code="invalid_place")
    path = place.path or []
    above = follow(layout, root, path[:-1], path)
    table = layout.table(above[-1].table if above else root)
    if path and place.column is None and path[-1] in (column.name for column in table.columns):
        return Place(path=path[:-1], column=path[-1])
    table = layout.table(follow(layout, root, path)[-1].table) if path else table
    return _checked(table, Place(path=path, column=place.column))


def follow(layout: Layout, root: str, path: Sequence[str], shown: Sequence[str] | None = None) -> tuple[Link, ...]:
    """The link of each name in a path. An error quotes `shown`, which is by default that path."""
    found: list[Link] = []
    for name in path:
        table = found[-1].table if found else root
        links = {link.name: link for link in links_of(layout, table)}
        if name not in links:
            raise InvalidInput(
                f"In the path {list(shown or path)!r}, table {table!r} has no look-up or set {name!r}. "
                f"{suggest(name, links)}",
                code="unknown_path",
                table=table,
                path=list(shown or path),
            )
        found.append(links[name])
    return tuple(found)


def _locate_name(layout: Layout, name: str) -> Place:
    """Find a `table` or a `table.column`. Names may hold dots, so it is matched against the tables, not split."""
    if any(table.name == name for table in layout.tables):
        return Place(table=name)
    owners = [table for table in layout.tables if name.startswith(f"{table.name}.")]
    for table in sorted(owners, key=lambda table: not any(f"{table.name}.{c.name}" == name for c in table.columns)):
        return _checked(table, Place(table=table.name, column=name[len(table.name) + 1 :]))
    known = [table.name for table in layout.tables]
    columns = [f"{table.name}.{column.name}" for table in layout.tables for column in table.columns]
    meant = [full for full in columns if full.endswith(f".{name}")]
    raise InvalidInput(
        f"{name!r} is neither a table nor a `table.column`. {suggest(meant[0] if meant else name, known + columns)}",
        code="unknown_table",
        table=name,
    )


def _checked(table: Table, place: Place) -> Place:
    if place.column is not None:
        table.column(place.column)
    return place
