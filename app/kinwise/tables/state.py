"""What a dataset's file holds beside its rows: declarations, layout, and what was learnt of files, columns and keys."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from kinwise.tables.layout import ForeignKey, Kind, Layout, Spelling
from kinwise_schemas.common import Notice
from kinwise_schemas.datasets import ColumnSchema, DatasetSchema, ForeignKeySchema

Form = Literal["integer", "number", "time", "boolean"]
FORM_OF_KIND: dict[Kind | None, Form] = {"numeric": "number", "datetime": "time", "boolean": "boolean"}
# A decimal mark, or which of day and month comes first.
Convention = Literal[".", ",", "%d", "%m"]
FORMAT_VERSION = 3


class ColumnStats(BaseModel):
    """What is known of all a column's cells, so that its kind can be decided again without reading them.

    The cells have their `forms` under `spelling`, which was learnt given the declaration `asked`. `gaps` are spellings
    of no value that also hold if the column is nominal or a key. `kind` is a guess that goes beyond the forms.
    `alternative` is another spelling that reads every cell, and `ambiguous` says that nothing decided between the two.
    `convention` is what the column shows of how its file is written. `infinite` says that some cell spells infinity.
    """

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    filled: bool
    forms: frozenset[Form]
    asked: ColumnSchema
    spelling: Spelling
    gaps: tuple[str, ...] = ()
    kind: Kind | None = None
    reason: str | None = None
    # An alias is the key under which a dataset's file stores the field.
    alternative: Spelling | None = Field(default=None, alias="rival")
    ambiguous: bool = Field(default=False, alias="doubtful")
    convention: Convention | None = Field(default=None, alias="habit")
    infinite: bool = False
    # Whether the cells just read are all short, plain integers. Later rows may not be, so it is not stored.
    plain: bool = Field(default=False, exclude=True)


class Origin(BaseModel):
    """What a table's file said of itself, kept until another file replaces it. What the user declares comes first.

    `encoding`, `delimiter` and `header_row` are set where they were detected and are not the usual ones, and
    `reasons` says why, under the same names. `kinds` is for columns that the file itself types.
    """

    model_config = ConfigDict(frozen=True)

    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    reasons: dict[str, str] = {}
    kinds: dict[str, Kind] = {}
    primary_key: list[str] | None = None
    foreign_keys: list[ForeignKeySchema] = []
    warnings: list[Notice] = []


class PrimaryGuess(BaseModel):
    """An inferred primary key. With no `columns`, one was looked for and none was found."""

    model_config = ConfigDict(frozen=True)

    columns: list[str]
    reason: str


class Guesses(BaseModel):
    """The inferred keys. They stand until a table or the schema is replaced: new and deleted rows change no key.

    `foreign_keys` has those that were added one by one too. `warnings` are by the table that they are about.
    """

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    primary_keys: dict[str, PrimaryGuess] = {}
    foreign_keys: list[ForeignKeySchema] = []
    warnings: dict[str, list[Notice]] = Field(default={}, alias="doubts")


class LinkEdits(BaseModel):
    """The foreign keys that the user added or removed one by one, while the others are still inferred."""

    model_config = ConfigDict(frozen=True)

    added: list[ForeignKeySchema] = []
    removed: list[ForeignKeySchema] = []


def ends(link: ForeignKey | ForeignKeySchema) -> tuple[str, ...]:
    """What tells one foreign key from another."""
    return link.table, link.references, *link.columns


class State(BaseModel):
    """One version's metadata. `declared` is what the user said, and `layout` what was made of the filled tables.

    `schema_version` is the version that last changed the schema, or 0 if that was not recorded. `source_schema`
    is what the tables' source declared when it was last read, by which a sync tells its changes from the user's.
    """

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    declared: DatasetSchema = DatasetSchema()
    layout: Layout = Layout((), ())
    stats: dict[str, dict[str, ColumnStats]] = Field(default={}, alias="profiles")
    origins: dict[str, Origin] = {}
    guesses: Guesses = Guesses()
    link_edits: LinkEdits = LinkEdits()
    schema_version: int = 0
    source_schema: DatasetSchema | None = None
    warnings: list[Notice] = []

    def redeclared(self, declared: DatasetSchema) -> "State":
        """The state with these declarations in place of all earlier ones, the edits to foreign keys included."""
        links = [link for link in self.guesses.foreign_keys if link not in self.link_edits.added]
        guesses = self.guesses.model_copy(update={"foreign_keys": links})
        return self.model_copy(update={"declared": declared, "guesses": guesses, "link_edits": LinkEdits()})

    def to_json(self) -> str:
        # A `time_column` that was left out differs from one that is null.
        return self.model_dump_json(exclude_unset=True)
