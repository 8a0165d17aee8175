"""Opening gzip files and zip archives, down to the files that hold tables. No name that they give becomes a path."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from kinwise.errors import InvalidInput
from kinwise.ingest.read.signatures import foreign_format, format_of
from kinwise.ingest.read.staging import Bench, unreadable
from kinwise.ingest.read.uploads import Part, Upload, base_name
from kinwise.storage.sql import fresh_name

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, NotImplementedError)

_GZIP_FAULTS: tuple[Any, ...] = (igzip.BadGzipFile, EOFError, isal_zlib.error)
_LITTER = re.compile(r"(^|[/\\])(__MACOSX[/\\]|\.[^./\\]|~\$|(Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_PROSE = re.compile(r"(read_?me|licen[cs]e|copying|notice|changelog|changes)(\.(txt|md|rst))?", re.IGNORECASE)
_SCHEMAS = ("schema.json", "schema.sql")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_PERHAPS_DELIMITED = (".txt", ".dat", ".data", "")
_MAX_ARCHIVE_DEPTH = 8


@dataclass
class Unpacked:
    parts: list[Part] = field(default_factory=list)
    schemas: list[Part] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def unpack(bench: Bench, uploads: list[Upload]) -> Unpacked:
    found = Unpacked()
    for upload in uploads:
        parts: list[Part] = []
        for part in _leaves(bench, Part(upload.filename, upload.file), 0):
            (found.schemas if base_name(part.filename).lower() in _SCHEMAS else parts).append(part)
            # Stop unpacking early, with room for the files that will turn out not to be tables.
            bench.budget.limits.check_tables((len(found.parts) + len(parts)) // 2)
        has_evident = any(map(_is_evident_table, parts))
        for part in parts:
            if not part.is_packed or _is_evident_table(part) or _is_likely_table(part, has_evident):
                found.parts.append(part)
            else:
                found.skipped.append(part.filename)
    return found


def _leaves(bench: Bench, part: Part, depth: int) -> Iterator[Part]:
    form = format_of(part)
    if form not in ("gzip", "zip"):
        yield part
        return
    if depth >= (most := min(bench.budget.limits.nesting, _MAX_ARCHIVE_DEPTH)):
        raise InvalidInput(
            f"The file {part.filename!r} is packed more than {most} levels deep. Unpack it, and send the files.",
            code="too_deep",
            limit=most,
        )
    for inner in _gunzipped(bench, part) if form == "gzip" else _unzipped(bench, part):
        yield from _leaves(bench, inner, depth + 1)


def _gunzipped(bench: Bench, part: Part) -> Iterator[Part]:
    try:
        with part.open() as file, igzip.GzipFile(fileobj=file, mode="rb") as data:
            path = _copy(bench, data)
    except _GZIP_FAULTS as error:
        raise InvalidInput(
            f"The gzip file of table {part.table!r} is damaged or cut short ({error}). Send it again.",
            code="invalid_gzip",
            table=part.table,
        ) from error
    yield Part(re.sub(r"(?i)\.gz(ip)?$", "", part.filename), path, part.is_packed)


def _unzipped(bench: Bench, part: Part) -> Iterator[Part]:
    try:
        with part.open() as file, zipfile.ZipFile(file) as archive:
            entries = [e for e in archive.infolist() if not e.is_dir() and not _LITTER.search(e.filename)]
            bench.budget.foresee(sum(entry.file_size for entry in entries))
            for entry in entries:
                if entry.flag_bits & 1:
                    raise encrypted(part.filename)
                with archive.open(entry) as data:
                    path = _copy(bench, data)
                yield Part(entry.filename, path, is_packed=True)
    except ZIP_FAULTS as error:
        raise unreadable(part.filename, "a zip archive", error, "invalid_zip") from error


def encrypted(filename: str) -> InvalidInput:
    return InvalidInput(
        f"The file {filename!r} is encrypted. Save it with no password, and send it again.",
        code="encrypted_file",
        file=filename,
    )


def _copy(bench: Bench, data: IO[bytes] | igzip.GzipFile) -> Path:
    path = bench.scratch / fresh_name("unpacked")
    with path.open("wb") as target:
        while chunk := data.read(1 << 20):
            bench.budget.spend(len(chunk))
            target.write(chunk)
    return path


def _is_evident_table(part: Part) -> bool:
    return part.suffix in _DELIMITED or format_of(part) not in ("text", "document")


def _is_likely_table(part: Part, has_evident: bool) -> bool:
    """Beside evident tables, a .txt file is one only if it starts with a line of several cells."""
    if part.suffix not in _PERHAPS_DELIMITED or _PROSE.fullmatch(base_name(part.filename)) or foreign_format(part.head):
        return False
    return not has_evident or bool(re.match(rb"[^\r\n]*([\t;|]|,[^ ])", part.head))
