"""What a tool is, and the arguments that several have."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from pydantic import Field, model_validator

from kinwise.cli.assistant.transcript import Transcript
from kinwise.cli.calls import keys_of
from kinwise.cli.text import key_text
from kinwise.client.connection import Connection
from kinwise.client.routes import path_of
from kinwise_schemas.common import Key, Request

MOST_ROWS = 50
Limit = Annotated[int, Field(ge=1, le=MOST_ROWS, description="How many to list.")]


class Tool(Request):
    """Its name is the tool's, its docstring the description, and its fields the arguments."""

    read_only: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _unquoted(cls, given: Any) -> Any:
        """Some hosts send a list or an object as JSON text."""
        return {name: _parsed(value) for name, value in given.items()} if isinstance(given, dict) else given

    def answer(self, connection: Connection, out: Transcript) -> None:
        raise NotImplementedError

    def sent(self, *names: str) -> dict[str, Any]:
        """Those of these arguments that were given, or all, as the API takes them."""
        return self.model_dump(mode="json", include=set(names) or None, exclude_unset=True, by_alias=True)


class ModelTool(Tool):
    model: str = Field(description="The model's name.")

    def path(self, *route: str) -> str:
        return path_of("models", self.model, *route)


def typed_keys(connection: Connection, model: dict[str, Any], keys: Sequence[Key]) -> list[Any]:
    """Replies write a composite key as `7,a`, so that is taken too."""
    return keys_of(connection, model, list(map(key_text, keys)))


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
