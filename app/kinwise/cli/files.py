"""The files that commands read and write."""

import csv
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any

from kinwise.cli.command import Misuse
from kinwise.cli.syntax import parse_json
from kinwise.errors import InvalidInput

if TYPE_CHECKING:
    import pyarrow as pa

MEDIA_TYPES = {".csv": "text/csv", ".parquet": "application/vnd.apache.parquet"}


def read_examples(source: Path) -> list[Any]:
    """Read examples from a JSON object or list, or from CSV with a header. `-` is standard input."""
    name = "Standard input" if str(source) == "-" else source
    content = sys.stdin.buffer.read() if str(source) == "-" else source.read_bytes()
    try:
        text = content.decode("utf-8-sig")
        if text.lstrip().startswith(("{", "[")):
            found = parse_json(content, name)
            examples = found if isinstance(found, list) else [found]
        else:
            header, *lines = list(filter(None, csv.reader(io.StringIO(text, newline="")))) or [[]]
            if any(len(line) != len(header) for line in lines):
                raise Misuse(f"{name} has a line with more or fewer values than its header.")
            examples = [{column: cell or None for column, cell in zip(header, line, strict=True)} for line in lines]
    except (UnicodeError, csv.Error) as error:
        raise Misuse(f"{name} is neither JSON nor CSV in UTF-8: {error}.") from error
    if not examples:
        raise Misuse(f"{name} holds no example.")
    return examples


def table_of(rows: list[dict[str, Any]]) -> "pa.Table":
    import pyarrow as pa

    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name) for row in rows]
        if any(isinstance(value, str) for value in values):
            values = [None if value is None else str(value) for value in values]
        columns[name] = values
    return pa.table(columns)


def write_rows(rows: list[dict[str, Any]], target: Path) -> None:
    """Write rows as CSV or Parquet, by the ending of `target`."""
    from kinwise import exports

    table = table_of(rows)
    form: exports.Format = "csv" if target.suffix.lower() == ".csv" else "parquet"
    with atomic_file(target) as file:
        exports.write_rows(table.to_reader(), table.column_names, file, form)


@contextmanager
def atomic_file(target: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces `target` only once it is whole. Only its owner may read it."""
    with file_errors(f"{target} cannot be written"), TemporaryDirectory(prefix=".", dir=target.parent) as directory:
        draft = Path(directory) / "draft"
        draft.touch(0o600)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def file_errors(what: str) -> Iterator[None]:
    """Raise an OSError as a refusal that starts with `what`."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{what}: {error.strerror or error}.", code="unusable_file") from error


def written(file: Path) -> str:
    return f"Wrote {file} ({file.stat().st_size:,} bytes)."
