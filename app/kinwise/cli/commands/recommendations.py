"""`recommend`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from kinwise.cli import files, syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, At, Destination, ModelName, option

# As many lists as fill about a screen.
FIRST_ROWS = 3


def recommend(
    name: ModelName,
    destination: Destination,
    keys: Annotated[list[str] | None, typer.Argument(help="Stored rows. A composite key is written as 7,a.")] = None,
    item: Annotated[list[str] | None, option(None, "KEY", "List the rows for this item instead. Repeatable.")] = None,
    limit: Annotated[int, option(None, "N", "The length of each list.", min=1)] = 10,
    new_only: Annotated[bool, typer.Option("--new-only", help="Leave out what a row has had.")] = False,
    where: Annotated[list[str] | None, option(None, "TEST", "List only what passes. Repeat for more.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say what speaks for each entry.")] = False,
    at: At = None,
    output: Annotated[
        Path | None, option(None, "FILE", "Write all rows' lists to a .csv or .parquet file.", dir_okay=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the items that rows will choose, or the rows that will choose an item.

    Examples:
      kinwise recommend next 17850 --explain
      kinwise recommend next --item 85123A --new-only
      kinwise recommend next --output lists.csv
    """
    from kinwise.cli.calls import keys_of
    from kinwise.cli.session import connected
    from kinwise.cli.show.recommendations import show_lists
    from kinwise.cli.show.terminal import screen, warn
    from kinwise.client.recommend_calls import lists_in_batches
    from kinwise.client.routes import fetch_pages, path_of

    if sum(map(bool, (keys, item, output))) > 1:
        raise Misuse("Give keys, or --item, or --output for all rows: only one.")
    if output and (as_json or output.suffix.lower() not in files.MEDIA_TYPES):
        raise Misuse("--output takes a file that ends in .csv or .parquet, and no --json.")
    conditions = syntax.conditions(where)
    options = syntax.given(k=limit, at=at, new_only=new_only or None, explain=explain)
    query, every = options | {"where": json.dumps(conditions)}, path_of("models", name, "recommendations")
    with connected(destination) as (connection, report):
        model = connection.call("GET", path_of("models", name))
        report("Recommending", 0, None)
        if output:
            suffix = output.suffix.lower()
            with files.atomic_file(output) as file:
                params = query | {"format": suffix[1:]}
                warn(connection.download("GET", every, file, files.MEDIA_TYPES[suffix], params=params))
        elif keys or item:
            keyed = model | {"request": {"root": model["item_table"]}} if item else model
            request = options | {"keys": keys_of(connection, keyed, keys or item or []), "where": conditions}
            reply = lists_in_batches(connection, name, "audience" if item else "recommend", request)
        else:
            reply = fetch_pages(connection, every, FIRST_ROWS, **query)
    if output:
        typer.echo(files.written(output))
    elif out := screen(destination, reply, as_json=as_json):
        show_lists(out, model, reply)
