"""Files as clients send them, and the tables that they are for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from kinwise.errors import InvalidInput

_EXTENSIONS = re.compile(r"(\.(csv|tsv|txt|dat))?(\.gz(ip)?)?$", re.IGNORECASE)
_TSV = re.compile(r"\.tsv(\.gz(ip)?)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    """`filename` only names the table; it is never used as a path. `file` must be seekable."""

    filename: str
    file: IO[bytes]


def files_by_table(uploads: Sequence[Upload]) -> dict[str, IO[bytes]]:
    files: dict[str, IO[bytes]] = {}
    for upload in uploads:
        table = table_name(upload.filename)
        check_table_name(table)
        if table in files:
            raise InvalidInput(
                f"Two files are for table {table!r}; the second is {upload.filename!r}. Rename one.",
                code="duplicate_table",
                table=table,
            )
        files[table] = upload.file
    return files


def table_name(filename: str) -> str:
    """The file's name, less its folders and the extensions of its format.

    >>> table_name("exports/sales.2024.CSV.gz")
    'sales.2024'
    """
    return _EXTENSIONS.sub("", re.split(r"[/\\]", filename)[-1])


def tab_separated(uploads: Sequence[Upload]) -> list[str]:
    """The tables whose files are named as tab-separated."""
    return [table_name(upload.filename) for upload in uploads if _TSV.search(upload.filename)]


def check_table_name(table: str) -> None:
    if not table.strip() or len(table) > 255 or not table.isprintable():
        raise InvalidInput(
            f"{table!r} cannot name a table. Use 1 to 255 printable characters.", code="invalid_name", table=table
        )
