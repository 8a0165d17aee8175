"""Opening gzip files and zip archives, down to the files that hold tables. No name that they give becomes a path."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from kinwise.errors import InvalidInput
from kinwise.folders import Part, find_parts, is_bookkeeping
from kinwise.ingest.read.logs import with_logs
from kinwise.ingest.read.signatures import foreign_format, format_of
from kinwise.ingest.read.staging import Workspace, unreadable
from kinwise.ingest.read.uploads import InputFile, Upload, base_name
from kinwise.storage.sql import fresh_name

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, NotImplementedError)

_GZIP_FAULTS: tuple[Any, ...] = (igzip.BadGzipFile, EOFError, isal_zlib.error)
_LITTER = re.compile(r"(^|[/\\])(__MACOSX[/\\]|\.[^./\\]|~\$|(Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_PROSE = re.compile(r"(read_?me|licen[cs]e|copying|notice|changelog|changes)(\.(txt|md|rst))?", re.IGNORECASE)
_SCHEMAS = ("schema.json", "schema.sql")
_DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_PERHAPS_DELIMITED = (".txt", ".dat", ".data", "")
# Stops an archive that holds itself, whatever nesting the settings allow.
_MAX_ARCHIVE_DEPTH = 8
# What a part file costs of the quota besides its bytes, which bounds their number.
_PART_BYTES = 64 << 10


def unpack(workspace: Workspace, uploads: Sequence[Upload]) -> tuple[list[InputFile], list[InputFile], list[str]]:
    """The files that may hold tables, the schema files, and the names of the files that are neither."""
    sent: list[list[InputFile]] = []
    schemas: list[InputFile] = []
    count, places = 0, _loose_parts([upload.filename for upload in uploads])
    for upload in uploads:
        if is_bookkeeping(upload.filename) or (places and _LITTER.search(upload.filename)):
            continue
        parts: list[InputFile] = []
        for part in _leaves(workspace, InputFile(upload.filename, upload.file, place=places.get(upload.filename)), 0):
            (schemas if base_name(part.filename).lower() in _SCHEMAS else parts).append(part)
            count += not part.place
            # Stop unpacking early, with room for the files that will turn out not to be tables.
            workspace.limits.check_tables(count // 2)
        sent.append(parts)
    # Which of an archive's files are tables is judged among its own. The other files were each chosen.
    loose = [part for parts in sent for part in parts if not part.is_packed]
    kept, skipped = with_logs(workspace, loose), []
    for parts in sent:
        packed = with_logs(workspace, [part for part in parts if part.is_packed])
        has_evident = any(map(_is_evident_table, packed))
        for part in packed:
            if _is_evident_table(part) or _is_likely_table(part, has_evident):
                kept.append(part)
            else:
                skipped.append(part.filename)
    return kept, schemas, skipped


def _loose_parts(filenames: list[str]) -> dict[str, Part]:
    """The parts among files that were sent one by one. With no folder to name it, their table is `data`."""
    places = find_parts(filenames)
    if len(filenames) == 1:
        return {name: place for name, place in places.items() if place.folder}
    return {name: replace(place, folder=place.folder or "data") for name, place in places.items()}


def _leaves(workspace: Workspace, part: InputFile, depth: int) -> Iterator[InputFile]:
    form = format_of(part)
    if form not in ("gzip", "zip"):
        yield part
        return
    if depth >= (most := min(workspace.limits.nesting, _MAX_ARCHIVE_DEPTH)):
        raise InvalidInput(
            f"The file {part.filename!r} is packed more than {most} levels deep. Unpack it, and send the files.",
            code="too_deep",
            limit=most,
        )
    for inner in _gunzipped(workspace, part) if form == "gzip" else _unzipped(workspace, part):
        yield from _leaves(workspace, inner, depth + 1)


def _gunzipped(workspace: Workspace, part: InputFile) -> Iterator[InputFile]:
    try:
        with part.open() as file, igzip.GzipFile(fileobj=file, mode="rb") as data:
            path = _copy(workspace, data)
    except _GZIP_FAULTS as error:
        raise InvalidInput(
            f"The gzip file of table {part.table!r} is damaged or cut short ({error}). Send it again.",
            code="invalid_gzip",
            table=part.table,
        ) from error
    yield replace(part, filename=re.sub(r"(?i)\.gz(ip)?$", "", part.filename), content=path)


def _unzipped(workspace: Workspace, part: InputFile) -> Iterator[InputFile]:
    try:
        with part.open() as file, zipfile.ZipFile(file) as archive:
            paths = {entry: entry.filename.replace("\\", "/") for entry in archive.infolist() if not entry.is_dir()}
            places = find_parts(paths.values())
            entries = [entry for entry, name in paths.items() if not (_LITTER.search(name) or is_bookkeeping(name))]
            workspace.quota.spend(_PART_BYTES * len(places))
            workspace.quota.foresee(sum(entry.file_size for entry in entries))
            for entry in entries:
                if entry.flag_bits & 1:
                    raise encrypted(part.filename)
                with archive.open(entry) as data:
                    path = _copy(workspace, data)
                if (place := places.get(paths[entry])) and not place.folder:
                    place = replace(place, folder=re.sub(r"(?i)\.zip$", "", base_name(part.filename)))
                yield InputFile(entry.filename, path, is_packed=True, place=place)
    except ZIP_FAULTS as error:
        raise unreadable(part.filename, "a zip archive", error, "invalid_zip") from error


def encrypted(filename: str) -> InvalidInput:
    return InvalidInput(
        f"The file {filename!r} is encrypted. Save it with no password, and send it again.",
        code="encrypted_file",
        file=filename,
    )


def _copy(workspace: Workspace, data: IO[bytes] | igzip.GzipFile) -> Path:
    path = workspace.scratch / fresh_name("unpacked")
    with path.open("wb") as target:
        while chunk := data.read(1 << 20):
            workspace.quota.spend(len(chunk))
            target.write(chunk)
    return path


def _is_evident_table(part: InputFile) -> bool:
    return bool(part.place) or part.suffix in _DELIMITED or format_of(part) not in ("text", "document")


def _is_likely_table(part: InputFile, has_evident: bool) -> bool:
    """Whether a file such as .txt holds a table. Beside evident ones, its first line must have several cells."""
    if part.suffix not in _PERHAPS_DELIMITED or _PROSE.fullmatch(base_name(part.filename)) or foreign_format(part.head):
        return False
    return not has_evident or bool(re.match(rb"[^\r\n]*([\t;|]|,[^ ])", part.head))
