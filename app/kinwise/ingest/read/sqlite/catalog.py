"""Which of a SQLite file's tables hold its owner's data, and their columns and keys."""

import re
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from kinwise.ingest.read.sqlite.connection import pragma
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import WRITTEN_MARK, ForeignKeySchema

_ROWID = ("rowid", "_rowid_", "oid")
# What `PRAGMA table_xinfo` calls a generated column that is not stored.
_VIRTUAL_COLUMN = 2
_MODULE = re.compile(r"""\bUSING\s+["'`\[]?(\w+)""", re.IGNORECASE)
# A virtual table keeps its data in shadow tables, named after it with these endings.
_SHADOWS = {
    r"fts[345]": r"content|segments|segdir|docsize|stat|data|idx|config",
    r"rtree(_i32)?|geopoly": r"node|parent|rowid",
    r"vec0": r"info|chunks|rowids|auxiliary|(vector_chunks|metadatachunks|metadatatext)\d+",
    r"vss0": r"index|data",
    r"spellfix1": r"vocab",
}
_BOOKKEEPING = re.compile(
    r"android_metadata|room_master_table|room_table_modification_log|z_(metadata|primarykey|modelcache)"
    r"|(django|schema|grdb|knex|_prisma|__drizzle|_sqlx|__diesel_schema)_migrations(_lock)?|__efmigrations(history|lock)"
    r"|alembic_version|ar_internal_metadata|flyway_schema_history|goose_db_version|sequelizemeta|_litestream_(seq|lock)"
)
_CORE_DATA_HISTORY = ("achange", "atransaction", "atransactionstring")


@dataclass
class Stored:
    """A table. `columns` has the declared type of each one that is stored, and `computed` names the others."""

    columns: dict[str, str]
    computed: list[str]
    key: list[str]
    links: list[ForeignKeySchema] = field(default_factory=list)
    broken_links: list[str] = field(default_factory=list)
    referenced: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Catalog:
    tables: dict[str, Stored]
    is_core_data: bool
    warnings: list[Notice]


def read_catalog(database: sqlite3.Connection, filename: str) -> Catalog:
    query = "SELECT CAST(name AS TEXT), type, CAST(sql AS TEXT) FROM sqlite_master WHERE type IN ('table', 'view')"
    entries = [(name, kind, sql) for name, kind, sql in database.execute(query) if name and sql]
    virtual = {name.lower(): sql for name, _, sql in entries if re.match(r"CREATE\s+VIRTUAL\b", sql, re.IGNORECASE)}
    is_core_data = any(name == "Z_PRIMARYKEY" for name, _, _ in entries)
    tables, skipped = {}, defaultdict(list)
    for name, kind, sql in entries:
        lower = name.lower()
        if lower.startswith("sqlite_") or _is_shadow(lower, virtual) or WRITTEN_MARK in sql:
            continue
        if kind == "view" or lower in virtual:
            why = "views and virtual tables are not run. To load one, copy it with CREATE TABLE … AS SELECT"
        elif _BOOKKEEPING.fullmatch(lower) or (is_core_data and lower in _CORE_DATA_HISTORY):
            why = "an app's bookkeeping is not data. To load such a table, rename it"
        elif (stored := _stored(database, name)).columns:
            tables[name] = stored
            continue
        else:
            why = f"the server's SQLite {sqlite3.sqlite_version} cannot parse the definition. Send the rows as CSV"
        skipped[why].append(name)
    for name in tables:
        _link(database, tables, name)
    warnings = [
        Notice(code="skipped_table", detail=f"Left out of {filename!r}: {', '.join(map(repr, names))}, since {why}.")
        for why, names in skipped.items()
    ]
    return Catalog(tables, is_core_data, warnings)


def _is_shadow(name: str, virtual: dict[str, str]) -> bool:
    for cut in re.finditer("_", name):
        sql, ending = virtual.get(name[: cut.start()], "").lower(), name[cut.end() :]
        # With `content=`, a full-text index reads a table of the owner's, which may have any name.
        if (module := _MODULE.search(sql)) and not (ending == "content" and re.search(r"\bcontent\s*=", sql)):
            endings = [endings for modules, endings in _SHADOWS.items() if re.fullmatch(modules, module[1])]
            if endings and re.fullmatch(endings[0], ending):
                return True
    return False


def _stored(database: sqlite3.Connection, table: str) -> Stored:
    rows = pragma(database, "table_xinfo", table)
    return Stored(
        columns={name: declared.upper() for _, name, declared, *_, hidden in rows if hidden != _VIRTUAL_COLUMN},
        computed=[name for _, name, *_, hidden in rows if hidden == _VIRTUAL_COLUMN],
        key=[name for _, name in sorted((place, name) for _, name, *_, place, _ in rows if place)],
    )


def _link(database: sqlite3.Connection, tables: dict[str, Stored], table: str) -> None:
    """Give a table its foreign keys, with names matched in any case."""
    own, parents = tables[table], {name.lower(): name for name in tables}
    rows = sorted(pragma(database, "foreign_key_list", table), key=lambda row: (-row[0], row[1]))
    for (_, said), group in groupby(rows, key=lambda row: (row[0], row[2])):
        columns, targets = map(list, zip(*(row[3:5] for row in group), strict=True))
        parent, referenced = parents.get(said.lower()), []
        if parent and set(columns) <= set(own.columns):
            if not all(targets):
                targets = tables[parent].key or _implied_rowid(tables[parent], columns[0], own.columns[columns[0]])
            referenced = [_column(database, parent, tables[parent], name) for name in targets]
        if not (parent and all(referenced) and len(set(referenced)) == len(set(columns)) == len(columns)):
            own.broken_links.append(
                f"the file's foreign key ({', '.join(columns)}) is left out, "
                f"because the table {said!r} or a column of the key is not stored in the file."
            )
            continue
        tables[parent].referenced.update(referenced)
        link = ForeignKeySchema(
            table=table,
            columns=columns,
            references=parent,
            referenced_columns=None if referenced == tables[parent].key else referenced,
            reason="The SQLite file declares it.",
        )
        if link not in own.links:
            own.links.append(link)


def _implied_rowid(parent: Stored, column: str, declared: str) -> list[str]:
    """An integer that refers to a table with no key means its rowid, unless one of its columns could be meant."""
    rivals = [name for name in map(str.lower, parent.columns) if name in (column.lower(), "id", "_id")]
    return ["rowid"] if "INT" in declared and not rivals else []


def _column(database: sqlite3.Connection, table: str, stored: Stored, said: str) -> str:
    """The column that a foreign key names, or "". A rowid that has no column is given one."""
    known = {name.lower(): name for name in stored.columns}
    if said.lower() in known or said.lower() not in _ROWID or said.lower() in map(str.lower, stored.computed):
        return known.get(said.lower(), "")
    indexes = [index for _, index, _, origin, *_ in pragma(database, "index_list", table) if origin == "pk"]
    if stored.key and not indexes:
        # Only a key that is the rowid needs no index.
        return stored.key[0]
    if indexes and all(column != -1 for _, column, *_ in pragma(database, "index_xinfo", indexes[0])):
        return ""
    stored.columns = {said.lower(): "INTEGER"} | stored.columns
    stored.key = stored.key or [said.lower()]
    return said.lower()
