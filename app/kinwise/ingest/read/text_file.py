"""An upload's bytes as a UTF-8 file in scratch space, whatever their encoding."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from kinwise.errors import InvalidInput, TooLarge
from kinwise.ingest.cells import at_line, table_error
from kinwise.ingest.limits import Limits, UnpackQuota

_CHUNK_BYTES = 1 << 20
_UTF_8 = "utf-8"
_EXPORTED_HEADER = re.compile(r'"[^"]*+"(?:,?"[^"]*+")*+[\r\n]*')


@dataclass
class TextFile:
    """A UTF-8 copy of an upload that was in `encoding`. `line_end` is None where there are several kinds.

    It `has_guards` if it is quoted as Kinwise's exports are, and may have apostrophes that keep formulas from running.
    """

    table: str
    path: Path
    encoding: str = _UTF_8
    line_end: str | None = None
    has_quotes: bool = False
    has_formulas: bool = False
    has_backslash_quotes: bool = False
    has_guards: bool = False

    def open(self) -> IO[str]:
        return self.path.open(encoding=_UTF_8, newline="")

    def tail(self, nbytes: int) -> str:
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - nbytes))
            return file.read().decode(errors="replace")


def row_limit(limits: Limits) -> int:
    """The most bytes in a row: room for the longest cell in any script."""
    return 4 * limits.cell_length + (2 << 20)


def row_too_long(table: str, limits: Limits, line: int) -> TooLarge:
    return TooLarge(
        f"Table {table!r}, line {line}: the row is longer than {row_limit(limits):,} bytes. Check that the file has "
        "line ends and that its quotes are paired, or raise KINWISE_MAX_CELL_LENGTH.",
        code="cell_too_long",
        table=table,
        line=line,
        limit=limits.cell_length,
    )


def write_text(table: str, file: IO[bytes], encoding: str | None, path: Path, quota: UnpackQuota) -> TextFile:
    """Copies the upload, less any byte-order mark and final Ctrl-Z, and notes what decides how it can be read."""
    text = TextFile(table, path)
    ends = {"\n": 0, "\r": 0, "\r\n": 0}
    last, open_line = b"", 0
    try:
        with path.open("wb") as target:
            for chunk in _as_utf8(text, _chunks(file, quota), encoding):
                if not (chunk := chunk if last else chunk.removeprefix(codecs.BOM_UTF8)):
                    continue
                first_end = min((at for end in b"\n\r" if (at := chunk.find(end)) >= 0), default=len(chunk))
                if (open_line := open_line + first_end) > row_limit(quota.limits):
                    target.flush()
                    raise row_too_long(table, quota.limits, _last_line(text))
                if first_end < len(chunk):
                    open_line = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                _note_marks(text, ends, last, chunk)
                target.write(chunk)
                last = chunk[-1:]
            target.flush()
            if marks := re.search(rb"\x1a+[\r\n]*\Z", text.tail(16).encode()):
                target.truncate(target.tell() - len(marks[0]))
    except UnicodeError as error:
        raise _undecodable(text, encoding or text.encoding, error) from error
    if text.has_guards:
        with text.open() as copy:
            text.has_guards = bool(_EXPORTED_HEADER.fullmatch(copy.readline()))
    kinds = [end for end, count in ends.items() if count] or ["\n"]
    text.line_end = kinds[0] if len(kinds) == 1 else None
    return text


def _note_marks(text: TextFile, ends: dict[str, int], last: bytes, chunk: bytes) -> None:
    """Count a chunk's line ends and note its quoting. `last` is the byte before it.

    Looking for one byte is far quicker than counting, so that comes first.
    """
    if b"\r" in chunk or last == b"\r":
        pairs = (last + chunk).count(b"\r\n")
        ends["\r\n"] += pairs
        ends["\r"] += chunk.count(b"\r") - pairs
        ends["\n"] += chunk.count(b"\n") - pairs
    else:
        ends["\n"] += b"\n" in chunk
    if b'"' in chunk:
        text.has_quotes = True
        text.has_formulas |= (last == b"=" or b"=" in chunk) and b'="' in last + chunk
        text.has_guards |= b"'" in chunk and b"\"'" in last + chunk
        text.has_backslash_quotes |= (last == b"\\" or b"\\" in chunk) and b'\\"' in last + chunk


def _chunks(file: IO[bytes], quota: UnpackQuota) -> Iterator[bytes]:
    """Read chunks that each end with a line, and on a whole UTF-16 unit, so that each can be decoded alone."""
    while chunk := file.read(_CHUNK_BYTES):
        chunk += file.readline(row_limit(quota.limits))
        chunk += file.read(len(chunk) % 2 and b"\0" in chunk)
        quota.spend(len(chunk))
        yield chunk


def _as_utf8(text: TextFile, chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """Recode chunks as UTF-8. ASCII passes as it is, so the first other chunk decides the encoding."""
    for chunk in () if encoding else chunks:
        if not chunk.isascii():
            encoding, chunks = encoding_of(chunk), chain([chunk], chunks)
            break
        yield chunk
    text.encoding = encoding or _UTF_8
    for part in codecs.iterdecode(chunks, text.encoding):
        yield part.encode()


def _last_line(text: TextFile) -> int:
    with text.path.open(encoding=_UTF_8, errors="replace") as file:
        return 1 + sum(part.count("\n") for part in iter(lambda: file.read(_CHUNK_BYTES), ""))


def _undecodable(text: TextFile, encoding: str, error: UnicodeError) -> InvalidInput:
    before = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
    fault = (
        f"this is not {encoding} text. Save the whole file as UTF-8, or declare the table's `encoding` in the schema, "
        "such as 'cp1250' or 'shift_jis'."
    )
    return table_error(text.table, fault, "invalid_encoding", at_line(_last_line(text) + before))


def encoding_of(data: bytes) -> str:
    """The codec's name: UTF-8, UTF-16 or Windows-1252. Bytes that are none of these get UTF-8, and fail to decode.

    >>> encoding_of("£5".encode()), encoding_of("£5".encode("cp1252"))
    ('utf-8', 'cp1252')
    """
    # The library judges text as prose. With its defaults it refused columns of `£12` or `±3` in Windows-1252, and took
    # some UTF-8 tables for that. Given one character to judge, it picks by what decodes.
    match = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=1e9,
        preemptive_behaviour=False,
    ).best()
    return codecs.lookup(match.encoding).name if match else "utf-8"
