"""Keys of rows, in one hashable form that is also the form of replies."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kinwise.errors import InvalidInput, NotFound
from kinwise.tables.layout import Column, Table
from kinwise.tables.values import ARROW_TYPES, MAX_SAFE_INTEGER, json_value, stored_value, text_of

KeyPart = int | float | str
Key = KeyPart | tuple[KeyPart, ...]


def canonical_keys(table: Table, keys: Sequence[Any]) -> list[Key]:
    """Normalise a request's keys, so that two which name the same row are equal.

    A value that cannot be of the key's type becomes text that matches no row.
    """
    if _are_plain_integers(table, keys):
        return list(keys)
    columns = table.key_columns
    result: list[Key] = []
    for key in keys:
        parts = key if isinstance(key, list | tuple) else (key,)
        if len(parts) != len(columns):
            raise _wrong_arity(table, key)
        canonical = tuple(map(_canonical_part, columns, parts))
        result.append(canonical if len(columns) > 1 else canonical[0])
    return result


def key_from_query(table: Table, parts: list[str]) -> Key:
    """The key that `?key=` names, repeated for a composite key."""
    return canonical_keys(table, [parts])[0]


def keys_from_arrow(table: Table, arrays: Sequence[pa.Array | pa.ChunkedArray]) -> list[Key]:
    """Canonical keys from one array of stored values for each key column."""
    parts = [_canonical_parts(array) for array in arrays]
    return parts[0] if len(table.key_columns) == 1 else list(zip(*parts, strict=True))


def keys_to_arrow(table: Table, keys: Sequence[Key]) -> list[pa.Array]:
    """One array of stored values for each key column, null where a part cannot be of its type."""
    if _are_plain_integers(table, keys):
        return [pa.array(keys, ARROW_TYPES["BIGINT"])]
    rows = [key if isinstance(key, tuple) else (key,) for key in keys]
    return [
        pa.array([_stored_part(column, row[index]) for row in rows], ARROW_TYPES[column.storage])
        for index, column in enumerate(table.key_columns)
    ]


def unknown_key(table: Table, key: Key) -> NotFound:
    shown = list(key) if isinstance(key, tuple) else key
    return NotFound(
        f"Table {table.name!r} has no row with the key {shown!r}. Its key is {_key_names(table)}.",
        code="unknown_key",
        table=table.name,
        key=shown,
    )


def _are_plain_integers(table: Table, keys: Sequence[Any]) -> bool:
    """Whether all are stored just as they are given, so that a long list need not be read key by key."""
    is_integer = [column.storage for column in table.key_columns] == ["BIGINT"]
    return is_integer and set(map(type, keys)) == {int} and max(-min(keys), max(keys)) <= MAX_SAFE_INTEGER


def _stored_part(column: Column, part: KeyPart) -> Any:
    if column.storage == "BIGINT" and type(part) is int and abs(part) <= MAX_SAFE_INTEGER:
        return part
    return stored_value(part, column.storage, column.spelling)


def _canonical_part(column: Column, part: KeyPart) -> KeyPart:
    value = _stored_part(column, part)
    if value is None:
        return text_of(part).encode(errors="backslashreplace").decode()
    return _reply_part(value)


def _reply_part(value: Any) -> KeyPart:
    return text_of(value) if isinstance(value, bool) else json_value(value)


def _canonical_parts(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    if pa.types.is_integer(array.type) and len(array) and not array.null_count:
        bounds = pc.min_max(array).as_py()
        if max(-bounds["min"], bounds["max"]) <= MAX_SAFE_INTEGER:
            return array.to_numpy().tolist()
    values = array.to_pylist()
    return values if pa.types.is_string(array.type) else [_reply_part(value) for value in values]


def _key_names(table: Table) -> str:
    return ", ".join(repr(column.name) for column in table.key_columns)


def _wrong_arity(table: Table, key: Any) -> InvalidInput:
    count = len(table.key_columns)
    wanted = "one value" if count == 1 else f"{count} values, in that order"
    return InvalidInput(
        f"{key!r} cannot be a key of table {table.name!r}, whose key is {_key_names(table)}. Give {wanted}.",
        code="invalid_key",
        table=table.name,
        key=key,
    )
