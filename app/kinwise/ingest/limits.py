"""The stated limits on what a request may bring."""

from dataclasses import dataclass

from kinwise.errors import InvalidInput, TooLarge
from kinwise.settings import Settings


@dataclass(frozen=True)
class Limits:
    unpacked_bytes: int
    tables: int
    columns: int
    cell_length: int
    nesting: int

    @classmethod
    def of(cls, settings: Settings) -> "Limits":
        return cls(
            unpacked_bytes=settings.max_unpacked_bytes,
            tables=settings.max_tables,
            columns=settings.max_columns,
            cell_length=settings.max_cell_length,
            nesting=settings.max_nesting,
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
                f"Table {table!r} has more than {self.columns:,} columns. Leave some out, or raise KINWISE_MAX_COLUMNS.",
                code="too_many_columns",
                table=table,
                limit=self.columns,
            )

    def check_cell(self, table: str, length: int, where: str = "", **fields: object) -> None:
        """`length` is in characters. `where` is as in "column 'note', line 3"."""
        if length > self.cell_length:
            raise TooLarge(
                f"Table {table!r}{where and ', '}{where}: a cell is longer than {self.cell_length:,} characters. "
                "Shorten it, or raise KINWISE_MAX_CELL_LENGTH.",
                code="cell_too_long",
                table=table,
                limit=self.cell_length,
                **fields,
            )

    def check_nesting(self, subject: str, depth: int) -> None:
        if depth > self.nesting:
            raise InvalidInput(
                f"{subject} is nested more than {self.nesting} levels deep. Flatten it, or raise KINWISE_MAX_NESTING.",
                code="too_deep",
                limit=self.nesting,
            )


class Budget:
    """How many more bytes one request's files may unpack to."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.left = limits.unpacked_bytes

    def spend(self, nbytes: int) -> None:
        self.left -= nbytes
        if self.left < 0:
            raise TooLarge(
                f"The files unpack to more than {self.limits.unpacked_bytes:,} bytes. "
                "Send fewer rows at a time, or raise KINWISE_MAX_UNPACKED_BYTES.",
                code="unpacked_too_large",
                limit=self.limits.unpacked_bytes,
            )
