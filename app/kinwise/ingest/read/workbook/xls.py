"""The markup of xls workbooks, whose records [MS-XLS] describes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import pairwise
from struct import iter_unpack, pack, unpack, unpack_from

from olefile import OleFileIO
from python_calamine import PasswordError

from kinwise.ingest.read.workbook.markup import Area, Markup
from kinwise.ingest.read.workbook.number_formats import NumberFormat, number_formats

_BOF, _EOF, _FILE_PASS, _DATE_1904, _SHEET, _FORMAT, _XF = 0x809, 0x0A, 0x2F, 0x22, 0x85, 0x41E, 0xE0
_NUMBER, _RK, _MUL_RK, _FORMULA, _BOOL_ERR, _LABEL, _LABEL_SST = 0x203, 0x27E, 0xBD, 0x06, 0x205, 0x204, 0xFD
_ROW, _COLUMNS, _MERGED = 0x208, 0x7D, 0xE5
_BIFF8 = b"\x00\x06"
# The first byte of a formula's value that is no number.
_ERROR, _BLANK = 2, 3


def xls_markup(data: bytes, grow: Callable[[int], None]) -> list[Markup]:
    """Each sheet's markup, in order. Before Excel 97, their names are in a code page that only calamine decodes."""
    with OleFileIO(BytesIO(data)) as file:
        if file.exists("EncryptedPackage"):
            raise PasswordError
        stream = file.openstream("Workbook" if file.exists("Workbook") else "Book").read()
    is_1904, is_biff8 = False, True
    codes, styles, starts = {}, [], []
    for kind, record in _records(stream):
        if kind == _FILE_PASS:
            raise PasswordError
        if kind == _BOF:
            is_biff8 = record.startswith(_BIFF8)
        elif kind == _DATE_1904:
            is_1904 = record[0] == 1
        elif kind == _FORMAT:
            codes[unpack_from("<H", record)[0]] = _text(record[4:] if is_biff8 else b"\0" + record[3:], record[2])
        elif kind == _XF:
            styles.append(unpack_from("<H", record, 2)[0])
        elif kind == _SHEET:
            starts.append(unpack_from("<I", record)[0])
    if len(set(starts)) < len(starts):
        raise ValueError("two sheets start at one place")
    formats, ends = number_formats(styles, codes), dict(pairwise([*sorted(starts), len(stream)]))
    return [_sheet(_records(stream[start : ends[start]]), Markup(grow, is_1904), formats) for start in starts]


def rk_number(packed: int) -> float:
    """A number that is packed into a signed 32-bit integer."""
    number = packed >> 2 if packed & 2 else unpack("<d", pack("<ii", 0, packed & ~3))[0]
    return number / 100 if packed & 1 else number


def _records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    """The records of the workbook or of one sheet, less those of the charts in it."""
    at = depth = 0
    while at + 4 <= len(stream):
        kind, length = unpack_from("<HH", stream, at)
        depth += (kind == _BOF) - (kind == _EOF)
        if depth <= 0:
            return
        if depth == 1:
            yield kind, stream[at + 4 : at + 4 + length]
        at += 4 + length


def _text(data: bytes, length: int) -> str:
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", "replace")[:length]


def _sheet(records: Iterator[tuple[int, bytes]], markup: Markup, formats: dict[int, NumberFormat]) -> Markup:
    blanks = defaultdict(list)
    for kind, record in records:
        if kind in (_NUMBER, _RK, _MUL_RK, _FORMULA, _BOOL_ERR, _LABEL, _LABEL_SST):
            row, column, style = unpack_from("<3H", record)
            numbers = []
            if kind in (_RK, _MUL_RK):
                cells = record[4 : 10 if kind == _RK else -2]
                numbers = [(style, rk_number(packed)) for style, packed in iter_unpack("<Hi", cells)]
            elif kind == _NUMBER or (kind == _FORMULA and record[12:14] != b"\xff\xff"):
                numbers = [(style, unpack_from("<d", record, 6)[0])]
            elif (kind == _FORMULA and record[6] == _ERROR) or (kind == _BOOL_ERR and record[7]):
                markup.errors[column].append(row)
            markup.reach(row, column + max(len(numbers) - 1, 0))
            for place, (style, number) in enumerate(numbers, column):
                if style in formats:
                    markup.number(row, place, number, formats[style])
            if kind == _FORMULA:
                if not numbers and record[6] == _BLANK:
                    blanks[column].append(row)
                elif numbers and not numbers[0][1] and record[14] & 3 == 3:
                    markup.zeros[column].append(row)
                else:
                    markup.computed.add(column)
        elif kind == _ROW and record[12] & 0x20:
            (row,) = unpack_from("<H", record)
            markup.hidden_rows.append(range(row, row + 1))
        elif kind == _COLUMNS and record[8] & 1:
            first, last = unpack_from("<HH", record)
            markup.hidden_columns.append(range(first, last + 1))
        elif kind == _MERGED:
            markup.merged += [Area(top, left, low, right) for top, low, left, right in iter_unpack("<4H", record[2:])]
    # A program that cannot calculate saves every formula as empty text.
    for column in blanks.keys() - markup.computed:
        markup.unsaved[column].extend(blanks[column])
    return markup
