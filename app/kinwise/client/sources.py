"""Making a dataset from files, folders and a database."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kinwise.client.bundles import SIDECAR_ENDINGS, all_bundled, bundled, files_below, is_database, parts_in
from kinwise.client.connection import Connection, Report
from kinwise.client.passwords import SECRET_NAME
from kinwise.errors import InvalidInput
from kinwise.folders import is_bookkeeping, is_partition

_DATA_FILE = re.compile(r"\.((csv|tsv|jsonl?|ndjson)(\.gz)?|parquet|xlsx|zip|sqlite3?|db|duckdb|ddb)$", re.IGNORECASE)
_SCHEMA_FILES = ("schema.json", "schema.sql")


@dataclass
class Sources:
    """What to upload. A folder of part files counts as a file.

    `renamed` are files with their tables' names, and `declared` is a schema that `schema` is laid over.
    `own_schema` is the `schema` if that lay among the files, and so is the source's word and not the user's.
    """

    files: list[Path] = field(default_factory=list)
    schema: Path | None = None
    own_schema: Path | None = None
    database: str | None = None
    tables: Sequence[str] = ()
    db_schema: str | None = None
    warnings: list[dict[str, str]] = field(default_factory=list)
    renamed: list[tuple[str, Path]] = field(default_factory=list)
    declared: dict[str, Any] = field(default_factory=dict)

    def choosing(self, tables: Sequence[str], db_schema: str | None) -> "Sources":
        """For a sync, which can choose among the tables of files too."""
        if db_schema and not self.database:
            raise InvalidInput("A database schema can be chosen only with a database URL.", code="bad_source")
        return replace(self, tables=tables, db_schema=db_schema)


def find_sources(
    given: Sequence[str], *, schema: Path | None = None, tables: Sequence[str] = (), db_schema: str | None = None
) -> Sources:
    """Sort what was given into files, a schema and a database URL. `schema` outranks one among the files."""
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
            named = f"Source {number}" if re.search(rf":.*@|{SECRET_NAME}=", source) else repr(source)
            raise InvalidInput(f"{named} is not a file, a folder or a database URL.", code="bad_source")
        found += _in_folder(path, sources.warnings) if path.is_dir() else [path]
    schemas = [path for path in found if path.name.lower() in _SCHEMA_FILES]
    if len(schemas) > 1 and not schema:
        raise InvalidInput(f"{schemas[0]} and {schemas[1]} are both schemas. Choose one.", code="bad_source")
    sources.schema = schema or next(iter(schemas), None)
    sources.own_schema = None if schema else sources.schema
    skipped = {path.resolve() for path in [*schemas, sources.schema] if path}
    sources.files = [
        path for path in dict.fromkeys(found) if path.resolve() not in skipped and not _is_sidecar(path, found)
    ]
    return sources


@dataclass(frozen=True)
class Gathered:
    """Sources as files to upload, with the `schemas` by their form fields, and the `tables` that were chosen."""

    files: list[tuple[str, Path]]
    schemas: dict[str, bytes]
    tables: Sequence[str]
    warnings: list[dict[str, str]]

    def parts(self, stack: ExitStack, files: Sequence[tuple[str, Path]]) -> list[tuple[str, Any]]:
        """The parts of a form that has these files, which stay open as long as the `stack`."""
        parts: list[tuple[str, Any]] = [(field, (field, text)) for field, text in self.schemas.items()]
        return parts + [("files", (filename, stack.enter_context(path.open("rb")))) for filename, path in files]


def gather(sources: Sources, folder: Path, report: Report, beside: Collection[str] = ()) -> Gathered:
    """Bundle the files and copy the database into `folder`. The dataset has the tables `beside` them already."""
    files = all_bundled(sources.files, folder)
    files += [bundled(path, folder, table) for table, path in sources.renamed]
    declared, tables, warnings = sources.declared, sources.tables, list(sources.warnings)
    if sources.database:
        from kinwise.client.database.snapshot import copy_database

        copy = copy_database(sources.database, folder, sources.tables, sources.db_schema, report, beside)
        files += copy.files
        warnings += copy.warnings
        declared = _deep_merge(copy.schema, declared)
        tables = tables and list(copy.schema["tables"])
    schemas = {}
    for field_name, path in (("schema", sources.schema), ("source_schema", sources.own_schema)):
        text = path.read_bytes() if path else b""
        if text := _with_corrections(declared, text) if declared else text:
            schemas[field_name] = text
    if schemas.get("schema") == schemas.get("source_schema"):
        schemas.pop("schema", None)
    return Gathered(files, schemas, tables, warnings)


def check_dataset_name(name: str) -> None:
    """A URL in the place of the name must not reach the service, nor be printed."""
    if "://" in str(name):
        raise InvalidInput("The dataset's name comes first, and then the database URL.", code="invalid_name")


def load_dataset(
    connection: Connection, name: str, sources: Sources, *, dry_run: bool, report: Report
) -> dict[str, Any]:
    """Upload the sources, and return the dataset's description with this side's warnings added."""
    check_dataset_name(name)
    # A wrong address or key is found before the copying and the upload, which may be long.
    connection.call("GET", "datasets", params={"limit": 1})
    with local_files(), ExitStack() as stack:
        gathered = gather(sources, Path(stack.enter_context(TemporaryDirectory(prefix="kinwise-load-"))), report)
        parts = [("name", (None, name)), *gathered.parts(stack, gathered.files)]
        dataset: dict[str, Any] = connection.call(
            "POST", "datasets", params={"dry_run": dry_run}, files=parts, report=report
        )
    return dataset | {"warnings": gathered.warnings + dataset["warnings"]}


def _in_folder(folder: Path, warnings: list[dict[str, str]]) -> list[Path]:
    """A folder's data files and folders of part files, and itself if it is such a one. Other files get a warning."""
    own = _unread(folder)
    taken = [] if own is None else [folder]
    others: list[Path] = []
    for path in sorted(folder.iterdir()):
        if not _is_shown(path) or (own is not None and path.is_file() and path.name not in own):
            continue
        if path.is_file():
            is_data = _DATA_FILE.search(path.name) or path.name.lower() in _SCHEMA_FILES or _is_database(path)
            (taken if is_data else others).append(path)
        elif own is not None and is_partition(path.name):
            others += [folder / name for name in own if name.startswith(f"{path.name}/")]
        elif path.is_dir() and os.access(path, os.R_OK | os.X_OK) and (unread := _unread(path)) is not None:
            taken.append(path)
            others += [path / name for name in unread]
        else:
            others.append(path)
    if not taken:
        raise InvalidInput(f"The folder {str(folder)!r} holds no data file. Name the files.", code="bad_source")
    if names := [path.relative_to(folder).as_posix() for path in others if not _is_sidecar(path, taken)]:
        detail = f"Left out of {folder}: {', '.join(names)}. To load one, name it as a source."
        warnings.append({"code": "files_left_out", "detail": detail})
    return taken


