"""What a model sees of each row."""

from typing import Any

from pydantic import Field

from kinwise_schemas.common import Key, Notice, Page, Reply
from kinwise_schemas.models import Unit


class AttributeColumn(Reply):
    attribute: str = Field(description="Its name in a row's `values`, and in a file's header.")
    name: str = Field(description="In words.")
    unit: Unit | None
    fitted: bool = Field(description="Whether it is a score that was learnt from the target.")


class AttributeRow(Reply):
    key: Key
    at: str | None
    values: dict[str, Any] = Field(description="By the `attribute` of each of the page's `columns`.")


class AttributePage(Page[AttributeRow]):
    columns: list[AttributeColumn]
    warnings: list[Notice]
