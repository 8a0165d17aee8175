"""What all the Python client's calls share: its connection, queries and progress."""

import atexit
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self, get_args

import pyarrow as pa
from rich.console import Console
from rich.text import Text

from kinwise.client import DEFAULT_URL
from kinwise.client.answers import as_frame
from kinwise.client.connection import Connection, Report, connect
from kinwise.client.routes import fetch_pages
from kinwise.errors import Conflict, InvalidInput
from kinwise.frames import Frame, jsonable
from kinwise_schemas.common import Condition

Frames = Literal["pandas", "polars", "arrow"]
File = str | os.PathLike[str]
Where = Sequence[Condition | Mapping[str, Any]]
Progress = bool | Callable[[str, float | None], Any]
"""Whether to show it if there is a terminal; or a function of what is being done, and the share done if known."""


class Session:
    # A view of another client, its `_owner`, asks one version of any model.
    _owner: "Session | None" = None
    _version: int | None = None

    def __init__(
        self,
        url: str | None = None,
        *,
        api_key: str | None = None,
        data_dir: File | None = None,
        frames: Frames | None = None,
    ) -> None:
        if url is not None and data_dir is not None:
            raise InvalidInput("Give `url` or `data_dir`, not both.", code="invalid_value")
        usable = [name for name in get_args(Frames) if name == "arrow" or find_spec(name)]
        if frames not in (None, *usable):
            detail = f"`frames` is {frames!r}, and must be a library that is installed: {', '.join(usable)}."
            raise InvalidInput(detail, code="invalid_value")
        self._frames = frames or usable[0]
        opened = connect(
            url or os.environ.get("KINWISE_URL") or DEFAULT_URL,
            api_key=os.environ.get("KINWISE_API_KEY") if api_key is None else api_key,
            data_dir=None if data_dir is None else Path(data_dir).expanduser(),
        )
        self._parts = ExitStack()
        self._opened: Connection | None = self._parts.enter_context(opened)
        if data_dir is not None:
            atexit.register(self.close)

    def close(self) -> None:
        """Let go of the server or the data directory. One that is still open is closed when Python exits."""
        if self._owner:
            return
        atexit.unregister(self.close)
        self._opened = None
        self._parts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(self, method: str, path: str, *, params: Mapping[str, Any] | None = None, json: Any = None) -> Any:
        """Call any JSON route, such as `/v1/jobs`, and return its reply as it is. `path` is not escaped."""
        query = None if params is None else query_of(params)
        below = path.removeprefix("/").removeprefix("v1/")
        return self._connection.call(method, below, params=query, json=jsonable(json))

    @property
    def _connection(self) -> Connection:
        if self._owner:
            return self._owner._connection.at_version(self._version)
        if self._opened is None:
            raise Conflict("This client is closed. Make another.", code="client_closed")
        return self._opened

    def _all_pages(self, path: str, most: int | None = None, **params: Any) -> dict[str, Any]:
        return fetch_pages(self._connection, path, most, **query_of(params))

    def _frame(self, table: pa.Table) -> Frame:
        return as_frame(table, self._frames)


def query_of(params: Mapping[str, Any]) -> dict[str, Any]:
    """URL parameters, without those that are None and with `where` as JSON."""
    query = {name: value for name, value in jsonable(params).items() if value is not None}
    if not isinstance(query.get("where", ""), str):
        query["where"] = json.dumps(query["where"])
    return query


@contextmanager
def reporting(progress: Progress) -> Iterator[Report]:
    if callable(progress):
        yield lambda doing, done, total: progress(doing, done / total if total else None)
    elif progress and (console := Console(stderr=True, force_jupyter=False)).is_terminal:
        with console.status("Starting") as line:
            yield lambda doing, done, total: line.update(Text(f"{doing} ({done / total:.0%})" if total else doing))
    else:
        yield lambda doing, done, total: None
