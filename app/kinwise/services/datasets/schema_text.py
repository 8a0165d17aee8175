"""A schema as text: JSON, or SQL DDL."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import ValidationError

from kinwise.errors import InvalidInput, abridged
from kinwise.ingest.cells import Cells
from kinwise.ingest.limits import Limits
from kinwise.ingest.read.text_file import encoding_of
from kinwise.ingest.schema.ddl import schema_from_ddl
from kinwise.services.json_text import parse_json
from kinwise.storage.sql import Cursor, first_row
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import DatasetSchema

_DDL = re.compile(r"\b(create|alter)\s+(\w+\s+){0,4}table\b", re.IGNORECASE)


@dataclass(frozen=True)
class Ddl:
    """A schema as SQL. It stays text until the tables are known, to which its names are matched."""

    text: str


def read_schema(data: str | bytes, limits: Limits | None = None) -> DatasetSchema | Ddl:
    text = decode_schema(data)
    return Ddl(text) if is_ddl(text) else _validated(text, limits)


def decode_schema(data: str | bytes) -> str:
    """The text, less any byte-order mark. A dump's rows may hold binary data, so what does not decode is replaced."""
    text = data if isinstance(data, str) else data.decode(encoding_of(data), errors="replace")
    return text.removeprefix("\ufeff")


def is_ddl(text: str) -> bool:
    return not text.lstrip().startswith(("{", "[")) and bool(_DDL.search(text))


def resolve_schema(
    schema: DatasetSchema | Ddl, cursor: Cursor, tables: Mapping[str, Cells]
) -> tuple[DatasetSchema, list[Notice]]:
    """A schema as declarations, with any warnings. DDL is matched to the `tables` and their columns."""
    if not isinstance(schema, Ddl):
        return schema, []
    columns = {table: list(cells.text) for table, cells in tables.items()}
    return schema_from_ddl(
        schema.text, columns, lambda table, column: table in tables and _holds_digits(cursor, tables[table], column)
    )


def _validated(text: str, limits: Limits | None) -> DatasetSchema:
    try:
        return DatasetSchema.model_validate(parse_json(text, "The schema", limits))
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "schema"
        if fault["type"] == "extra_forbidden":
            raise InvalidInput(f"A schema has no field {field!r}.", code="unknown_field", field=field) from error
        code = "missing_field" if fault["type"] == "missing" else "invalid_value"
        detail = f"In the schema, {field!r} cannot be {repr(abridged(fault['input']))[:80]}. {fault['msg']}."
        if code == "missing_field":
            detail = f"In the schema, {field!r} is required."
        raise InvalidInput(detail, code=code, field=field) from error


def _holds_digits(cursor: Cursor, cells: Cells, column: str) -> bool:
    """Whether a column has values, and all of them are whole numbers."""
    test = f"bool_and(regexp_full_match({cells.text[column]}, '[+-]?[0-9]+'))"
    return bool(first_row(cursor, f"SELECT {test} FROM {cells.source} s")[0])
