"""The markup of xlsb workbooks, whose records [MS-XLSB] describes."""

from collections.abc import Callable, Iterator
from struct import unpack_from

from kinwise.ingest.read.workbook.markup import Area, Markup
from kinwise.ingest.read.workbook.number_formats import NumberFormat, number_formats
from kinwise.ingest.read.workbook.package import Package
from kinwise.ingest.read.workbook.xls import rk_number

WORKBOOK = "xl/workbook.bin"

_ROW, _RK, _ERROR, _REAL, _FORMULA_NUMBER, _FORMULA_ERROR = 0, 2, 3, 5, 9, 11
_FORMAT, _XF, _COLUMNS, _SETTINGS, _SHEET, _MERGED, _TABLE, _CELL_STYLES = 44, 47, 60, 153, 156, 176, 343, 617


def xlsb_markup(package: Package, grow: Callable[[int], None]) -> dict[str, Markup]:
    parts, formats = package.related(WORKBOOK, "worksheet"), _formats(package)
    sheets, is_1904 = {}, False
    for kind, record in _records(package, WORKBOOK):
        if kind == _SETTINGS:
            is_1904 = bool(record[0] & 1)
        elif kind == _SHEET and (part := parts.get(link := _text(record, 8))):
            markup = sheets[_text(record, 12 + 2 * len(link))] = Markup(grow, is_1904)
            _scan(_records(package, part), markup, formats)
            for table in package.related(part, "table").values():
                for fields in (fields for kind, fields in _records(package, table) if kind == _TABLE):
                    top, bottom, left, right, *_, totals = unpack_from("<8I", fields)
                    markup.tables.append(("", Area(top, left, bottom, right)))
                    markup.totals += [Area(bottom, left, bottom, right)] if totals else []
    return sheets


def _records(package: Package, part: str) -> Iterator[tuple[int, bytes]]:
    with package.open(part) as file:
        data, at = file.read(), 0
    while at < len(data):
        kind, at = _varint(data, at)
        length, at = _varint(data, at)
        yield kind, data[at : at + length]
        at += length


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in (0, 7, 14, 21):
        number |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            break
    return number, at


def _text(record: bytes, at: int) -> str:
    return record[at + 4 : at + 4 + 2 * unpack_from("<I", record, at)[0]].decode("utf-16-le", "replace")


def _formats(package: Package) -> dict[int, NumberFormat]:
    codes, styles, is_cells = {}, [], False
    for kind, record in _records(package, "xl/styles.bin") if "xl/styles.bin" in package else ():
        is_cells |= kind == _CELL_STYLES
        if kind == _FORMAT:
            codes[unpack_from("<H", record)[0]] = _text(record, 2)
        elif kind == _XF and is_cells:
            styles.append(unpack_from("<H", record, 2)[0])
    return number_formats(styles, codes)


def _scan(records: Iterator[tuple[int, bytes]], markup: Markup, formats: dict[int, NumberFormat]) -> None:
    row = 0
    for kind, record in records:
        if kind == _ROW:
            (row,) = unpack_from("<I", record)
            if record[11] & 0x10:
                markup.hidden_rows.append(range(row, row + 1))
        elif _RK <= kind <= _FORMULA_ERROR:
            column, style = unpack_from("<II", record)
            markup.reach(row, column)
            if kind in (_ERROR, _FORMULA_ERROR):
                markup.errors[column].append(row)
            elif kind in (_RK, _REAL, _FORMULA_NUMBER) and (form := formats.get(style & 0xFFFFFF)):
                (number,) = unpack_from("<i" if kind == _RK else "<d", record, 8)
                markup.number(row, column, rk_number(number) if kind == _RK else number, form)
        elif kind == _COLUMNS and record[16] & 1:
            first, last = unpack_from("<II", record)
            markup.hidden_columns.append(range(first, last + 1))
        elif kind == _MERGED:
            top, bottom, left, right = unpack_from("<4I", record)
            markup.merged.append(Area(top, left, bottom, right))
