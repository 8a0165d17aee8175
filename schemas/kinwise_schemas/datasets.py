"""Datasets: their schemas, descriptions and rows."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from kinwise_schemas.common import Key, Notice, Page, Reply, Request, Row

Kind = Literal["numeric", "nominal", "ordinal", "boolean", "datetime", "text", "key", "ignore"]
# A database table that Kinwise wrote has this as a check, which every row passes. Such a table is never loaded.
WRITTEN_MARK = "'written by Kinwise' != ''"
DIGEST_BYTES = 16


def _spelt(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _distinct(values: list[str]) -> list[str]:
    if len(set(values)) < len(values):
        raise ValueError("must not hold a value twice")
    return values


def _is_none(value: object) -> bool:
    return value is None


Text = Annotated[str, Field(max_length=10_000), AfterValidator(_without_nul)]
Label = Annotated[Text, Field(min_length=1)]
Labels = Annotated[list[Label], AfterValidator(_distinct)]
Spelt = Annotated[Text, BeforeValidator(_spelt, json_schema_input_type=str | float | bool)]
_REASON = "Why this was inferred. Filled in by the service, and unused in a request."
Levels = Annotated[list[Spelt], Field(min_length=1), AfterValidator(_distinct)]


class SimilaritySchema(Request):
    """An expert's partial similarity for a column."""

    alpha: float | None = Field(
        default=None,
        ge=1,
        exclude_if=_is_none,
        description="Numbers at a scaled distance z have the similarity (1 − z^β)^α.",
    )
    beta: float | None = Field(default=None, gt=0, le=1, exclude_if=_is_none, description="The β of that formula.")
    period: float | None = Field(default=None, gt=0, exclude_if=_is_none, description="The length of one cycle.")
    overlap: bool | None = Field(default=None, exclude_if=_is_none, description="1 for equal values, else 0.")
    pairs: list[tuple[Spelt, Spelt, Annotated[float, Field(ge=0, le=1)]]] | None = Field(
        default=None, exclude_if=_is_none, description="Two values and their similarity."
    )


class ColumnSchema(Request):
    kind: Kind | None = Field(default=None, exclude_if=_is_none, description="How its values are read and compared.")
    levels: Levels | None = Field(default=None, exclude_if=_is_none, description="Ordinal values, lowest first.")
    format: Label | None = Field(
        default=None, exclude_if=_is_none, description="Of times, such as `%d/%m/%Y`, `epoch_ms` or `excel`."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, exclude_if=_is_none, description="The decimal mark of its numbers."
    )
    missing: list[Spelt] | None = Field(default=None, exclude_if=_is_none, description="Spellings of no value.")
    similarity: SimilaritySchema | None = Field(
        default=None, exclude_if=_is_none, description="How alike two of its values are, in place of the usual measure."
    )
    known_in_advance: bool | None = Field(
        default=None, exclude_if=_is_none, description="Of a time, such as a due date: `as_of` does not hide it."
    )
    reason: str | None = Field(default=None, exclude_if=_is_none, description=_REASON)


class _TableFields(Request):
    primary_key: Labels | None = Field(
        default=None, exclude_if=_is_none, description="The columns that tell its rows apart."
    )
    time_column: Label | None = Field(
        default=None, description="When a row came to be. Null means none; left out, it is inferred."
    )
    end_column: Label | None = Field(
        default=None, description="When a row stops being valid. Null means never; left out, it is inferred."
    )
    encoding: Label | None = Field(
        default=None, exclude_if=_is_none, description="Of its files, by a Python codec's name."
    )
    delimiter: str | None = Field(
        default=None,
        pattern=r'^[^"\r\n\x00]$',
        exclude_if=_is_none,
        description="The character between the cells of its files.",
    )
    header_row: int | None = Field(
        default=None, ge=0, exclude_if=_is_none, description="The header's line, from 1. 0 means that there is none."
    )
    rows: int | None = Field(default=None, description="Filled in by the service, and unused in a request.")
    reasons: dict[str, str] | None = Field(default=None, exclude_if=_is_none, description=f"By field. {_REASON}")


class TableSchema(_TableFields):
    columns: dict[Label, ColumnSchema] = Field(default_factory=dict)


