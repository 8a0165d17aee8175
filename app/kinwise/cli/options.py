"""The options that several commands take."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from kinwise.client import DEFAULT_URL


def option(panel: str | None, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


_WHERE = "Where to work"

AsJson = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")]
At = Annotated[str | None, option(None, "TIME", "For a question about the future: when it is asked.")]
Where = Annotated[list[str] | None, option(None, "TEST", "Only rows that pass, as 'amount>=5000'. Repeat for more.")]


@dataclass(frozen=True)
class Destination:
    """A server, or a data directory."""

    context: typer.Context
    url: Annotated[
        str | None, option(_WHERE, "URL", "The service.", "--url", envvar="KINWISE_URL", show_default=DEFAULT_URL)
    ] = None
    api_key: Annotated[str | None, option(_WHERE, "KEY", "Its key, if it has one.", envvar="KINWISE_API_KEY")] = None
    data_dir: Annotated[Path | None, option(_WHERE, "DIR", "A data directory, with no server.", file_okay=False)] = None

    def __post_init__(self) -> None:
        if self.data_dir and self._url_is_typed:
            self.context.fail("Give --url or --data-dir, not both.")

    @property
    def words(self) -> list[str]:
        """What another command needs, to work in the same place."""
        if self.data_dir:
            return ["--data-dir", str(self.data_dir)]
        return ["--url", self.url] if self.url and self._url_is_typed else []

    @property
    def _url_is_typed(self) -> bool:
        source = self.context.get_parameter_source("url")
        return source is not None and source.name == "COMMANDLINE"


@dataclass(frozen=True)
class Asking(Destination):
    """A destination, and which version of the model answers there."""

    version: Annotated[int | None, option(None, "N", "Ask this version, and not the live one.", min=1)] = None
