"""Naming a file that is not CSV, from its first bytes."""

import re

from kinwise.errors import InvalidInput

START_BYTES = 512

_EXPORT = "Export each table as CSV, and send those files."
_UNPACK = "Unpack it and send the CSV files, plain or gzipped."
_FORMATS = (
    (rb"PK\x03\x04.*(\[Content_Types\]|_rels/|docProps/|xl/|opendocument)", "a spreadsheet workbook", _EXPORT),
    (rb"\xd0\xcf\x11\xe0", "a spreadsheet workbook", _EXPORT),
    (rb"PK\x03\x04", "a zip archive or a workbook", _UNPACK),
    (rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar(\x00|  \x00)", "an archive", _UNPACK),
    (rb"PAR1\x15", "Parquet", _EXPORT),
    (rb"ARROW1\x00", "Arrow", _EXPORT),
    (rb"SQLite format 3\x00", "a SQLite database", _EXPORT),
    (rb".{8}DUCK.\x00", "a DuckDB database", _EXPORT),
    (rb"%PDF-", "a PDF", _EXPORT),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]", "XML or HTML", _EXPORT),
    (
        rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{\]]|\{\s*["}])',
        "JSON",
        "Send a table as CSV, a schema as the field `schema`, and an array of JSON rows to the table's `rows`.",
    ),
)


def refuse_other_formats(table: str, start: bytes) -> None:
    for pattern, name, remedy in _FORMATS:
        if re.match(pattern, start, re.DOTALL):
            raise InvalidInput(
                f"The file of table {table!r} is {name}, not CSV. {remedy}", code="unsupported_format", table=table
            )
