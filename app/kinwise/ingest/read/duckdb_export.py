"""A program that copies the tables of an untrusted DuckDB file, or one Parquet file, to Arrow streams.

It runs apart from the service, since a crafted file can crash DuckDB, and so imports nothing of Kinwise. In its working
directory it reads `source.duckdb` or `source.parquet`, writes `0.arrow`, `1.arrow` and so on, and prints a JSON object:
`tables` and `views`, or an `error`. A table that passes a limit is listed but not written, nor is any after it.

Only stored values are read. Views and generated columns are never run, and the file's macros are not in scope.
"""

import json
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

# Arrow would give these as bytes, cut them, or not give them at all.
_AS_TEXT = ("hugeint", "uhugeint", "bignum", "bit", "time with time zone", "union", "variant")
_UNBOUNDED = ("varchar", "bignum", "bit", "union", "variant", "struct", "list", "array", "map", "geometry", "blob")
_BATCH_BYTES = 32 << 20
_BATCH_CELLS = 500_000


def export(most_tables: int, most_columns: int, most_bytes: int, mark: str) -> dict[str, Any]:
    """Tables whose definition holds the `mark` are left out."""
    with duckdb.connect(config={"threads": 1, "temp_directory": "", "memory_limit": "2GiB"}) as database:
        for setting in (
            "autoinstall_known_extensions = false",
            "autoload_known_extensions = false",
            "python_enable_replacements = false",
            "Calendar = 'gregorian'",
            "TimeZone = 'UTC'",
            "arrow_large_buffer_size = true",
            f"allowed_directories = [{_literal(str(Path.cwd()))}]",
            "enable_external_access = false",
            "lock_configuration = true",
        ):
            database.execute(f"SET {setting}")
        if Path("source.parquet").exists():
            source = "read_parquet('source.parquet', hive_partitioning = false)"
            tables = [_listed(source, "main", "source", database.sql(f"FROM {source}").columns)]
        else:
            database.execute("ATTACH 'source.duckdb' AS source (TYPE duckdb, READ_ONLY)")
            query = "SELECT schema_name, table_name, sql FROM duckdb_tables() WHERE database_name = 'source'"
            query += f" AND NOT contains(sql, {_literal(mark)})"
            found = database.execute(f"{query} ORDER BY 1, 2 LIMIT {most_tables + 1}").fetchall()
            tables = [_described(database, *table) for table in found]
        for number, table in enumerate(tables if len(tables) <= most_tables else []):
            if len(table["columns"]) > most_columns:
                break
            most_bytes -= _write(database, table, f"{number}.arrow", most_bytes)
            if most_bytes < 0:
                break
        query = "SELECT view_name FROM duckdb_views() WHERE database_name = 'source' AND NOT internal ORDER BY 1"
        return {"tables": tables, "views": [name for (name,) in database.execute(query).fetchall()]}


def _described(database: duckdb.DuckDBPyConnection, schema: str, name: str, sql: str) -> dict[str, Any]:
    own = f"WHERE database_name = 'source' AND schema_name = {_literal(schema)} AND table_name = {_literal(name)}"
    query = f"SELECT column_name FROM duckdb_columns() {own} ORDER BY column_index"
    columns = [column for (column,) in database.execute(query).fetchall()]
    generated = [columns[position] for position in sorted(_formulas(sql))]
    fields = "constraint_type, constraint_column_names, referenced_table, referenced_column_names"
    keys = database.execute(f"SELECT {fields} FROM duckdb_constraints() {own}").fetchall()
    stored = [column for column in columns if column not in generated]
    return _listed(f"source.{_quoted(schema)}.{_quoted(name)}", schema, name, stored) | {
        "generated": generated,
        "primary_key": next((key[1] for key in keys if key[0] == "PRIMARY KEY"), None),
        "foreign_keys": [key[1:] for key in keys if key[0] == "FOREIGN KEY"],
    }


def _listed(source: str, schema: str, name: str, columns: list[str]) -> dict[str, Any]:
    unknown: dict[str, Any] = {"generated": [], "primary_key": None, "foreign_keys": [], "bytes": 0}
    return {"source": source, "schema": schema, "name": name, "columns": columns} | unknown


def _formulas(sql: str) -> set[int]:
    """The positions of a table's generated columns. The catalog shows a formula as a default, so only the SQL tells."""
    text, starts = sql.encode(), [start for start, _ in duckdb.tokenize(sql)]
    tokens = [text[start:end].strip() for start, end in pairwise([*starts, len(text)])]
    found, position, depth = set(), 0, 0
    for token, following in pairwise(tokens):
        depth += (token in (b"(", b"[", b"{")) - (token in (b")", b"]", b"}"))
        position += depth == 1 and token == b","
        if depth == 1 and (token, following) == (b"GENERATED", b"ALWAYS"):
            found.add(position)
    return found


def _write(database: duckdb.DuckDBPyConnection, table: dict[str, Any], path: str, most_bytes: int) -> int:
    """Write a table unless it is too large, and give the least size of its text. Compression may hide a great one."""
    source, names = table["source"], [_quoted(name) for name in table["columns"]]
    rows = database.sql(f"SELECT {', '.join(names)} FROM {source}")
    sizes = [
        f"coalesce({f'octet_length({name})' if held.id == 'blob' else f'strlen({name}::VARCHAR)'}, 0)"
        for name, held in zip(names, rows.types, strict=True)
        if held.id in _UNBOUNDED
    ]
    size = f"list_sum([{', '.join([str(len(names)), *sizes])}])"
    query = f"SELECT coalesce(sum(size), 0), coalesce(max(size), 1) FROM (SELECT {size} AS size FROM {source})"
    ((table["bytes"], longest),) = database.execute(query).fetchall()
    if table["bytes"] <= most_bytes:
        table["codes"] = [name for name, held in zip(table["columns"], rows.types, strict=True) if held.id == "bit"]
        cast = [
            duckdb.SQLExpression(quoted).cast(_exported(held)).alias(name)
            for name, quoted, held in zip(table["columns"], names, rows.types, strict=True)
        ]
        batches = rows.select(*cast).to_arrow_reader(max(1, min(_BATCH_BYTES // longest, _BATCH_CELLS // len(names))))
        with pa.ipc.new_stream(path, batches.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
            for batch in batches:
                file.write_batch(batch)
    return int(table["bytes"])


def _exported(held: Any) -> Any:
    """The type in which Arrow holds all of a type's values."""
    match held.id:
        case "struct":
            return duckdb.struct_type({name: _exported(member) for name, member in held.children})
        case "list" | "array":
            return duckdb.list_type(_exported(held.children[0][1]))
        case "map":
            return duckdb.map_type(*(_exported(member) for _, member in held.children))
    return duckdb.sqltype("VARCHAR") if held.id in _AS_TEXT else held


def _literal(text: str) -> str:
    """Text as an SQL constant. A parameter would import pandas, which takes longer than a small file."""
    return "'" + text.replace("'", "''") + "'"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


if __name__ == "__main__":
    try:
        most_tables, most_columns, most_bytes = map(int, sys.argv[1:4])
        json.dump(export(most_tables, most_columns, most_bytes, sys.argv[4]), sys.stdout)
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
        json.dump({"error": str(error), "errno": getattr(error, "errno", None)}, sys.stdout)
