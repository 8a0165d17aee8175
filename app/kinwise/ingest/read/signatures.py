"""Telling a file's format from its first bytes, and failing that from its name."""

import json
import re
import zipfile
from contextlib import suppress
from typing import Literal

from kinwise.errors import InvalidInput
from kinwise.ingest.read.uploads import InputFile

Format = Literal["text", "json", "parquet", "sqlite", "duckdb", "workbook", "document", "gzip", "zip"]

_MAGIC: dict[Format, bytes] = {
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\x15\x19]",
    "sqlite": rb"SQLite format 3\x00",
    "duckdb": rb"(?s).{8}DUCK.\x00",
    "workbook": rb"\xd0\xcf\x11\xe0",
}
# An encrypted database has no signature, and more different bytes than any text.
_SQLITE_SUFFIXES, _RANDOM_BYTES = (".db", ".db3", ".sqlite", ".sqlite3", ".sqlcipher"), 200
_JSON = re.compile(r'\s*(\[\s*([\[{]|\]\s*$)|\{\s*["}])')

_EXPORT = "Export each table as CSV or Parquet, and send those files."
_UNPACK = "Unpack it and send the files, plain, gzipped or in a zip archive."
_FOREIGN = (
    (rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar(\x00|  \x00)", "an archive", _UNPACK),
    (rb"ARROW1\x00", "Arrow", _EXPORT),
    (rb"Obj\x01", "Avro", _EXPORT),
    (rb"ORC[\x00-\x08\x0b\x0c\x0e-\x1f]|ORC\n.?[\x00-\x08]", "ORC", _EXPORT),
    (rb"PARE.{0,3}\x00", "encrypted Parquet", "Save it with no encryption, and send it again."),
    (rb"%PDF-", "a PDF", _EXPORT),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]", "XML or HTML", _EXPORT),
)


def format_of(part: InputFile) -> Format:
    for form, magic in _MAGIC.items():
        if re.match(magic, part.head):
            if form == "workbook" and part.suffix in (".doc", ".ppt", ".msg"):
                return "document"
            return _zip_format(part) if form == "zip" else form
    if part.suffix in _SQLITE_SUFFIXES and len(set(part.head)) > _RANDOM_BYTES:
        return "sqlite"
    text = part.head.decode(json.detect_encoding(part.head), errors="replace")
    if _JSON.match(text) or part.suffix in (".json", ".jsonl", ".ndjson"):
        return "json"
    return "text"


def _zip_format(part: InputFile) -> Format:
    """Tell a workbook or a document from other zip archives. A damaged one is left for its reader to refuse."""
    with suppress(zipfile.BadZipFile, OSError, ValueError, NotImplementedError), part.open() as file:
        names = set(zipfile.ZipFile(file).namelist())
        is_sheets = b"opendocument.spreadsheet" in part.head or part.suffix == ".ods"
        if names & {"xl/workbook.xml", "xl/workbook.bin"} or (is_sheets and "content.xml" in names):
            return "workbook"
        return "document" if names & {"[Content_Types].xml", "META-INF/manifest.xml"} else "zip"
    return "workbook" if part.suffix in (".xlsx", ".xlsm", ".xlsb", ".ods") else "zip"


def foreign_format(start: bytes) -> tuple[str, str] | None:
    """The name of a format that Kinwise does not read, and what to send instead."""
    return next(((name, remedy) for pattern, name, remedy in _FOREIGN if re.match(pattern, start, re.DOTALL)), None)


def refuse_other_formats(table: str, start: bytes) -> None:
    if found := foreign_format(start):
        raise InvalidInput(
            f"The file of table {table!r} is {found[0]}, which Kinwise does not read. {found[1]}",
            code="unsupported_format",
            table=table,
        )
