"""The rows of a delimited file with the lines that they start on, and the notes below them."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from kinwise.ingest.cells import at_line, table_error
from kinwise.ingest.limits import Limits
from kinwise.ingest.read.csv.dialects import Dialect
from kinwise.ingest.read.header import filled, name_columns, repeat_notice, repeats_header, units_notice
from kinwise.ingest.read.text_file import TextFile, row_limit, row_too_long
from kinwise_schemas.common import Notice

BLANKS = " \t"

Record = tuple[int, list[str]]

# More odd lines than this at the end are broken rows, not notes.
_MAX_NOTES = 50
# Past this many characters and delimiters in one row, the limit on columns is checked before it is split.
_MAX_CELLS = 1 << 21
_NO_DELIMITER = "\uffff"
_LABEL = re.compile(r"# |\*+ ?\w|\(\d+ rows?\b|(source|note|generated|exported|printed)s?\b[\w ]{0,12}:", re.IGNORECASE)

# Rows are bounded as their lines are read.
csv.field_size_limit(2**31 - 1)


@dataclass
class RowReader:
    """Reads a delimited file row by row. `warnings` is complete once `body` has been read to its end."""

    text: TextFile
    dialect: Dialect
    limits: Limits
    warnings: list[Notice] = field(default_factory=list)

    def header(self) -> list[str]:
        return list(self.dialect.names) or next(self._records(), (0, []))[1]

    def body(self) -> Iterator[Record]:
        """The rows below the header, each cut after the last column that has a name."""
        records = self._records()
        header = list(self.dialect.names) or next(records)[1]
        width = max(filled(header)) + 1
        self.warnings = []
        kept = self._without_empty_end(records) if width == 1 else self._without_repeats(records, header[:width])
        for line, row in self._without_notes(self._without_units(kept) if self.dialect.units else kept, width):
            if len(row) != width:
                self._check_width(line, row, header, width)
            yield line, row[:width]

    def _records(self) -> Iterator[Record]:
        """Each row from the header on, with the line that it starts on."""
        dialect, delimiter = self.dialect, self.dialect.delimiter or _NO_DELIMITER
        closing_quote = re.compile(rf'(?<!")((?:"")*") +(?={re.escape(delimiter)}|[\r\n]|$)')
        lone_backslash = re.compile(rf'(\\["\\{re.escape(delimiter)}])|\\')
        line, size, delimiters, limit = dialect.header_line, 0, 0, row_limit(self.limits)

        def unpadded(text: str) -> str:
            return closing_quote.sub(r"\1", text) if dialect.padded else text

        def lines() -> Iterator[str]:
            nonlocal size, delimiters
            for text in islice(file, dialect.header_line - 1, None):
                if (size := size + len(text)) > limit:
                    raise row_too_long(self.text.table, self.limits, line)
                # Every cell is an object in memory, so a row of millions is refused before it is split.
                if size > _MAX_CELLS and (delimiters := delimiters + text.count(delimiter)) > _MAX_CELLS:
                    self.limits.check_columns(self.text.table, delimiters)
                if dialect.backslashes:
                    yield unpadded(lone_backslash.sub(lambda found: found[1] or r"\\", text))
                else:
                    yield unpadded(text)

        with self.text.open() as file:
            escape = "\\" if dialect.backslashes else None
            reader = csv.reader(
                lines(), delimiter=delimiter, strict=True, skipinitialspace=dialect.padded, escapechar=escape
            )
            try:
                for row in reader:
                    if size > self.limits.cell_length:
                        longest = max(map(len, row), default=0)
                        self.limits.check_cell(self.text.table, longest, f"line {line}", line=line)
                    if dialect.row_names and line == dialect.header_line:
                        row.insert(0, "")
                    yield line, [cell.strip(" ") for cell in row] if dialect.padded else row
                    line, size, delimiters = dialect.header_line + reader.line_num, 0, 0
            except csv.Error as error:
                said = str(error).replace(f"'{_NO_DELIMITER}'", "a line end")
                fault = f"this is not CSV ({said}). Check its quotes: one inside a quoted cell is written twice."
                raise table_error(self.text.table, fault, "invalid_csv", at_line(line)) from error

    def _without_repeats(self, records: Iterator[Record], header: list[str]) -> Iterator[Record]:
        at, name = len(header) - 1, header[-1].strip().lower()
        warned = False
        for line, row in records:
            if len(row) <= at or name not in row[at].lower() or not repeats_header(row, header):
                yield line, row
            elif not warned:
                warned = True
                self.warnings.append(repeat_notice(self.text.table, at_line(line)))

    def _without_units(self, records: Iterator[Record]) -> Iterator[Record]:
        """Drop the rows of units, which come again with the header where files were joined."""
        units = list(islice((record for record in records if filled(record[1])), self.dialect.units))
        self.warnings += [units_notice(self.text.table, row, at_line(line)) for line, row in units]
        rows = [row for _, row in units]
        return (record for record in records if record[1] not in rows)

    def _without_empty_end(self, records: Iterator[Record]) -> Iterator[Record]:
        """Drop the empty lines that end a file of one column. Its other empty lines are missing values."""
        first_empty = None
        for line, row in records:
            if not row or ("".join(row) != "" and is_empty(row)):
                first_empty = first_empty or line
                continue
            if first_empty and _LABEL.match(row[0]):
                yield first_empty, []
            elif first_empty:
                yield from ((empty, [""]) for empty in range(first_empty, line))
            first_empty = None
            yield line, row

    def _without_notes(self, records: Iterator[Record], width: int) -> Iterator[Record]:
        """Drops empty rows, and the notes that end the file. What looks like a note but has rows below it is a row."""
        notes: list[Record] = []
        gap = spaced = False
        lone_lines: list[int] = []
        last: Record = (0, [])
        for line, row in records:
            if not row or (width > 1 and is_empty(row)):
                gap = True
                continue
            lone = width > 1 and not (len(row) > 1 and row[1]) and is_empty(row[1:])
            odd = lone or len(row) < width or (len(row) > width and not is_empty(row[width:]))
            if notes and len(notes) < _MAX_NOTES and (odd or _LABEL.match(row[0])):
                notes.append((line, row))
                continue
            if notes:
                yield from notes
                notes = []
            set_off, spaced, gap = gap and not spaced, gap, False
            if (odd or set_off) and last[0] and _is_note(row, width, set_off, lone and not lone_lines):
                notes.append((line, row))
                continue
            if lone:
                lone_lines = [*lone_lines[:1], line]
            yield (last := (line, row))
        if notes:
            where = f"line {notes[0][0]}" + (f" to line {notes[-1][0]}" if len(notes) > 1 else "")
            self._warn("skipped_notes", f"{where} ({notes[0][1][0][:60]!r}) was skipped as notes below the data")
        elif lone_lines == [last[0]] and _is_prose(last[1][0]):
            self._warn("note_as_row", f"line {last[0]} ({last[1][0][:60]!r}) was read as a row, but may be a note")

    def _warn(self, code: str, what: str) -> None:
        detail = f"Table {self.text.table!r}: {what}. If that is wrong, correct the file and send it again."
        self.warnings.append(Notice(code=code, detail=detail))

    def _check_width(self, line: int, row: list[str], header: list[str], width: int) -> None:
        if len(row) < width or not is_empty(row[len(header) :]):
            first = "first row" if self.dialect.names else "header"
            fault = (
                f"the {first} has {width} columns, but this row has {len(row)}. "
                f"Correct the row, and put quotes round any cell that holds {self.dialect.delimiter!r}."
            )
            raise table_error(self.text.table, fault, "ragged_row", at_line(line))
        if not is_empty(row[width:]):
            name_columns(self.text.table, header, filled(row), at_line(self.dialect.header_line))


def is_empty(row: list[str]) -> bool:
    return not (row and row[0].strip(BLANKS)) and not "".join(row).strip(BLANKS)


def _is_prose(cell: str) -> bool:
    return " " in cell.strip() and any(map(str.isalpha, cell))


def _is_note(row: list[str], width: int, set_off: bool, first_lone: bool) -> bool:
    """Whether a row looks like a note below the data. One that is `set_off` follows an empty row.

    `first_lone` says that only its first cell is filled, and that no earlier row was so.
    """
    if _LABEL.match(row[0]):
        return True
    if len(row) == 1 < width:
        return row[0].startswith(("#", "```")) or (set_off and any(map(str.isalpha, row[0])))
    return set_off and _is_prose(row[0]) and (first_lone or len(row) < width)
