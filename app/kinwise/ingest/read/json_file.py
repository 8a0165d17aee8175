"""Reading JSON and JSON Lines. A nested object becomes dotted columns, and a list becomes JSON text."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from kinwise.errors import InvalidInput
from kinwise.ingest.cells import Cells, at_row, table_error
from kinwise.ingest.limits import Limits
from kinwise.ingest.read.json_layouts import Record, described_table, object_tables, unwrapped
from kinwise.ingest.read.json_stream import JsonStream
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows, check_names, with_key_if_unique
from kinwise.ingest.read.uploads import InputFile
from kinwise.storage.sql import fresh_name
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

# Bounds the values in lists that a batch of rows holds.
_BATCH_LISTED = 200_000


def json_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    def read(table: str, _: TableSchema) -> Cells:
        with _stream(workspace, part) as stream:
            return _stage(workspace, stream.records(), [], table)

    with _stream(workspace, part) as stream:
        if stream.peek() != "{" or part.suffix in (".jsonl", ".ndjson") or part.place:
            return {part.table: read}
        document = stream.value()
        if stream.peek():
            return {part.table: read}
    workspace.limits.check_depth(f"The file {part.filename!r}", document)
    is_chosen = part.is_alone and not part.is_packed
    if described := described_table(document):
        return {part.table: partial(_stage_described, workspace, *described)}
    lists, rest = object_tables(document, part.table, is_chosen)
    if not lists:
        return {part.table: read} if is_chosen else {}
    names = ", ".join(repr(name[:80]) for name in rest[:12])
    detail = f"In the file {part.filename!r}, what is not a list of objects is left out: {names}."
    warnings = [Notice(code="skipped_values", detail=detail)] if rest else []
    return {
        name: partial(_stage, workspace, records, [] if index else warnings)
        for index, (name, records) in enumerate(lists.items())
    }


@contextmanager
def _stream(workspace: Workspace, part: InputFile) -> Iterator[JsonStream]:
    with part.open() as file:
        # JSON is Unicode by its standard, so its first bytes decide the encoding of a file of any length.
        text = io.TextIOWrapper(file, json.detect_encoding(part.head))
        try:
            yield JsonStream(part.filename, text, workspace.limits)
        except UnicodeError as error:
            raise _not_unicode(f"The file {part.filename!r}") from error
        finally:
            text.detach()


def _stage_described(workspace: Workspace, records: list[Record], key: list[str], table: str, _: TableSchema) -> Cells:
    return with_key_if_unique(workspace, _stage(workspace, records, [], table), key)


def _stage(workspace: Workspace, records: Iterable[Any], warnings: list[Notice], table: str, _: object = None) -> Cells:
    staging = Staging(workspace, table)
    limits = workspace.limits
    # Null and {} stand for an absent object as well as for an empty cell.
    filled: set[str] = set()
    shapes: dict[frozenset[str], int] = {}
    shape_of_row = []
    try:
        for rows, names in _batches(table, records, limits):
            shape_of_row += [shapes.setdefault(frozenset(row), len(shapes)) for row in rows]
            columns = [[row.get(name) for row in rows] for name in names]
            filled.update(name for name, cells in zip(names, columns, strict=True) if cells.count(None) < len(cells))
            staging.add_values(names, columns)
    except UnicodeError as error:
        raise _not_unicode(f"Table {table!r}") from error
    cells = staging.cells(warnings=warnings)
    parents = {name[:at] for name in cells.text for at, mark in enumerate(name) if mark == "."} - filled
    cells = replace(cells, text={name: sql for name, sql in cells.text.items() if name not in parents})
    return _with_given(workspace, cells, shapes, shape_of_row) if len(shapes) > 1 else cells


def _with_given(
    workspace: Workspace, cells: Cells, shapes: dict[frozenset[str], int], shape_of_row: list[int]
) -> Cells:
    """Say which rows hold which columns, so that an update keeps the values that a row leaves out."""
    view = fresh_name("shapes")
    workspace.cursor.register(view, pa.table({"shape": pa.array(shape_of_row, pa.int64())}))
    given = {}
    for name in cells.text:
        holders = [str(number) for names, number in shapes.items() if name in names]
        given[name] = f"(s.shape IN ({', '.join(holders)}))" if len(holders) < len(shapes) else "true"
    source = f"(SELECT * FROM (SELECT *, rowid + 1 AS number FROM {cells.source}) POSITIONAL JOIN {view})"
    return replace(cells, source=source, number="s.number", given=given)


def _batches(table: str, records: Iterable[Any], limits: Limits) -> Iterator[tuple[list[Record], list[str]]]:
    rows: list[Record] = []
    names: dict[str, Any] = {}
    listed = 0
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            fault = 'a row must be a JSON object, as in [{"id": 1}].'
            raise table_error(table, fault, "invalid_value", at_row(number))
        pairs = list(_flattened(record, "", 1, f"Table {table!r}, row {number}", limits))
        listed += sum(limits.check_depth("", value) for _, value in pairs if isinstance(value, list))
        if len(row := dict(pairs)) < len(pairs):
            check_names(table, [name for name, _ in pairs])
        if row:
            rows.append(row)
            names.update(row)
            limits.check_columns(table, len(names))
        if len(rows) >= batch_rows(len(names)) or listed >= _BATCH_LISTED:
            yield rows, list(names)
            rows, listed = [], 0
    if rows:
        yield rows, list(names)


def _flattened(record: Record, prefix: str, depth: int, where: str, limits: Limits) -> Iterator[tuple[str, Any]]:
    limits.check_nesting(where, depth)
    for key, given in record.items():
        name, value = prefix + key.strip(), unwrapped(given) if isinstance(given, dict) else given
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{name}.", depth + 1, where, limits)
        elif isinstance(value, dict):
            yield name, None
        else:
            if isinstance(value, list):
                limits.check_depth(where, value, depth)
            yield name, value


def _not_unicode(subject: str) -> InvalidInput:
    return InvalidInput(f"{subject} holds text that is not Unicode. Save JSON as UTF-8.", code="invalid_encoding")
