"""Files as clients send them, and the tables that they are for."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from kinwise.errors import InvalidInput
from kinwise.folders import Part
from kinwise.ingest.cells import table_error
from kinwise.storage.sql import fresh_name

# Holds every format's signature, and the start of a text's first line.
_HEAD_BYTES = 4096
_EXTENSIONS = re.compile(
    r"(\.(csv|tsv|txt|dat|((snappy|zstd|gz|gzip|lz4)\.)?parquet|pq|jsonl?|ndjson|xls[xmb]?|ods))?(\.gz(ip)?)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Upload:
    """A file as it was sent. `filename` only names the table, and is never a path. `file` must be seekable."""

    filename: str
    file: IO[bytes]

    def size(self) -> int:
        return self.file.seek(0, 2)


@dataclass(frozen=True)
class InputFile:
    """An upload, or a file that was unpacked from one. It `is_packed` if it came in a zip archive.

    One that is not `is_alone` came with other files, and so may be no table. One with a `place` is a part of a
    folder's table, and a DuckDB file may have a `log`.
    """

    filename: str
    content: IO[bytes] | Path
    is_packed: bool = False
    is_alone: bool = True
    place: Part | None = None
    log: "InputFile | None" = None

    @property
    def table(self) -> str:
        return table_name(self.filename)

    @property
    def suffix(self) -> str:
        return PurePosixPath(base_name(self.filename).lower().removesuffix(".gz")).suffix

    @cached_property
    def head(self) -> bytes:
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if isinstance(self.content, Path):
            with self.content.open("rb") as file:
                yield file
        else:
            self.content.seek(0)
            yield self.content

    def on_disk(self, scratch: Path) -> Path:
        if isinstance(self.content, Path):
            return self.content
        path = scratch / fresh_name("upload")
        with self.open() as file, path.open("wb") as target:
            shutil.copyfileobj(file, target)
        return path


def base_name(filename: str) -> str:
    return re.split(r"[/\\]", filename)[-1]


def table_name(filename: str) -> str:
    """The file's name, less its folders and the extensions of its format.

    >>> table_name("exports/sales.2024.CSV.gz")
    'sales.2024'
    """
    return _EXTENSIONS.sub("", base_name(filename))


def check_column_name(table: str, name: str) -> None:
    if not name.strip() or "\0" in name or name.encode(errors="replace").decode() != name:
        raise table_error(table, f"{name!r} cannot name a column. Rename it.", "unnamed_column")


def check_table_name(table: str) -> None:
    if not table.strip() or len(table) > 255 or not table.isprintable():
        raise InvalidInput(
            f"{table!r} cannot name a table. Use 1 to 255 printable characters.", code="invalid_name", table=table
        )
