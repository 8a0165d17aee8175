"""Arrow's columns as text, for the formats that are read through it.

A struct becomes dotted columns, and a list or map becomes JSON text.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kinwise.arrow_text import Spelt, Type, spell_floats, spell_moments, spell_plain
from kinwise.ingest.read.arrow_times import period_starts, seconds
from kinwise.ingest.read.cell_text import Number, spell_column
from kinwise.ingest.read.staging import Staging, Workspace

Column = tuple[pa.Field, pa.Array]

# Marks in a field's metadata, for what a reader knows of a column and Arrow's type does not say.
CATEGORIES = b"kinwise:categories"
INTERVALS = b"kinwise:intervals"

_BYTES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def marked(field: pa.Field, mark: bytes) -> pa.Field:
    return field.with_metadata((field.metadata or {}) | {mark: b""})


def add_columns(workspace: Workspace, staging: Staging, columns: Sequence[Column]) -> None:
    """Append a batch of rows."""
    workspace.quota.foresee(sum(_decoded_bytes(array) for _, array in columns))
    flat = [column for field, array in columns for column in _flattened(workspace, field, array)]
    if flat:
        staging.add([field.name.strip() for field, _ in flat], [_spell(*column) for column in flat])


def _flattened(workspace: Workspace, field: pa.Field, array: pa.Array, depth: int = 1) -> Iterator[Column]:
    workspace.limits.check_nesting(f"Column {field.name[:80]!r}", depth)
    if not _is_record(field, _stored(array).type):
        yield field, array
        return
    for member, values in _members(field, _stored(array)):
        yield from _flattened(workspace, member.with_name(f"{field.name}.{member.name}"), values, depth + 1)


def _is_record(field: pa.Field, held: pa.DataType) -> bool:
    return pa.types.is_struct(held) and _extension(field)[0] != "pandas.interval"


def _members(field: pa.Field, array: pa.StructArray) -> list[Column]:
    return [(_within(field, member), values) for member, values in zip(array.type, array.flatten(), strict=True)]


def _within(outer: pa.Field, inner: pa.Field) -> pa.Field:
    return marked(inner, INTERVALS) if INTERVALS in (outer.metadata or {}) else inner


def _stored(array: pa.Array) -> pa.Array:
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def _extension(field: pa.Field) -> tuple[str, bytes]:
    """An extension type's name and parameters. They are in the metadata unless its library has been imported."""
    if isinstance(field.type, pa.ExtensionType):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    if isinstance(field.type, pa.BaseExtensionType):
        return field.type.extension_name, b""
    metadata = field.metadata or {}
    return metadata.get(b"ARROW:extension:name", b"").decode(), metadata.get(b"ARROW:extension:metadata", b"")


def _decoded_bytes(array: pa.Array) -> int:
    array = _stored(array)
    if pa.types.is_dictionary(array.type) and array.type.value_type in _BYTES:
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_decoded_bytes, array.flatten()))
    return _decoded_bytes(array.values) if hasattr(array, "values") else array.nbytes


def _spell(field: pa.Field, array: pa.Array) -> Spelt:
    text, types = _spell_values(field, _stored(array))
    return text, types | {"category"} if CATEGORIES in (field.metadata or {}) else types


def _spell_values(field: pa.Field, array: pa.Array) -> Spelt:
    if pa.types.is_dictionary(array.type):
        text, types = _spell(field.with_type(array.type.value_type), array.dictionary)
        return text.take(array.indices), types
    held = array.type
    match _extension(field):
        case "arrow.uuid", _:
            text = spell_column(array.to_pylist())[0]
            return pc.replace_substring_regex(text, "^(.{8})(.{4})(.{4})(.{4})", r"\1-\2-\3-\4-"), {"text"}
        case "arrow.bool8", _:
            return array.cast(pa.bool_()).cast(pa.large_string()), {"other"}
        case "pandas.period", parameters:
            return spell_moments(period_starts(array, json.loads(parameters)["freq"]))
        case "pandas.interval", parameters:
            return _ranges(field, array, json.loads(parameters)["closed"])
    if spelt := spell_plain(array):
        return spelt
    if pa.types.is_temporal(held) or (held == pa.binary(12) and INTERVALS in (field.metadata or {})):
        lengths, notes = seconds(array)
        text, types = spell_floats(lengths)
        return text, types | notes
    if pa.types.is_nested(held):
        types = set()
        text, own = spell_column(_plain(field, array, types))
        return text, own | (types & {"infinite", "far", "months"})
    return spell_column(array.to_pylist())


def _plain(field: pa.Field, array: pa.Array, types: set[Type]) -> list[Any]:
    """Nested values as lists and dicts, with items spelt as a column of them is. Adds to `types` what they held."""
    array = _stored(array)
    held = array.type
    if pa.types.is_boolean(held):
        return array.to_pylist()
    if _is_record(field, held):
        members = {member.name: _plain(member, values, types) for member, values in _members(field, array)}
        present = array.is_valid().to_pylist()
        return [{name: members[name][at] for name in members} if is_ else None for at, is_ in enumerate(present)]
    if pa.types.is_map(held):
        pairs = list(zip(*(_plain(*each, types) for each in _members(field, array.values)), strict=True))
        bounds = zip(pairwise(array.offsets.to_pylist()), array.is_valid().to_pylist(), strict=True)
        return [pairs[start:end] if is_present else None for (start, end), is_present in bounds]
    if hasattr(held, "value_field"):
        items = iter(_plain(_within(field, held.value_field), array.flatten(), types))
        return [None if size is None else list(islice(items, size)) for size in pc.list_value_length(array).to_pylist()]
    text, own = _spell(field, array)
    types |= own
    return [Number(cell) if cell and own & {"integer", "fraction"} else cell for cell in text.to_pylist()]


def _ranges(field: pa.Field, array: pa.StructArray, closed: str) -> Spelt:
    """Spell pandas' intervals as it prints them, as in `(0, 5]`."""
    opening, closing = "[" if closed in ("left", "both") else "(", "]" if closed in ("right", "both") else ")"
    left, right = (_spell(*end)[0].to_pylist() for end in _members(field, array))
    cells = [
        f"{opening}{low or '-inf'}, {high or 'inf'}{closing}" if is_present else None
        for low, high, is_present in zip(left, right, array.is_valid().to_pylist(), strict=True)
    ]
    return spell_column(cells)
