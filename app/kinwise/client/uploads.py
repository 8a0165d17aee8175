"""Users' tables as files to upload."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

from kinwise.client.bundles import bundled
from kinwise.client.sources import Sources, find_sources, local_files
from kinwise.errors import InvalidInput
from kinwise.frames import Frame, is_frame, jsonable, levels_of, text_column, to_arrow


@contextmanager
def scratch() -> Iterator[Path]:
    with local_files(), TemporaryDirectory(prefix="kinwise-client-") as folder:
        yield Path(folder)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def sources_of(tables: Any, schema: Any, folder: Path) -> Sources:
    """What to upload for `Client.load`. Frames, and a schema that is not yet a file, are written to `folder`."""
    if schema is not None and not is_path(schema):
        (folder / "schema.json").write_text(json.dumps(jsonable(schema)), encoding="utf-8")
        schema = folder / "schema.json"
    schema = None if schema is None else Path(schema)
    if not isinstance(tables, Mapping):
        paths = [tables] if is_path(tables) else tables
        if not isinstance(paths, Sequence | Iterator) or not all(map(is_path, paths := list(paths))):
            raise InvalidInput('Give the tables by name, as {"orders": frame}, or give paths.', code="bad_source")
        return find_sources(list(map(os.fspath, paths)), schema=schema)
    sources = Sources(schema=schema)
    for number, (name, table) in enumerate(tables.items()):
        if not isinstance(name, str) or not name.strip() or not name.isprintable() or set(name) & set('/\\"'):
            raise InvalidInput(f"{name!r} cannot name a table. Give text with no slash or quote.", code="invalid_name")
        path = Path(table) if is_path(table) else folder / f"{number}.parquet"
        if not is_path(table) and (columns := _write(name, table, path)):
            sources.declared.setdefault("tables", {})[name] = {"columns": columns}
        sources.renamed.append((name, path))
    return sources


@contextmanager
def upload_of(name: str, table: Any) -> Iterator[dict[str, tuple[str, IO[bytes]]]]:
    """A form with one table's file."""
    with scratch() as folder:
        path = Path(table) if is_path(table) else folder / "rows.parquet"
        if not is_path(table):
            _write(name, table, path)
        filename, path = bundled(path, folder)
        with path.open("rb") as file:
            yield {"file": (filename, file)}


def keys_of(keys: Any) -> list[Any]:
    """A list of keys from one key, a sequence of them, or a table of their columns. A tuple is one composite key."""
    if is_frame(keys):
        rows = jsonable(to_arrow(keys, index=False))
        return [next(iter(row.values())) if len(row) == 1 else list(row.values()) for row in rows]
    plain = jsonable(keys)
    return plain if isinstance(plain, list) and not isinstance(keys, tuple) else [plain]


def examples_of(examples: Any) -> list[Any]:
    """A list of examples from a table, a sequence, a dict, or a row of a pandas frame."""
    plain = jsonable(examples.to_dict() if is_pandas_series(examples) else examples)
    return plain if isinstance(plain, list) else [plain]


def _write(name: str, frame: Frame, path: Path) -> dict[str, Any]:
    """Write a frame as Parquet, and return what must be declared of its columns because the file will not tell it."""
    table, declared = to_arrow(frame), dict[str, Any]()
    if twice := [column for at, column in enumerate(table.column_names) if column in table.column_names[:at]]:
        detail = f"Table {name!r}: two columns are named {twice[0]!r}. Rename one."
        raise InvalidInput(detail, code="duplicate_column", table=name, column=twice[0])
    for at, (column, values) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if not pa.types.is_dictionary(values.type):
            continue
        table = table.set_column(at, column, text_column(values).dictionary_decode().dictionary_encode())
        if levels := levels_of(values):
            declared[column.strip()] = {"kind": "ordinal", "levels": levels}
    if is_pandas_dataframe(frame) and None not in frame.index.names:
        # As pandas notes its index in a file, so that it is the key if it can be.
        notes = {"index_columns": list(map(str, frame.index.names)), "columns": []}
        table = table.replace_schema_metadata({"pandas": json.dumps(notes)})
    try:
        pq.write_table(table, path)
    except pa.ArrowException as error:
        raise InvalidInput(f"Table {name!r} cannot be sent: {error}", code="bad_source", table=name) from error
    return declared
