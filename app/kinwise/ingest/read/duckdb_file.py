"""Reading a DuckDB file's tables, with the keys that it declares. `duckdb_export.py` opens it, in another process."""

import errno
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells
from kinwise.ingest.read.archives import encrypted
from kinwise.ingest.read.arrow_values import CATEGORIES, add_columns, marked
from kinwise.ingest.read.signatures import format_of
from kinwise.ingest.read.staging import Reader, Staging, Workspace, unreadable
from kinwise.ingest.read.uploads import InputFile
from kinwise.storage.sql import fresh_name
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import WRITTEN_MARK, ForeignKeySchema, TableSchema

Listed = dict[str, Any]

_PROGRAM = Path(__file__).with_name("duckdb_export.py")
_FORMS = {"duckdb": "a DuckDB database", "parquet": "Parquet"}
# Far more than a sound file needs: this many seconds, and one more for each megabyte.
_SECONDS = 300


def duckdb_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    """The tables of a DuckDB database, or the one of a Parquet file."""
    folder = workspace.scratch / fresh_name("duckdb")
    found = _export(workspace, part, folder)
    uses = Counter(each["name"].casefold() for each in found["tables"])
    tables = {}
    for number, each in enumerate(found["tables"]):
        is_plain = each["schema"] == "main" or uses[each["name"].casefold()] == 1
        name = each["name"] if is_plain else f"{each['schema']}.{each['name']}"
        if name in tables:
            detail = f"Two tables of the file {part.filename!r} would be named {name!r}. Rename one."
            raise InvalidInput(detail, code="duplicate_table", table=name)
        workspace.limits.check_columns(name, len(each["columns"]))
        tables[name] = each | {"path": folder / f"{number}.arrow"}
    workspace.limits.check_tables(len(tables))
    workspace.quota.foresee(sum(each["bytes"] for each in tables.values()))
    views = ", ".join(repr(name[:80]) for name in found["views"][:12])
    detail = f"The views of {part.filename!r} are left out: {views}. To load one, save it as a table."
    warnings = [Notice(code="skipped_views", detail=detail)] if views else []
    return {
        name: partial(_stage, workspace, part, tables, name, [] if index else warnings)
        for index, name in enumerate(tables)
    }


def _export(workspace: Workspace, part: InputFile, folder: Path) -> Listed:
    folder.mkdir()
    name = f"source.{format_of(part)}"
    sources = {folder / name: part} | ({folder / f"{name}.wal": part.log} if part.log else {})
    for path, source in sources.items():
        shutil.move(source.on_disk(workspace.scratch), path)
    limits = [workspace.limits.tables, workspace.limits.columns, workspace.quota.left]
    # -P keeps the program's own folder out of its imports.
    command = [sys.executable, "-P", str(_PROGRAM), *map(str, limits), WRITTEN_MARK]
    seconds = _SECONDS + sum(path.stat().st_size for path in sources) / 1e6
    try:
        printed = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=seconds).stdout
    except subprocess.SubprocessError as error:
        raise _unreadable(part, "DuckDB did not get through it") from error
    found: Listed = json.loads(printed)
    if found.get("errno") in (errno.ENOSPC, errno.EDQUOT):
        raise OSError(found["errno"], os.strerror(found["errno"]))
    if reason := found.get("error"):
        if "encrypted" in reason:
            raise encrypted(part.filename)
        reason = reason.replace(f"{folder.resolve()}{os.sep}", "").replace(name, part.filename)
        raise _unreadable(part, reason)
    for path in sources:
        path.unlink()
    return found


def _unreadable(part: InputFile, reason: object) -> InvalidInput:
    return unreadable(part.filename, _FORMS[format_of(part)], reason, f"invalid_{format_of(part)}")


def _stage(
    workspace: Workspace,
    part: InputFile,
    tables: dict[str, Listed],
    own: str,
    warnings: list[Notice],
    table: str,
    _: TableSchema,
) -> Cells:
    listed, staging = tables[own], Staging(workspace, table)
    try:
        with pa.OSFile(str(listed["path"])) as file, pa.ipc.open_stream(file) as batches:
            fields = [
                marked(each, CATEGORIES) if pa.types.is_dictionary(each.type) or each.name in listed["codes"] else each
                for each in batches.schema
            ]
            add_columns(workspace, staging, [(each, pa.nulls(0, each.type)) for each in fields])
            for batch in batches:
                add_columns(workspace, staging, list(zip(fields, batch.columns, strict=True)))
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise _unreadable(part, error) from error
    for name in listed["generated"]:
        detail = f"Table {table!r}: the generated column {name!r} is left out. To load it, save it as a plain column."
        warnings = [*warnings, Notice(code="skipped_column", detail=detail)]
    key = listed["primary_key"] and _spelt(listed, listed["primary_key"])
    return staging.cells(primary_key=key, foreign_keys=_foreign_keys(tables, own, table), warnings=warnings)


def _foreign_keys(tables: dict[str, Listed], own: str, table: str) -> list[ForeignKeySchema]:
    """A table's foreign keys, which DuckDB allows only within its schema."""
    parents = {each["name"].lower(): name for name, each in tables.items() if each["schema"] == tables[own]["schema"]}
    links = []
    for columns, said, targets in tables[own]["foreign_keys"]:
        if parent := parents.get(said.lower()):
            referenced, key = _spelt(tables[parent], targets), tables[parent]["primary_key"] or []
            link = ForeignKeySchema(
                table=table,
                columns=_spelt(tables[own], columns),
                references=table if parent == own else parent,
                referenced_columns=None if referenced == _spelt(tables[parent], key) else referenced,
                reason="The DuckDB file declares it.",
            )
            links += [] if link in links else [link]
    return links


def _spelt(table: Listed, names: list[str]) -> list[str]:
    """Columns as their table spells them. A key may name them in any case."""
    known = {name.lower(): name for name in table["columns"]}
    return [known.get(name.lower(), name).strip() for name in names]
