"""Workbooks in the formats that openpyxl does not write, and xlsx as other programs write it."""

import io
import zipfile
from struct import pack

from tests.helpers.files import zipped

# Every workbook below has a style for each of these, after the plain style 0.
FORMATS = ["00000", "yyyy-mm-dd", "h:mm"]
ERROR = object()


def saved(book, *changes):
    """An openpyxl workbook's bytes, with each pair of old and new text replaced in its XML."""
    data = io.BytesIO()
    book.save(data)
    with zipfile.ZipFile(data) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in changes:
        assert any(old in text for text in parts.values()), old
        parts = {name: text.replace(old, new) for name, text in parts.items()}
    return zipped(parts)


def cells(rows):
    """Each cell's row, column, value and style. A pair is a number and its format."""
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            if value is not None:
                yield row, column, *((value[0], FORMATS.index(value[1]) + 1) if type(value) is tuple else (value, 0))


def compound_file(name, stream):
    """A compound file of one stream."""
    stream, end = stream.ljust(4096, b"\0"), 0xFFFFFFFE
    count = -(-len(stream) // 512)

    def entry(name, kind, child, start, size):
        label = (name + "\0").encode("utf-16-le")
        return pack("<64sHBBiii36xIQ", label, len(label), kind, 1, -1, -1, child, start, size)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += pack("<10I", 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    table = pack(f"<{count + 2}I", end - 1, end, *range(3, count + 2), end)
    entries = entry("Root Entry", 5, 1, end, 0) + entry(name, 2, -1, 2, len(stream))
    sectors = header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + entries.ljust(512, b"\0")
    return sectors + stream.ljust(count * 512, b"\0")


def xls(rows, merged, hidden_row):
    def record(kind, data=b""):
        return pack("<HH", kind, len(data)) + data

    def text(value):
        return pack("<HB", len(value), 0) + value.encode()

    head = record(0x809, pack("<HH12x", 0x600, 5))
    head += b"".join(record(0x41E, pack("<H", 164 + at) + text(code)) for at, code in enumerate(FORMATS))
    head += b"".join(record(0xE0, pack("<2xH16x", number)) for number in (0, 164, 165, 166))
    head += record(0x85, pack("<I2xBB", len(head) + 17, 1, 0) + b"t") + record(0x0A)
    body = record(0x809, pack("<HH12x", 0x600, 16)) + record(0x208, pack("<H10xI", hidden_row, 0x20))
    for row, column, value, style in cells(rows):
        place = pack("<3H", row, column, style)
        if value is ERROR:
            body += record(0x205, place + b"\x07\x01")
        else:
            body += (
                record(0x204, place + text(value)) if type(value) is str else record(0x203, place + pack("<d", value))
            )
    return compound_file("Workbook", head + body + record(0xE5, pack("<5H", 1, *merged)) + record(0x0A))


def xlsb(rows, merged, hidden_row):
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def text(value):
        return pack("<I", len(value)) + value.encode("utf-16-le")

    styles = record(615, pack("<I", 3))
    styles += b"".join(record(44, pack("<H", 164 + at) + text(code)) for at, code in enumerate(FORMATS))
    styles += record(617, pack("<I", 4)) + b"".join(record(47, pack("<2xH12x", n)) for n in (0, 164, 165, 166))
    body, last = record(129) + record(148, pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(145), None
    for row, column, value, style in cells(rows):
        if row != last:
            body, last = body + record(0, pack("<I7xB5x", row, 0x10 * (row == hidden_row))), row
        place = pack("<II", column, style)
        if value is ERROR:
            body += record(3, place + b"\x07")
        else:
            body += record(6, place + text(value)) if type(value) is str else record(5, place + pack("<d", value))
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="' + kind + '/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format("officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(156, bytes(8) + text("r") + text("t")) + record(144) + record(157) + record(132),
            "xl/_rels/workbook.bin.rels": link.format("worksheet", "worksheets/sheet1.bin"),
            "xl/styles.bin": styles,
            "xl/worksheets/sheet1.bin": body + record(146) + record(176, pack("<4I", *merged)) + record(130),
        }
    )


def ods(rows, manifest="<manifest/>"):
    """A row is its attributes and its cells' XML."""
    body = "".join(f"<table:table-row {attributes}>{xml}</table:table-row>" for attributes, xml in rows)
    content = f'<office:spreadsheet><table:table table:name="t">{body}</table:table></office:spreadsheet>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": manifest, "content.xml": content})


def ods_cell(kind, value, shown="", more=""):
    name = {"float": "value"}.get(kind, f"{kind}-value")
    typed = f'office:value-type="{kind}" office:{name}="{value}"'
    return f"<table:table-cell {typed} {more}><text:p>{shown}</text:p></table:table-cell>"
