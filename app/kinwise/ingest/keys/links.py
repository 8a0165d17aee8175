"""Declared foreign keys, resolved and named."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from kinwise.errors import InvalidInput
from kinwise.ingest.declarations import declared_table
from kinwise.tables.layout import ForeignKey, unknown_column
from kinwise_schemas.datasets import DatasetSchema, ForeignKeySchema

Columns = Mapping[str, Collection[str]]


def resolve_links(declared: DatasetSchema, columns: Columns, previous: Sequence[ForeignKey]) -> tuple[ForeignKey, ...]:
    """The foreign keys between the filled tables, which are those in `columns`. Each keeps the names it had."""
    said = [link for link in declared.foreign_keys or () if link.table in columns and link.references in columns]
    had = {_ends(link): link for link in previous}
    links = []
    for link in said:
        resolved = _resolve(link, declared, columns)
        old = had.get(_ends(resolved), resolved)
        links.append(replace(resolved, name=link.name or old.name, reverse_name=link.reverse_name or old.reverse_name))
    for ends, count in Counter(map(_ends, links)).items():
        if count > 1:
            raise _refusal(ends[0], ends[1], "it is declared twice. Remove one.")
    named = _with_default_names(links, columns)
    for (table, name), count in _names_in_use(named, columns).items():
        if count > 1:
            raise InvalidInput(
                f"In table {table!r}, {name!r} would name two things, one of them a foreign key's look-up or set. "
                "Give that foreign key another `name` or `reverse_name`.",
                code="name_collision",
                table=table,
                value=name,
            )
    return named


def _ends(link: ForeignKey) -> tuple[str, tuple[str, ...], str, tuple[str, ...]]:
    return link.table, link.columns, link.references, link.referenced_columns


def _resolve(link: ForeignKeySchema, declared: DatasetSchema, columns: Columns) -> ForeignKey:
    """Check a declared foreign key and fill in its referenced columns. Its names are left empty."""
    referenced = link.referenced_columns or declared_table(declared, link.references).primary_key
    if not referenced:
        fault = f"table {link.references!r} has no primary key. Declare one, or give `referenced_columns`."
        raise _refusal(link.table, link.columns, fault)
    for table, names in ((link.table, link.columns), (link.references, referenced)):
        for name in names:
            if name not in columns[table]:
                raise unknown_column(table, name, columns[table])
    if len(referenced) != len(link.columns):
        fault = f"it points at {referenced!r} of table {link.references!r}. Give one column for each of those."
        raise _refusal(link.table, link.columns, fault)
    if (link.table, link.columns) == (link.references, referenced):
        raise _refusal(link.table, link.columns, "it points at its own columns. Name the columns that hold the parent.")
    return ForeignKey(link.table, tuple(link.columns), link.references, tuple(referenced), "", "")


def _with_default_names(links: Sequence[ForeignKey], columns: Columns) -> tuple[ForeignKey, ...]:
    plain = [
        replace(link, name=link.name or link.references, reverse_name=link.reverse_name or link.table) for link in links
    ]
    in_use = _names_in_use(plain, columns)
    named = []
    for link, default in zip(links, plain, strict=True):
        by = "_by_" + "_".join(link.columns)
        set_by = by + "_set" if link.table == link.references else by
        name = default.name + (by if in_use[link.table, default.name] > 1 else "")
        reverse = default.reverse_name + (set_by if in_use[link.references, default.reverse_name] > 1 else "")
        named.append(replace(link, name=link.name or name, reverse_name=link.reverse_name or reverse))
    return tuple(named)


def _names_in_use(links: Sequence[ForeignKey], columns: Columns) -> Counter[tuple[str, str]]:
    """Count the names of each table's columns, look-ups and sets, which share one object in a nested example."""
    names = Counter((table, column) for table in columns for column in columns[table])
    for link in links:
        names.update([(link.table, link.name), (link.references, link.reverse_name)])
    return names


def _refusal(table: str, columns: Sequence[str], fault: str) -> InvalidInput:
    return InvalidInput(
        f"The foreign key {list(columns)!r} of table {table!r} cannot be used: {fault}",
        code="invalid_foreign_key",
        table=table,
        column=columns[0],
    )
