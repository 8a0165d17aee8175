"""Reading a SQLite file's tables, with the keys that it declares. Its views and triggers are never run."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path

from kinwise.ingest.cells import Cells
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows, unreadable
from kinwise.ingest.read.uploads import InputFile
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ForeignKeySchema, TableSchema

# A virtual table has no root page, and keeps its data in shadow tables that are named after it.
_TABLES = r"""
    SELECT name FROM sqlite_master t WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
    AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
"""
# Bounds the text that is held at once.
_BATCH_BYTES = 64 << 20


def sqlite_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    path = part.on_disk(workspace.scratch)
    with _connect(part.filename, path) as database:
        tables = [name for (name,) in database.execute(_TABLES)]
    return {name: partial(_stage, workspace, part.filename, path, tables, name) for name in tables}


@contextmanager
def _connect(filename: str, path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            yield database
    except (sqlite3.Error, UnicodeError) as error:
        raise unreadable(filename, "a SQLite database", error, "invalid_sqlite") from error


def _stage(
    workspace: Workspace, filename: str, path: Path, tables: list[str], own: str, table: str, _: TableSchema
) -> Cells:
    with _connect(filename, path) as database:
        columns = _columns(database, own)
        names = list(columns)
        staging = Staging(workspace, table)
        staging.add_values(names, [[] for _ in names])
        flags = [declared.upper().startswith("BOOL") for declared in columns.values()]
        select = f"SELECT {', '.join(map(_quoted, names))} FROM {_quoted(own)} NOT INDEXED"
        for rows in _batches(database.execute(select), batch_rows(len(names))):
            values = zip(*rows, strict=True)
            staging.add_values(
                names, [_flags(cells) if flag else cells for flag, cells in zip(flags, values, strict=True)]
            )
        links, warnings = _foreign_keys(database, tables, own, table)
        key = _primary_key(database, own)
        empty = " OR ".join(f"{_quoted(name)} IS NULL OR {_quoted(name)} = ''" for name in key)
        if key and database.execute(f"SELECT 1 FROM {_quoted(own)} WHERE {empty} LIMIT 1").fetchone():
            detail = f"Table {table!r}: the file's primary key ({', '.join(key)}) has empty cells, so it is not used."
            warnings.append(Notice(code="unusable_key", detail=detail))
            key = []
    return staging.cells(primary_key=key or None, foreign_keys=links, warnings=warnings)


def _batches(rows: sqlite3.Cursor, size: int) -> Iterator[list[tuple[object, ...]]]:
    """Batch rows by count and by bytes: a column's default or formula can make a small file give long cells."""
    batch, held = [], 0
    for row in rows:
        batch.append(row)
        held += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if len(batch) >= size or held > _BATCH_BYTES:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _flags(cells: tuple[object, ...]) -> list[object]:
    return [bool(cell) if cell in (0, 1) else cell for cell in cells]


def _columns(database: sqlite3.Connection, table: str) -> dict[str, str]:
    return dict(database.execute("SELECT name, type FROM pragma_table_xinfo(?) ORDER BY cid", [table]))


def _primary_key(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])]


def _foreign_keys(
    database: sqlite3.Connection, tables: list[str], own: str, table: str
) -> tuple[list[ForeignKeySchema], list[Notice]]:
    """A table's foreign keys, with names matched in any case, and warnings of those that point at nothing."""
    parents = {name.lower(): name for name in tables}
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    links, warnings = [], []
    for (_, said), group in groupby(database.execute(query, [own]).fetchall(), key=lambda row: row[:2]):
        _, _, columns, targets = zip(*group, strict=True)
        parent = parents.get(said.lower(), "")
        known, key = {name.lower(): name for name in _columns(database, parent)}, _primary_key(database, parent)
        referenced = [known.get(name.lower(), "") for name in targets] if all(targets) else key
        if not all(referenced) or len(referenced) != len(columns) or len(set(referenced)) != len(set(columns)):
            detail = (
                f"Table {table!r}: the file's foreign key ({', '.join(columns)}) is left out, "
                f"because it lacks the table {said!r} or the columns referred to."
            )
            warnings.append(Notice(code="unusable_key", detail=detail))
            continue
        link = ForeignKeySchema(
            table=table,
            columns=list(columns),
            references=table if parent == own else parent,
            referenced_columns=None if referenced == key else referenced,
            reason="The SQLite file declares it.",
        )
        if link not in links:
            links.append(link)
    return links, warnings


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
