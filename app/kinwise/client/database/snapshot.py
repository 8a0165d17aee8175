"""Copying a database's tables to Parquet files, and its keys to a schema."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from kinwise.client.connection import Report
from kinwise.client.database.access import parsed_url, reading
from kinwise.client.database.parquet import copied_columns, write_table
from kinwise.client.database.reflection import Reflection


@dataclass
class Copy:
    files: list[tuple[str, Path]] = field(default_factory=list)
    schema: dict[str, Any] = field(default_factory=lambda: {"tables": {}})
    warnings: list[dict[str, str]] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.warnings.append({"code": code, "detail": detail})


def copy_database(
    url: str, folder: Path, chosen: Sequence[str], db_schema: str | None, report: Report, beside: Collection[str] = ()
) -> Copy:
    """Copy all the tables, or the `chosen` tables and views, to `folder` as they were at one moment.

    A foreign key is kept if it points at a table that is copied, or at one that the dataset has `beside` those.
    """
    copy = Copy()
    with reading(parsed_url(url)) as connection:
        found = Reflection(connection, chosen, db_schema, beside)
        copied = {name: copied_columns(connection, table) for name, table in found.tables.items()}
        kept = {column.source for columns in copied.values() for column in columns}
        links = [link for name in found.chosen for link in _foreign_keys(found, name, kept, copy)]
        others = [link for name in copied.keys() - found.chosen for link in _foreign_keys(found, name, kept, Copy())]
        keys = {(link["table"], column) for link in links for column in link["columns"]}
        keys |= {(link["references"], column) for link in links + others for column in link["referenced_columns"]}
        for number, name in enumerate(found.chosen):
            columns = copied[name]
            if binary := [column.name for column in found.tables[name].columns if column not in kept]:
                copy.warn("binary_columns", f"Table {name!r}: the binary columns {binary} are left out.")
            if not columns:
                continue
            path = folder / f"{number}.parquet"
            for rows in write_table(connection, columns, path):
                report(f"Copying {name}: {rows:,} rows", number, len(found.chosen))
            copy.files.append((f"{_name(name)}.parquet", path))
            key = found.primary_keys[name]
            kinds = {
                column.source.name: {"kind": column.kind}
                for column in columns
                if column.kind and column.source.name not in key and (_name(name), column.source.name) not in keys
            }
            usable = key and set(key).isdisjoint(binary)
            copy.schema["tables"][_name(name)] = {"columns": kinds} | ({"primary_key": key} if usable else {})
        if any(found.foreign_keys.values()):
            copy.schema["foreign_keys"] = links
    return copy


def _foreign_keys(found: Reflection, table: str, kept: set[sa.Column], copy: Copy) -> list[dict[str, Any]]:
    links: list[dict[str, Any]] = []
    lost = {}
    for key in found.foreign_keys[table]:
        names, parent = key["constrained_columns"], found.parent(key)
        own = [column for column in found.tables[table].columns if column.name in names]
        if len(parent) == len(own) and kept.issuperset(own + parent):
            link = {"table": _name(table), "columns": names, "references": _name(parent[0].table.name)}
            link["referenced_columns"] = [column.name for column in parent]
            if link not in links:
                links.append(link)
        else:
            lost[tuple(names)] = key["referred_table"]
    # PostgreSQL repeats a key for each partition of the table that it points at.
    for columns in sorted(lost.keys() - {tuple(link["columns"]) for link in links}):
        copy.warn(
            "key_left_out",
            f"Table {table!r}: the foreign key {list(columns)} is left out, "
            f"as what it points at in {lost[columns]!r} is not copied.",
        )
    return links


def _name(table: str) -> str:
    """A table's name, with what a file's name cannot carry replaced."""
    return re.sub(r'[/\\"]', "_", table)
