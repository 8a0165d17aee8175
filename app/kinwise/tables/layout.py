"""A dataset's schema, filled in, with where each table and column is stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from kinwise.engine.data.shape import Expert
from kinwise.errors import InvalidInput, suggest

Kind = Literal["numeric", "nominal", "ordinal", "boolean", "datetime", "text", "key", "ignore"]
Storage = Literal["BIGINT", "DOUBLE", "TIMESTAMP", "BOOLEAN", "VARCHAR"]

ROW_KEY = "_row"
ROW_SLOT = 0


@dataclass(frozen=True)
class Spelling:
    """How a column's values are written. It reads the first file, later rows and inline examples alike.

    `styled` numbers may have thousands separators, the `unit` (a currency or `%`), and a minus as accounts write it.
    """

    format: str | None = None
    decimal: str = "."
    missing: tuple[str, ...] = ()
    styled: bool = False
    unit: str = ""


@dataclass(frozen=True)
class Column:
    """A column's kind, and the SQL that reads it. Numeric columns are always DOUBLE.

    It is stored as `v<slot>`, the value; `t<slot>`, the cell's text where the value does not give it back; and for
    times `h<slot>`, whether it was a date alone.
    """

    name: str
    kind: Kind
    storage: Storage
    slot: int
    levels: tuple[str, ...] | None = None
    similarity: Expert | None = None
    spelling: Spelling = Spelling()

    @property
    def keeps_text(self) -> bool:
        return self.slot != ROW_SLOT and (self.storage != "VARCHAR" or bool(self.spelling.missing))

    @property
    def physical(self) -> dict[str, Storage]:
        """The stored columns and their types, the value first."""
        parts: dict[str, Storage] = {f"v{self.slot}": self.storage}
        if self.keeps_text:
            parts[f"t{self.slot}"] = "VARCHAR"
        if self.storage == "TIMESTAMP":
            parts[f"h{self.slot}"] = "BOOLEAN"
        return parts

    def value_sql(self, alias: str) -> str:
        """The value, of type `storage`; NULL if missing. Times are UTC."""
        return f"{alias}.v{self.slot}"

    def text_sql(self, alias: str) -> str:
        """The value as the file spelt it; NULL if missing."""
        if self.storage == "VARCHAR":
            return self.value_sql(alias)
        return f"(CASE WHEN {self.value_sql(alias)} IS NOT NULL THEN {self.cell_sql(alias)} END)"

    def cell_sql(self, alias: str) -> str:
        """The cell as the file spelt it, even if that is a spelling of a missing value."""
        plain = self.plain_text_sql(alias)
        return f"coalesce({alias}.t{self.slot}, {plain})" if self.keeps_text else plain

    def plain_text_sql(self, alias: str) -> str:
        """The usual spelling of the value, which need not be stored. Changing it changes the file format."""
        value = self.value_sql(alias)
        if self.storage == "DOUBLE":
            short, narrow = f"{value} = trunc({value}) AND abs({value}) < 1e15", "BIGINT"
        elif self.storage == "TIMESTAMP":
            short, narrow = self.hourless_sql(alias), "DATE"
        else:
            return f"{value}::VARCHAR"
        return f"(CASE WHEN {short} THEN {value}::{narrow}::VARCHAR ELSE {value}::VARCHAR END)"

    def hourless_sql(self, alias: str) -> str:
        """Whether a time was written as a date alone. Never NULL."""
        return f"coalesce({alias}.h{self.slot}, false)" if self.storage == "TIMESTAMP" else "false"


# Every table numbers its rows from 1, in order of arrival, and never gives a number out twice.
ROW_COLUMN = Column(ROW_KEY, "key", "BIGINT", ROW_SLOT)


@dataclass(frozen=True)
class Table:
    name: str
    physical: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...]
    time_column: str | None
    rows: int
    last_row: int = 0
    end_column: str | None = None
    known_in_advance: tuple[str, ...] = ()

    @property
    def times(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.kind == "datetime")

    @property
    def key_columns(self) -> tuple[Column, ...]:
        """The columns that name a row: the primary key, or `_row` where there is none."""
        return tuple(map(self.column, self.primary_key)) or (ROW_COLUMN,)

    @property
    def shown_columns(self) -> tuple[Column, ...]:
        """The columns of a row as clients see it: with `_row` where there is no primary key."""
        return self.columns if self.primary_key else (ROW_COLUMN, *self.columns)

    def column(self, name: str) -> Column:
        for column in (*self.columns, ROW_COLUMN):
            if column.name == name:
                return column
        raise unknown_column(self.name, name, (column.name for column in self.shown_columns))


def unknown_column(table: str, name: str, known: Iterable[str]) -> InvalidInput:
    headerless = " If the file has no header, add one." if name == "column_1" else ""
    return InvalidInput(
        f"Table {table!r} has no column {name!r}. {suggest(name, known)}{headerless}",
        code="unknown_column",
        table=table,
        column=name,
    )


@dataclass(frozen=True)
class ForeignKey:
    table: str
    columns: tuple[str, ...]
    references: str
    referenced_columns: tuple[str, ...]
    name: str
    reverse_name: str


@dataclass(frozen=True)
class Layout:
    tables: tuple[Table, ...]
    foreign_keys: tuple[ForeignKey, ...]

    def table(self, name: str) -> Table:
        for table in self.tables:
            if table.name == name:
                return table
        raise InvalidInput(
            f"There is no table {name!r}. {suggest(name, (table.name for table in self.tables))}",
            code="unknown_table",
            table=name,
        )
