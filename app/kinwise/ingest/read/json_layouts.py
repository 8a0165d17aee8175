"""The ways in which programs lay tables and typed values out in JSON."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from kinwise.ingest.read.cell_text import Number
from kinwise.ingest.read.staging import check_names

Record = dict[str, Any]

# What web services call the one list in a reply.
_WRAPPERS = ("data", "rows", "records", "items", "results", "value")
_EPOCH = datetime(1970, 1, 1)
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?")
_DURATION = re.compile(r"P(-?\d+)DT(\d+)H(\d+)M(\d+(?:\.\d+)?)S")


def object_tables(document: Record, name: str, is_chosen: bool) -> tuple[dict[str, list[Record]], list[str]]:
    """The tables in an object, and its members that are left out.

    An object of objects may as well be a settings file, so it is a table only if numbered, or if it `is_chosen`.
    """
    if lists := {key: value for key, value in document.items() if _is_records(value)}:
        first, rest = next(iter(lists)), [key for key in document if key not in lists]
        return {name: lists[first]} if len(lists) == 1 and first.lower() in _WRAPPERS else lists, rest
    members = list(document.values())
    header, rows, labels = document.get("columns"), document.get("data"), document.get("index")
    if isinstance(header, list) and isinstance(rows, list):
        header = list(map(str, header))
        check_names(name, header)
        if all(isinstance(row, list) and len(row) == len(header) for row in rows):
            records = [dict(zip(header, row, strict=True)) for row in rows]
            is_labelled = isinstance(labels, list) and len(labels) == len(rows)
            return {name: _labelled(labels, records) if is_labelled else records}, []
    if members and all(isinstance(cells, list) and len(cells) == len(members[0]) for cells in members):
        return {name: [dict(zip(document, row, strict=True)) for row in zip(*members, strict=True)]}, []
    if not _is_records(members):
        return {}, []
    if _are_columns(document) and (is_chosen or _are_numbers(members[0])):
        records = [{column: cells[label] for column, cells in document.items()} for label in members[0]]
        return {name: _labelled(members[0], records)}, []
    if _is_keyed(document) and (is_chosen or _are_numbers(document)):
        return {name: _labelled(document, members)}, []
    if is_chosen and all(map(_is_keyed, members)):
        return {key: _labelled(rows, list(rows.values())) for key, rows in document.items()}, []
    return {}, []


def described_table(document: Record) -> tuple[list[Record], list[str]] | None:
    """The rows and the named index of pandas' `table` layout."""
    match document:
        case {"schema": {"fields": list(fields)} as schema, "data": list(rows)} if _is_records(fields + rows):
            for name in (str(field.get("name")) for field in fields if field.get("type") == "duration"):
                rows = [row | {name: _seconds(row.get(name))} for row in rows]
            key = schema.get("primaryKey")
            key = list(map(str, key if isinstance(key, list) else [key] if key else []))
            if key == ["index"] and _count_rows([row.get("index") for row in rows]):
                rows = [{name: value for name, value in row.items() if name != "index"} for row in rows]
            return rows, [] if any(re.fullmatch(r"index|level_\d+", name) for name in key) else key
    return None


def unwrapped(value: Record) -> Any:
    """The plain value of an object in which MongoDB or Firestore wraps one. Any other object stays as it is."""
    with suppress(ValueError, OverflowError):
        match list(value.items()) if len(value) <= 2 else None:
            case [("$date", Number() as count)] | [("$date", {"$numberLong": str(count)})]:
                return _EPOCH + timedelta(milliseconds=int(count))
            case [("$oid" | "$uuid" | "$date", str(text))]:
                return text
            case [("$numberInt" | "$numberLong" | "$numberDouble" | "$numberDecimal", str(text))]:
                return Number(text) if _NUMBER.fullmatch(text) else float(text)
            case [("_seconds", Number() as seconds), ("_nanoseconds", Number() as rest)]:
                return _EPOCH + timedelta(seconds=int(seconds), microseconds=int(rest) // 1000)
    return value


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _are_numbers(labels: Iterable[str]) -> bool:
    return all(label.isdigit() for label in labels)


def _is_keyed(rows: Record) -> bool:
    """Whether an object holds rows under their ids: several objects, which have a member in common."""
    records = list(rows.values())
    return len(records) > 1 and _is_records(records) and bool(set.intersection(*map(set, records)))


def _are_columns(document: dict[str, Record]) -> bool:
    """Whether objects are columns rather than rows. A column holds one type, and a table is longer than it is wide."""
    members = list(document.values())
    labels = members[0].keys()
    if any(cells.keys() != labels for cells in members):
        return False
    as_columns = sum(len({type(cell) for cell in cells.values() if cell is not None}) > 1 for cells in members)
    as_rows = sum(len({type(cells[label]) for cells in members if cells[label] is not None}) > 1 for label in labels)
    if bool(as_columns) != bool(as_rows) and not (_are_numbers(labels) and not _are_numbers(document)):
        return bool(as_rows)
    if _are_numbers(labels) != _are_numbers(document):
        return _are_numbers(labels)
    return len(labels) >= len(members) > 1 and not as_columns


def _labelled(labels: Any, records: list[Record]) -> list[Record]:
    """The rows with their labels as a first column, unless those only count them."""
    if _count_rows(list(labels)):
        return records
    name, taken = "index", {name for record in records for name in record}
    while name in taken:
        name += "_"
    return [{name: label} | record for label, record in zip(labels, records, strict=True)]


def _count_rows(labels: list[Any]) -> bool:
    return labels == list(map(str, range(len(labels))))


def _seconds(value: Any) -> Any:
    if not (isinstance(value, str) and (found := _DURATION.fullmatch(value))):
        return None if value == "NaT" else value
    days, hours, minutes, seconds = map(Decimal, found.groups())
    return float(((days * 24 + hours) * 60 + minutes) * 60 + seconds)
