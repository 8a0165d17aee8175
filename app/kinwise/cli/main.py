"""The `kinwise` command: which commands it has."""

from collections.abc import Callable
from typing import Annotated

import typer

from kinwise import __version__
from kinwise.cli.command import as_command
from kinwise.cli.commands import (
    data,
    models,
    neighbours,
    predictions,
    prototypes,
    recommendations,
    reports,
    resources,
    runs,
    servers,
    tables,
    versions,
)
from kinwise.cli.options import Asking

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _add(panel: str, *commands: Callable[..., None], **wider: type) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(as_command(command, **wider))


_add("Learn", data.load, models.train, models.evaluate)
_add(
    "Ask",
    predictions.predict,
    recommendations.recommend,
    *neighbours.COMMANDS,
    *prototypes.COMMANDS,
    *reports.COMMANDS,
    destination=Asking,
)
_add("Every night", *runs.COMMANDS)
_add("Change data", data.sync, tables.correct, tables.put, tables.upsert)
_add("Look after", *versions.COMMANDS, resources.ls, resources.rm, data.backup, data.restore)
_add("Run", servers.serve, servers.worker, servers.mcp, servers.demo)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"kinwise {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Predictions, similar records and prototypes, learnt straight from related tables.

    From a folder of CSV files to explained predictions:
      kinwise load bank ./csv
      kinwise train risk --target loan.status --as-of date
      kinwise predict risk --explain

    These talk to `kinwise serve`. With no server, add --data-dir DIR to each.
    """
