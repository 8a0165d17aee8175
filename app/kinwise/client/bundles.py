"""Making one file to upload of what lies in several: a folder of part files, or a database and its log."""

import sqlite3
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from kinwise.errors import InvalidInput
from kinwise.folders import LOG_ENDINGS, MARKERS, find_parts, is_partition, refuse_versioned

SIDECAR_ENDINGS = (*LOG_ENDINGS, "-shm", "-journal")

_SQLITE = b"SQLite format 3\0"
# The folders in which Delta Lake, Iceberg and Hudi say which of a table's files are current.
_VERSION_FOLDERS = ("_delta_log", "metadata", ".hoodie")


def parts_in(folder: Path) -> dict[str, Path]:
    """The files of the table that a folder is, by their paths from the table's name on. Other folders have none."""
    top = _top(folder)
    _check_unversioned(top)
    files = {path.relative_to(top.parent).as_posix(): path for path in files_below(folder.resolve())}
    parts = [name for name, part in find_parts(files).items() if part.folder == top.name]
    markers = [name for name, path in files.items() if parts and path.name in MARKERS]
    return {name: files[name] for name in parts + markers}


def files_below(folder: Path) -> Iterator[Path]:
    """A folder's files, and those of its `key=value` folders."""
    for path in sorted(folder.iterdir()):
        if path.is_file():
            yield path
        elif path.is_dir() and is_partition(path.name):
            yield from files_below(path)


def is_database(path: Path) -> bool:
    head = _head(path)
    return head.startswith(_SQLITE) or head[8:12] == b"DUCK"


def all_bundled(paths: Sequence[Path], scratch: Path) -> list[tuple[str, Path]]:
    """The files that stand for the paths. Parts that are given one by one keep the folders that name their table."""
    files = {path: path.parent.resolve() / path.name for path in paths if path.is_file()}
    names = {path: file.relative_to(_top(file.parent).parent).as_posix() for path, file in files.items()}
    found = find_parts(names.values())
    parts = {path: name for path, name in names.items() if name in found and len(found) > 1}
    for top in {_top(path.parent) for path in parts}:
        _check_unversioned(top)
    return [(parts[path], path) if path in parts else bundled(path, scratch) for path in paths]


def bundled(path: Path, scratch: Path, name: str | None = None) -> tuple[str, Path]:
    """The name and the content of the file that stands for a path. A `name` is for the table, if it holds just one."""
    target = scratch / uuid4().hex
    if path.is_dir():
        if not (parts := parts_in(path)):
            detail = f"The folder {str(path)!r} does not hold the part files of one table. Name a file."
            raise InvalidInput(detail, code="bad_source")
        name = name or next(iter(parts)).partition("/")[0]
        return f"{name}.zip", _zipped({f"{name}/{at.partition('/')[2]}": part for at, part in parts.items()}, target)
    filename = name + "".join(path.suffixes[-2 if path.suffix == ".gz" else -1 :]) if name else path.name
    sidecars = {ending: Path(f"{path.resolve()}{ending}") for ending in SIDECAR_ENDINGS}
    sidecars = {ending: file for ending, file in sidecars.items() if file.is_file() and file.stat().st_size}
    # A SQLite file's header tells that it keeps a log. An empty one shows the service that no row is missing.
    keeps_log = (head := _head(path)).startswith(_SQLITE) and head[18:20] == b"\2\2"
    if not keeps_log and not (sidecars and is_database(path)):
        return filename, path
    # These show that a program may have it open, and then only SQLite can copy it as it is at one moment.
    if sidecars.keys() & {"-shm", "-journal"}:
        return filename, _backed_up(path, target)
    if not sidecars:
        sidecars["-wal"] = target.with_suffix(".empty")
        sidecars["-wal"].touch()
    files = {filename: path} | {filename + ending: file for ending, file in sidecars.items()}
    return f"{filename}.zip", _zipped(files, target)


def _top(folder: Path) -> Path:
    """The folder, or for a partition that of its table."""
    folder = folder.resolve()
    return next(each for each in (folder, *folder.parents) if not is_partition(each.name))


def _check_unversioned(top: Path) -> None:
    # Iceberg keeps the rows in a folder of their own.
    for table in (top, top.parent) if top.name == "data" else (top,):
        refuse_versioned([path.as_posix() for name in _VERSION_FOLDERS for path in table.glob(f"{name}/*")])


def _head(path: Path) -> bytes:
    # What is read from a pipe would be missing from the upload.
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(20)


def _zipped(files: dict[str, Path], target: Path) -> Path:
    with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)
    return target


def _backed_up(path: Path, target: Path) -> Path:
    try:
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            # A backup would wait for a lock without end, whereas a read gives up.
            source.execute("BEGIN")
            source.execute("PRAGMA schema_version")
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        detail = f"Cannot copy the SQLite database {str(path)!r}: {error}. Try again when no program is writing to it."
        raise InvalidInput(detail, code="bad_file") from error
    return target