def _unread(folder: Path) -> list[str] | None:
    """What a folder of part files holds besides them. None if it is no such folder."""
    folder = folder.resolve()
    if not (parts := set(parts_in(folder).values())):
        return None
    held = {*files_below(folder), *(path for path in folder.iterdir() if not is_partition(path.name))}
    return sorted(path.relative_to(folder).as_posix() for path in held - parts if _is_shown(path))


def _is_shown(path: Path) -> bool:
    """Whether it is neither hidden, nor an office program's lock file, nor what a table's writer keeps for itself."""
    return not (path.name.startswith((".", "~$")) or is_bookkeeping(path.name + "/" * path.is_dir()))


def _is_database(path: Path) -> bool:
    """Phone apps give their databases any name."""
    return os.access(path, os.R_OK) and is_database(path)


def _is_sidecar(path: Path, files: list[Path]) -> bool:
    """Whether it is a log or the like of a database among the files, and so is read with that."""
    return any(path.name.endswith(end) and Path(str(path).removesuffix(end)) in files for end in SIDECAR_ENDINGS)


def _with_corrections(reflected: dict[str, Any], given: bytes) -> bytes:
    """A JSON schema is laid over the tables' own. Anything else goes as it is, for the service to read."""
    try:
        return json.dumps(_deep_merge(reflected, json.loads(given or b"{}"))).encode()
    except ValueError:
        return given


def _deep_merge(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {name: _deep_merge(below.get(name), value) for name, value in above.items()}
    return above


@contextmanager
def local_files() -> Iterator[None]:
    """Raise a failure to read or write a local file as a refusal."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"Cannot use {error.filename or 'a file'}: {error.strerror}.", code="bad_file") from error
