"""The stated limits on what a request may bring."""

from collections.abc import Iterable, Mapping

from kinwise.errors import InvalidInput, TooLarge
from kinwise.ingest.json_shape import CONTAINER_VALUES, shape_of
from kinwise.settings import Settings

# Files may unpack to this much however small they are.
FREE_BYTES = 1 << 30
# JSON may hold this many values however short it is.
FREE_VALUES = 1_000_000
# Past that, rows need this many bytes for each value, which keeps their memory within ten times their text.
BYTES_PER_VALUE = 8
# The same for rows that go into a table a few at a time.
BYTES_PER_CELL = 4


class Limits:
    """The settings that bound a request, each with the check that enforces it."""

    def __init__(self, settings: Settings) -> None:
        self.upload_bytes = settings.max_upload_bytes
        self.json_bytes = settings.max_json_bytes
        self.unpacked_bytes = settings.max_unpacked_bytes
        self.unpack_ratio = settings.max_unpack_ratio
        self.tables = settings.max_tables
        self.columns = settings.max_columns
        self.cell_length = settings.max_cell_length
        self.sheet_cells = settings.max_sheet_cells
        self.nesting = settings.max_nesting
        self.values = FREE_VALUES

    def check_upload(self, size: int) -> None:
        if size > self.upload_bytes:
            raise TooLarge(
                f"The request is larger than {self.upload_bytes:,} bytes. "
                "Compress the files, send fewer rows at a time, or raise KINWISE_MAX_UPLOAD_BYTES.",
                code="upload_too_large",
                limit=self.upload_bytes,
            )

    def check_json(self, subject: str, size: int) -> None:
        if size > self.json_bytes:
            raise TooLarge(
                f"{subject} is larger than {self.json_bytes:,} bytes, the most that is read at once. "
                "Send less at a time, send rows as JSON Lines, or raise KINWISE_MAX_JSON_BYTES.",
                code="json_too_large",
                limit=self.json_bytes,
            )

    def check_text(self, subject: str, text: bytes, *, holds_rows: bool = False) -> None:
        """Refuse JSON that is too deep, or too costly to parse. If it `holds_rows`, a longer text may hold more."""
        if CONTAINER_VALUES * len(text) < self.values and text.count(b"[") + text.count(b"{") <= self.nesting:
            return
        shape = shape_of(text)
        self.check_nesting(subject, shape.depth)
        self.check_values(subject, shape.values, shape.size // BYTES_PER_VALUE if holds_rows else 0)

    def check_values(self, subject: str, count: int, allowed_by_size: int) -> None:
        if count > (limit := max(self.values, allowed_by_size)):
            raise TooLarge(
                f"{subject} holds more than {limit:,} JSON values, the most for its size; an object or a list counts "
                f"as {CONTAINER_VALUES}. Send smaller batches, or send rows as a CSV, Parquet or JSON Lines file.",
                code="too_many_values",
                limit=limit,
            )

    def check_sheet_cells(self, filename: str, count: int) -> None:
        if count > self.sheet_cells:
            raise TooLarge(
                f"The sheets of {filename!r} span more than {self.sheet_cells:,} cells. Clear any stray cell far from "
                "the data, save the sheets as CSV, or raise KINWISE_MAX_SHEET_CELLS.",
                code="workbook_too_large",
                limit=self.sheet_cells,
            )

    def check_tables(self, count: int) -> None:
        if count > self.tables:
            raise TooLarge(
                f"A dataset may have {self.tables:,} tables, and this one would have more. "
                "Leave some out, or raise KINWISE_MAX_TABLES.",
                code="too_many_tables",
                limit=self.tables,
            )

    def check_columns(self, table: str, count: int) -> None:
        if count > self.columns:
            raise TooLarge(
                f"Table {table!r} has more than {self.columns:,} columns. "
                "Leave some out, or raise KINWISE_MAX_COLUMNS.",
                code="too_many_columns",
                table=table,
                limit=self.columns,
            )

    def check_cell(self, table: str, length: int, where: str = "", **fields: object) -> None:
        """Refuse a cell of too many characters. `where` is as in "column 'note', line 3"."""
        if length > self.cell_length:
            raise TooLarge(
                f"Table {table!r}{where and ', '}{where}: a cell is longer than {self.cell_length:,} characters. "
                "Shorten it, or raise KINWISE_MAX_CELL_LENGTH.",
                code="cell_too_long",
                table=table,
                limit=self.cell_length,
                **fields,
            )

    def check_rows(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        names: set[str] = set()
        for number, row in enumerate(rows, 1):
            names.update(row)
            self.check_columns(table, len(names))
            for name, value in row.items():
                if isinstance(value, str) and len(value) > self.cell_length:
                    self.check_cell(table, len(value), f"column {name!r}, row {number}", column=name, row=number)

    def check_nesting(self, subject: str, depth: int) -> None:
        if depth > self.nesting:
            raise self.too_deep(subject)

    def check_depth(self, subject: str, value: object, depth: int = 0) -> int:
        """Check the nesting of a parsed JSON value that lies `depth` levels down. Returns how many values it holds."""
        level, count = [value] if isinstance(value, dict | list) else [], 0
        while level:
            depth += 1
            self.check_nesting(subject, depth)
            count += CONTAINER_VALUES * len(level) + sum(map(len, level))
            members = (item.values() if isinstance(item, dict) else item for item in level)
            level = [child for children in members for child in children if isinstance(child, dict | list)]
        return count

    def too_deep(self, subject: str) -> InvalidInput:
        return InvalidInput(
            f"{subject} is nested more than {self.nesting} levels deep. Flatten it, or raise KINWISE_MAX_NESTING.",
            code="too_deep",
            limit=self.nesting,
        )


class UnpackQuota:
    """How many more bytes one request's files may unpack to. The bytes `sent` bound it, to stop a bomb early."""

    def __init__(self, limits: Limits, sent: int | None = None) -> None:
        self.limits = limits
        self._total = limits.unpacked_bytes
        if sent is not None:
            self._total = min(self._total, max(FREE_BYTES, sent * limits.unpack_ratio))
        self.left = self._total

    def spend(self, nbytes: int) -> None:
        self.foresee(nbytes)
        self.left -= nbytes

    def foresee(self, nbytes: int) -> None:
        """Refuse now what a file says that it will unpack to."""
        if nbytes > self.left:
            setting = "UNPACKED_BYTES" if self._total == self.limits.unpacked_bytes else "UNPACK_RATIO"
            raise TooLarge(
                f"The files unpack to more than {self._total:,} bytes. "
                f"Send fewer rows at a time, or raise KINWISE_MAX_{setting}.",
                code="unpacked_too_large",
                limit=self._total,
            )
