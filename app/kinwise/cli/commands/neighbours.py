"""`similar`."""

from pathlib import Path
from typing import Annotated

import typer

from kinwise.cli import syntax
from kinwise.cli.command import Misuse
from kinwise.cli.files import read_examples
from kinwise.cli.options import AsJson, At, Destination, ModelName, Where, option

# As many rows, or explained rows, as fill about a screen.
NEIGHBOURS = 10
NEIGHBOURS_EXPLAINED = 3


def similar(
    name: ModelName,
    destination: Destination,
    key: Annotated[str | None, typer.Argument(help="A stored row. A composite key is written as 7,a.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show where they differ, and matching rows.")] = False,
    example: Annotated[
        Path | None,
        option(None, "FILE", "A new row, as JSON or CSV. - reads stdin.", exists=True, dir_okay=False, allow_dash=True),
    ] = None,
    limit: Annotated[
        int | None, option(None, "N", f"{NEIGHBOURS} unless given, or {NEIGHBOURS_EXPLAINED} explained.", min=1)
    ] = None,
    where: Where = None,
    weight: Annotated[list[str] | None, option(None, "PLACE=X", "Multiply a place's weight. Repeatable.")] = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """List the rows that are most like one.

    Examples:
      kinwise similar risk 4961 --explain
      kinwise similar risk 4961 --where status=bad --weight trans.balance=5
    """
    from kinwise.cli.calls import keys_of
    from kinwise.cli.session import connected
    from kinwise.cli.show.neighbours import show_neighbours
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import path_of

    rows = read_examples(example) if example else []
    if len(rows) + (key is not None) != 1:
        raise Misuse("Give one row: a key, or an --example file that holds one.")
    count = limit or (NEIGHBOURS_EXPLAINED if explain else NEIGHBOURS)
    request = syntax.given(
        k=count, where=syntax.conditions(where), weights=syntax.weights(weight), at=at, explain=explain
    )
    with connected(destination) as (connection, _):
        model = connection.call("GET", path_of("models", name))
        request |= {"example": rows[0]} if key is None else {"key": keys_of(connection, model, [key])[0]}
        reply = connection.call("POST", f"models/{name}/similar", json=request)
    if out := screen(destination, reply, as_json=as_json):
        show_neighbours(out, model, key, reply["neighbors"])
        out.warnings(reply["warnings"])


COMMANDS = (similar,)
