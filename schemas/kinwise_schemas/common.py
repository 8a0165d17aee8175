"""Types that every resource shares."""

import reprlib
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    model_validator,
)

T = TypeVar("T")

# An object with more members has unknown ones among them, and is refused for those.
_MOST_MEMBERS = 200

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]

KeyPart = StrictInt | StrictFloat | StrictStr
Key = KeyPart | list[KeyPart]
Value = StrictBool | StrictInt | StrictFloat | StrictStr | None
Row = dict[str, Value]
Moment = Annotated[str, Field(max_length=64, examples=["2024-07-01"], description="An ISO 8601 date or time.")]
# Only replies about the future have one.
Cutoff = Annotated[str | None, Field(exclude_if=lambda at: at is None, description="The cut-off that it is seen at.")]
DURATION = r"^[1-9][0-9]{0,4}(h|d|w|mo)$"
Duration = Annotated[str, Field(pattern=DURATION, examples=["180d"])]
Status = Literal["queued", "running", "ready", "failed", "cancelled"]


def _stop_at_first_fault(schema: Any) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = [part for name, part in schema.items() if name not in ("default", "metadata") or "type" not in schema]
    for part in schema if isinstance(schema, list | tuple) else ():
        _stop_at_first_fault(part)


class Request(BaseModel):
    """An unknown field, NaN or infinity in a request is an error.

    Each fault takes about a kilobyte, so a list or a mapping is checked only as far as its first.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _few_unknown(cls, data: Any) -> Any:
        if not isinstance(data, dict) or len(data) <= _MOST_MEMBERS:
            return data
        return dict(islice(data.items(), _MOST_MEMBERS)) | {
            name: data[name] for name in cls.model_fields if name in data
        }

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler, /) -> Any:
        schema = handler(source)
        _stop_at_first_fault(schema)
        return schema


class _Brief(reprlib.Repr):
    """Writes a field in a few lines at most. A list or mapping that would take more is given by its length."""

    LONGEST = 300

    def __init__(self) -> None:
        super().__init__()
        self.maxdict = self.maxlist = 16
        self.maxstring = self.maxother = self.LONGEST

    def repr_float(self, value: float, _level: int) -> str:
        return repr(float(f"{value:.6g}"))

    def of(self, value: object) -> str:
        text = self.repr(value)
        if len(text) > self.LONGEST and isinstance(value, list | dict):
            return f"<{len(value):,} item{'s' * (len(value) != 1)}>"
        return text


class _Written(str):
    __slots__ = ()
    __repr__ = str.__str__


class Reply(BaseModel):
    """NaN and infinity in a reply are written as null."""

    model_config = ConfigDict(ser_json_inf_nan="null", serialize_by_alias=True, validate_by_name=True)

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Every way of printing a reply fits a screen. Its fields, and `model_dump`, have it all."""
        return ((name, _Written(_Brief().of(value))) for name, value in super().__repr_args__())


class Page(Reply, Generic[T]):
    items: list[T]
    total: int = Field(description="The items on all pages.")
    next: str | None = Field(description="The `cursor` of the next page, or null on the last.")


class Notice(Reply):
    """A warning."""

    code: str
    detail: str


class Problem(Reply):
    """An error, as in RFC 9457. The table, column, line or value at fault are fields too."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Any] = Field(init=False)

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="It is stable, so a program may test it.")
    detail: str = Field(description="For people: what is at fault, and what to do.")


class Condition(Request):
    """A test of a row's own column, of one that it looks up, or of an aggregate of a set of its rows."""

    column: str | None = Field(default=None, description="Of the path's last table. A count needs none.")
    op: Literal["=", "!=", "<", "<=", ">", ">=", "in", "is_null"]
    value: Value | list[Value] = Field(
        default=None, description="A list for `in`. With `is_null`, false finds the rows that have a value."
    )
    path: list[str] = Field(default=[], max_length=8, description="The look-ups and sets that lead to other rows.")
    aggregate: Literal["count", "sum", "mean", "min", "max"] | None = Field(
        default=None, description="For a path through a set. With no `column`, it is a count."
    )
    last: Duration | None = Field(default=None, description="Only the set's rows this recent count.")
    where: list["Condition"] = Field(default=[], description="Only the set's rows that pass these count.")

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not self.path and (self.aggregate or self.last or self.where):
            raise ValueError("`aggregate`, `last` and `where` need the `path` to a set")
        if not self.path and self.column is None:
            raise ValueError("give a `column`, or a `path`")
        return self
