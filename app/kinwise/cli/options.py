"""The options that every client command takes."""

from pathlib import Path
from typing import Annotated

import typer

Url = Annotated[str, typer.Option(envvar="KINWISE_URL", help="The service to talk to.")]
ApiKey = Annotated[str | None, typer.Option(envvar="KINWISE_API_KEY", help="The service's key, if it has one.")]
DataDir = Annotated[Path | None, typer.Option(file_okay=False, help="Work on this data directory, with no server.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]


def check_one_target(context: typer.Context, data_dir: Path | None) -> None:
    """`--data-dir` outranks KINWISE_URL, but contradicts `--url`."""
    source = context.get_parameter_source("url")
    if data_dir and source and source.name == "COMMANDLINE":
        context.fail("Give --url or --data-dir, not both.")