class TablePatch(_TableFields):
    """A field that is left out stays, and null withdraws it. For `time_column` and `end_column`, null means none."""

    columns: dict[Label, ColumnSchema | None] = Field(default_factory=dict)
    infer: list[Literal["primary_key", "time_column", "end_column"]] = Field(
        default_factory=list, description="Fields to withdraw, so that they are inferred again."
    )


class ForeignKeySchema(Request):
    table: Label = Field(description="The table that holds the key.")
    columns: Annotated[Labels, Field(min_length=1)]
    references: Label = Field(description="The table that the key points to.")
    referenced_columns: Annotated[Labels, Field(min_length=1)] | None = Field(
        default=None, exclude_if=_is_none, description="By default the referenced table's primary key."
    )
    name: Label | None = Field(default=None, exclude_if=_is_none, description="The look-up's name in a path.")
    reverse_name: Label | None = Field(default=None, exclude_if=_is_none, description="The set's name in a path.")
    reason: str | None = Field(default=None, exclude_if=_is_none, description=_REASON)


class _Described(Request):
    """What a description adds to a schema, so that it can be sent back."""

    name: str | None = None
    version: int | None = Field(default=None, description="The version that was read. A newer schema is a conflict.")
    column_order: dict[str, list[str]] | None = Field(default=None, exclude_if=_is_none)
    warnings: list[Notice] | None = None


class DatasetSchema(_Described):
    """What is left out is inferred. A description is a valid schema."""

    tables: dict[Label, TableSchema] = Field(default_factory=dict)
    foreign_keys: list[ForeignKeySchema] | None = None


class SchemaPatch(_Described):
    """Changes what it names. Null withdraws a declaration, so that it is inferred again."""

    tables: dict[Label, TablePatch | None] = Field(default_factory=dict)
    foreign_keys: list[ForeignKeySchema] | None = Field(
        default=None, description="All of today's foreign keys: one that is left out is removed."
    )
    add_foreign_keys: list[ForeignKeySchema] = Field(default_factory=list)
    remove_foreign_keys: list[ForeignKeySchema] = Field(default_factory=list, description="They stay removed.")


class Dataset(Reply):
    """A dataset's schema, filled in. A table that is declared but not yet filled shows what was declared."""

    name: str
    version: int = Field(description="It goes up with every change to the rows or the schema.")
    tables: dict[str, TableSchema]
    foreign_keys: list[ForeignKeySchema]
    column_order: dict[str, list[str]] = Field(description="Each table's columns, in the order of its file.")
    warnings: list[Notice]


class RowPage(Page[Row]):
    """A page of a table's rows."""

    columns: list[str] = Field(description="The names in a row, in the order of the table's file.")


class DeleteRows(Request):
    keys: list[Key]


class RowsChanged(Reply):
    inserted: int = 0
    updated: int = 0
    unchanged: int = Field(default=0, description="Rows that were stored already, with the same values.")
    deleted: int = 0
    rows: int = Field(description="How many the table now holds.")
    version: int = Field(description="The dataset's, afterwards.")
    warnings: list[Notice]


class TableDigest(Reply):
    columns: list[str] = Field(description="In the order in which a row's digest takes them.")
    rows: int
    digest: str = Field(description="The sum of the first 8 bytes of its rows' digests, modulo 2⁶⁴, in hexadecimal.")


class Digests(Reply):
    """What a client needs to tell which tables differ from its own."""

    version: int
    base: str = Field(description="Names this version of this dataset. Send it with a difference.")
    tables: dict[str, TableDigest]


class TableSynced(Reply):
    status: Literal["added", "changed", "unchanged", "dropped"]
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    unchanged: int = 0
    rows: int = Field(default=0, description="How many the table now holds.")
    sent: int = Field(default=0, description="How many rows the request held.")
    added_columns: list[str] = Field(default_factory=list)
    dropped_columns: list[str] = Field(default_factory=list)


class Synced(Reply):
    """What a sync did or, in a dry run, would do."""

    dataset: str
    version: int = Field(description="The one that is stored now: 0 after a dry run for a new dataset.")
    changed: bool = Field(description="Whether it takes a new version.")
    created: bool
    dry_run: bool
    tables: dict[str, TableSynced]
    warnings: list[Notice]


class TableWritten(Reply):
    """What a client wrote to a database."""

    database: str = Field(description="Its URL, without the password and the query.")
    db_schema: str
    table: str
    rows: int
    columns: list[str]
    replaced: bool
    warnings: list[Notice]
