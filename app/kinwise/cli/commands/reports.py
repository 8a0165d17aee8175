"""`held-out` and `groups`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from kinwise.cli import files, syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, Destination, ModelName, Where, option

# As many lines as fill about a screen.
TOP_LINES = 20

Limit = Annotated[int | None, option(None, "N", f"Show this many: {TOP_LINES} unless given.", min=1, max=100_000)]


def held_out(
    name: ModelName,
    destination: Destination,
    where: Where = None,
    sort: Annotated[str, option(None, "COLUMN", "Rank by this; -COLUMN puts the largest first.")] = "-_error",
    limit: Limit = None,
    output: Annotated[
        Path | None, option(None, "FILE", "Write all to a .csv or .parquet file.", dir_okay=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the out-of-sample predictions behind a model's metrics, the worst mistakes first.

    Examples:
      kinwise held-out risk --where '_actual=bad'
      kinwise held-out risk --output held-out.csv
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.reports import show_held_out
    from kinwise.cli.show.terminal import screen, warn
    from kinwise.client.routes import fetch_pages, path_of

    if output and (as_json or limit or output.suffix.lower() not in files.MEDIA_TYPES):
        raise Misuse("--output takes a file that ends in .csv or .parquet, and no --json or --limit.")
    query = {"where": json.dumps(syntax.conditions(where)), "sort": sort}
    with connected(destination) as (connection, _):
        route = path_of("models", name, "held-out")
        if output:
            suffix = output.suffix.lower()
            with files.atomic_file(output) as file:
                params = query | {"format": suffix[1:]}
                warn(connection.download("GET", route, file, files.MEDIA_TYPES[suffix], params=params))
        else:
            page = fetch_pages(connection, route, limit or TOP_LINES, **query)
            model = connection.call("GET", path_of("models", name))
    if output:
        typer.echo(files.written(output))
    elif out := screen(destination, page, as_json=as_json):
        show_held_out(out, model, page, sort)


def groups(
    name: ModelName,
    destination: Destination,
    by: Annotated[str, option(None, "COLUMN", "As gender, client.gender or account.district.region.")],
    where: Where = None,
    edges: Annotated[str | None, option(None, "X,Y", "Where to cut numbers or times, as 25,62.")] = None,
    label: Annotated[str | None, option(None, "CLASS", "The class that the rates are about.", "--class")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Compare the held-out predictions for each value of a column, which the model need not read.

    Examples:
      kinwise groups risk --by gender
      kinwise groups risk --by age --edges 25,62
      kinwise groups risk --by client.gender --where 'disp.type=OWNER'
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.reports import show_groups
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import fetch_pages, path_of

    query = {"by": by, "where": json.dumps(syntax.conditions(where))}
    query |= syntax.given(**{"edges": syntax.parts(edges) if edges else None, "class": label})
    with connected(destination) as (connection, _):
        reply = fetch_pages(connection, path_of("models", name, "groups"), limit or TOP_LINES, **query)
    if out := screen(destination, reply, as_json=as_json):
        show_groups(out, reply)


COMMANDS = (held_out, groups)
