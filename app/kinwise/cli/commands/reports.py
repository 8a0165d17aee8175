"""`held-out`, `groups`, `attributes` and `report`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from kinwise.cli import files, syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, At, Destination, ModelName, Where, option

# As many lines as fill about a screen.
TOP_LINES = 20
# As many rows as fit side by side.
SHOWN_ROWS = 3

Limit = Annotated[int | None, option(None, "N", f"Show this many: {TOP_LINES} unless given.", min=1, max=100_000)]
Output = Annotated[
    Path | None, option(None, "FILE", "Write all, or --limit, to a .csv or .parquet file.", dir_okay=False)
]


def held_out(
    name: ModelName,
    destination: Destination,
    where: Where = None,
    sort: Annotated[str, option(None, "COLUMN", "Rank by this; -COLUMN puts the largest first.")] = "-_error",
    limit: Limit = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """List the out-of-sample predictions behind a model's metrics, the worst mistakes first.

    Examples:
      kinwise held-out risk --where '_actual=bad'
      kinwise held-out risk --output held-out.csv
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.reports import show_held_out
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import fetch_pages, path_of

    route, query = path_of("models", name, "held-out"), {"where": json.dumps(syntax.conditions(where)), "sort": sort}
    if output:
        _save(destination, route, query, output, limit, as_json=as_json)
        return
    with connected(destination) as (connection, _):
        page = fetch_pages(connection, route, limit or TOP_LINES, **query)
        model = connection.call("GET", path_of("models", name))
    if out := screen(destination, page, as_json=as_json):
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
    from kinwise.cli.words import Words
    from kinwise.client.routes import fetch_pages, path_of

    query = {"by": by, "where": json.dumps(syntax.conditions(where))}
    query |= syntax.given(**{"edges": syntax.parts(edges) if edges else None, "class": label})
    with connected(destination) as (connection, _):
        reply = fetch_pages(connection, path_of("models", name, "groups"), limit or TOP_LINES, **query)
        words = Words.of(connection.call("GET", path_of("models", name)))
    if out := screen(destination, reply, as_json=as_json):
        show_groups(out, reply, words)


def attributes(
    name: ModelName,
    destination: Destination,
    where: Where = None,
    at: At = None,
    limit: Annotated[
        int | None, option(None, "N", f"Show this many: {SHOWN_ROWS} unless given.", min=1, max=100_000)
    ] = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Show or export what a model sees of each row, in the columns' own units.

    Examples:
      kinwise attributes risk --where 'loan_id=4961'
      kinwise attributes risk --output attributes.parquet
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.reports import show_attributes
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import fetch_pages, path_of

    query = syntax.given(where=json.dumps(syntax.conditions(where)), at=at)
    if output:
        _save(destination, path_of("models", name, "attributes"), query, output, limit, as_json=as_json)
        return
    with connected(destination) as (connection, _):
        page = fetch_pages(connection, path_of("models", name, "attributes"), limit or SHOWN_ROWS, **query)
    if out := screen(destination, page, as_json=as_json):
        show_attributes(out, page)


def report(
    name: ModelName,
    destination: Destination,
    output: Annotated[
        Path | None, option(None, "FILE", "The .html file: MODEL-report.html unless given.", dir_okay=False)
    ] = None,
    by: Annotated[list[str] | None, option(None, "COLUMN", "Compare groups by this. Repeat for more.")] = None,
    no_rows: Annotated[bool, typer.Option("--no-rows", help="Leave out real rows and small groups.")] = False,
) -> None:
    """Write a report on a model as one HTML file, to send to someone with no access.

    Examples:
      kinwise report risk
      kinwise report risk --no-rows --by duration --output board.html
    """
    from kinwise.cli.session import connected
    from kinwise.client.routes import path_of

    route, output = path_of("models", name, "report"), output or Path(f"{name}-report.html")
    if output.suffix.lower() not in (".html", ".htm"):
        raise Misuse("--output takes a file that ends in .html. For a PDF, print that from a browser.")
    with connected(destination) as (connection, _), files.atomic_file(output) as file:
        connection.download("GET", route, file, "text/html", params={"rows": not no_rows, "by": by or []})
    holds = "It holds no rows." if no_rows else "It holds real rows: --no-rows leaves them out."
    typer.echo(f"{files.written(output)} {holds}")


def _save(
    destination: Destination, route: str, query: dict[str, Any], output: Path, limit: int | None, *, as_json: bool
) -> None:
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import warn

    if as_json or (suffix := output.suffix.lower()) not in files.MEDIA_TYPES:
        raise Misuse("--output takes a file that ends in .csv or .parquet, and no --json.")
    query = query | syntax.given(limit=limit)
    with connected(destination) as (connection, _), files.atomic_file(output) as file:
        warn(connection.download("GET", route, file, files.MEDIA_TYPES[suffix], params=query | {"format": suffix[1:]}))
    typer.echo(files.written(output))


COMMANDS = (held_out, groups, attributes, report)
