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
from kinwise.ingest.read.json_stream import JsonStream
from kinwise.ingest.read.staging import Reader, Staging, Workspace, batch_rows, check_names
from kinwise.ingest.read.uploads import InputFile
from kinwise.storage.sql import fresh_name
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import TableSchema

Record = dict[str, Any]

# What web services call the one list in a reply.
_WRAPPERS = ("data", "rows", "records", "items", "results", "value")


def json_tables(workspace: Workspace, part: InputFile) -> dict[str, Reader]:
    def read(table: str, _: TableSchema) -> Cells:
        with _stream(workspace, part) as stream:
            return _stage(workspace, stream.records(), [], table)

    with _stream(workspace, part) as stream:
        if stream.peek() != "{" or part.suffix in (".jsonl", ".ndjson"):
            return {part.table: read}
        document = stream.value()
        if stream.peek():
            return {part.table: read}
    workspace.limits.check_depth(f"The file {part.filename!r}", document)
    lists = _lists(document, part.table)
    if not lists:
        return {part.table: read} if part.is_alone and not part.is_packed else {}
    warnings = []
    if any(map(_is_records, document.values())) and (rest := [n for n in document if not _is_records(document[n])]):
        names = ", ".join(repr(name[:80]) for name in rest[:12])
        detail = f"In the file {part.filename!r}, what is not a list of objects is left out: {names}."
        warnings.append(Notice(code="skipped_values", detail=detail))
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


def _lists(document: Record, name: str) -> dict[str, list[Record]]:
    """The tables in an object: its lists of objects, or itself where it holds columns as pandas writes them."""
    if lists := {key: value for key, value in document.items() if _is_records(value)}:
        first = next(iter(lists))
        return {name: lists[first]} if len(lists) == 1 and first.lower() in _WRAPPERS else lists
    columns = list(document.values())
    header, rows = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(rows, list):
        header = list(map(str, header))
        check_names(name, header)
        if all(isinstance(row, list) and len(row) == len(header) for row in rows):
            return {name: [dict(zip(header, row, strict=True)) for row in rows]}
    if columns and all(isinstance(cells, dict) and cells.keys() == columns[0].keys() for cells in columns):
        if not all(label.isdigit() for label in columns[0]):
            return {}
        columns = [[cells[label] for label in columns[0]] for cells in columns]
    if columns and all(isinstance(cells, list) and len(cells) == len(columns[0]) for cells in columns):
        return {name: [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]}
    return {}


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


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
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            fault = 'a row must be a JSON object, as in [{"id": 1}].'
            raise table_error(table, fault, "invalid_value", at_row(number))
        pairs = list(_flattened(record, "", 1, f"Table {table!r}, row {number}", limits))
        if len(row := dict(pairs)) < len(pairs):
            check_names(table, [name for name, _ in pairs])
        if row:
            rows.append(row)
            names.update(row)
            limits.check_columns(table, len(names))
        if len(rows) >= batch_rows(len(names)):
            yield rows, list(names)
            rows = []
    if rows:
        yield rows, list(names)


def _flattened(record: Record, prefix: str, depth: int, where: str, limits: Limits) -> Iterator[tuple[str, Any]]:
    limits.check_nesting(where, depth)
    for key, value in record.items():
        name = prefix + key.strip()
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
