"""Making a dataset from files, folders and a database."""

import json
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kinwise.client.connection import Connection, Report
from kinwise.errors import InvalidInput

_DATA_FILE = re.compile(r"\.((csv|tsv|jsonl?|ndjson)(\.gz)?|parquet|xlsx|zip|sqlite3?|db)$", re.IGNORECASE)
_SCHEMA_FILES = ("schema.json", "schema.sql")


@dataclass
class Sources:
    """`renamed` are files that go under another name. `declared` is a JSON schema, which `schema` is laid over."""

    files: list[Path] = field(default_factory=list)
    schema: Path | None = None
    database: str | None = None
    tables: Sequence[str] = ()
    db_schema: str | None = None
    warnings: list[dict[str, str]] = field(default_factory=list)
    renamed: list[tuple[str, Path]] = field(default_factory=list)
    declared: dict[str, Any] = field(default_factory=dict)


def find_sources(
    given: Sequence[str], *, schema: Path | None = None, tables: Sequence[str] = (), db_schema: str | None = None
) -> Sources:
    """Each is a file, a folder or a database URL. `schema` outranks one that is among the files."""
    urls = [source for source in given if "://" in source]
    if len(urls) > 1:
        raise InvalidInput("Give at most one database URL.", code="bad_source")
    if (tables or db_schema) and not urls:
        raise InvalidInput("Tables and a database schema can be chosen only with a database URL.", code="bad_source")
    sources = Sources(database=urls[0] if urls else None, tables=tables, db_schema=db_schema)
    found = []
    for number, source in enumerate(given, 1):
        path = Path(source)
        if source in urls:
            continue
        if not path.exists():
            # It may be a mistyped URL, with a password in it.
            named = f"Source {number}" if re.search(r":.*@|password=", source) else repr(source)
            raise InvalidInput(f"{named} is not a file, a folder or a database URL.", code="bad_source")
        found += _in_folder(path, sources.warnings) if path.is_dir() else [path]
    schemas = [path for path in found if path.name.lower() in _SCHEMA_FILES]
    if len(schemas) > 1 and not schema:
        raise InvalidInput(f"{schemas[0]} and {schemas[1]} are both schemas. Choose one.", code="bad_source")
    sources.schema = schema or next(iter(schemas), None)
    skipped = {path.resolve() for path in [*schemas, sources.schema] if path}
    sources.files = [path for path in dict.fromkeys(found) if path.resolve() not in skipped]
    return sources


def load(connection: Connection, name: str, sources: Sources, *, dry_run: bool, report: Report) -> dict[str, Any]:
    """The dataset's description, with the warnings of this side added."""
    # A wrong address or key is found before the copying and the upload, which may be long.
    connection.call("GET", "datasets", params={"limit": 1})
    try:
        with ExitStack() as stack:
            files = [(path.name, path) for path in sources.files] + sources.renamed
            schema = sources.schema.read_bytes() if sources.schema else None
            if sources.declared:
                schema = _with_corrections(sources.declared, schema)
            warnings = list(sources.warnings)
            if sources.database:
                from kinwise.client.database import copy_database

                folder = Path(stack.enter_context(TemporaryDirectory(prefix="kinwise-load-")))
                copy = copy_database(sources.database, folder, sources.tables, sources.db_schema, report)
                files += copy.files
                warnings += copy.warnings
                schema = _with_corrections(copy.schema, schema)
            parts: list[tuple[str, Any]] = [("name", (None, name))]
            parts += [("schema", (sources.schema.name if sources.schema else "schema.json", schema))] if schema else []
            parts += [("files", (filename, stack.enter_context(path.open("rb")))) for filename, path in files]
            dataset: dict[str, Any] = connection.call(
                "POST", "datasets", params={"dry_run": dry_run}, files=parts, report=report
            )
    except OSError as error:
        raise InvalidInput(f"Cannot use {error.filename or 'a file'}: {error.strerror}.", code="bad_file") from error
    return dataset | {"warnings": warnings + dataset["warnings"]}


def _in_folder(folder: Path, warnings: list[dict[str, str]]) -> list[Path]:
    """Hidden files, and the lock files of office programs, are passed over in silence."""
    shown = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    taken = [p for p in shown if p.is_file() and (_DATA_FILE.search(p.name) or p.name.lower() in _SCHEMA_FILES)]
    if not taken:
        raise InvalidInput(f"The folder {str(folder)!r} holds no data file. Name the files.", code="bad_source")
    if others := [path.name for path in shown if path not in taken]:
        detail = f"Left out of {folder}: {', '.join(others)}. To load one, name it as a source."
        warnings.append({"code": "files_left_out", "detail": detail})
    return taken


def _with_corrections(reflected: dict[str, Any], given: bytes | None) -> bytes:
    """A JSON schema is laid over the tables' own. Anything else goes as it is, for the service to read."""
    try:
        return json.dumps(_merged(reflected, json.loads(given or b"{}"))).encode()
    except ValueError:
        return given or b""


def _merged(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: _merged(below.get(name), value) for name, value in above.items()}
    return above
