"""`similar`, `duplicates` and `outliers`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from kinwise.cli import files, syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, At, Destination, ModelName, Where, option

# As many rows, or explained rows, as fill about a screen.
NEIGHBOURS = 10
NEIGHBOURS_EXPLAINED = 3
LISTED = 10

Listed = Annotated[int | None, option(None, "N", f"{LISTED} unless given, or all in a file.", min=1)]
Output = Annotated[Path | None, option(None, "FILE", "Write them to a .csv or .parquet file.", dir_okay=False)]


def similar(
    name: ModelName,
    destination: Destination,
    keys: Annotated[list[str] | None, typer.Argument(help="Stored rows. A composite key is written as 7,a.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show where they differ, and matching rows.")] = False,
    example: Annotated[
        Path | None,
        option(None, "FILE", "A new row, as JSON or CSV. - reads stdin.", exists=True, dir_okay=False, allow_dash=True),
    ] = None,
    like: Annotated[list[str] | None, option(None, "KEY", "One list, of more rows like these. Repeatable.")] = None,
    unlike: Annotated[list[str] | None, option(None, "KEY", "With --like: keep away from it. Repeatable.")] = None,
    limit: Annotated[
        int | None, option(None, "N", f"{NEIGHBOURS} unless given, or {NEIGHBOURS_EXPLAINED} explained.", min=1)
    ] = None,
    where: Where = None,
    weight: Annotated[list[str] | None, option(None, "PLACE=X", "Multiply a place's weight. Repeatable.")] = None,
    at: At = None,
    output: Annotated[
        Path | None, option(None, "FILE", "Write every row's neighbours to a .csv or .parquet file.", dir_okay=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the rows that are most like one, like each of several, or like several together.

    Examples:
      kinwise similar risk 4961 --explain
      kinwise similar risk 4961 --where status=bad --weight trans.balance=5
      kinwise similar risk --like 4953 --like 4956 --unlike 4961
      kinwise similar risk --limit 5 --output neighbours.csv
    """
    from kinwise.cli.calls import keys_of
    from kinwise.cli.session import connected
    from kinwise.cli.show.neighbours import show_similar
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import path_of
    from kinwise.client.similar_calls import similar_in_batches

    rows = files.read_examples(example) if example else []
    if len(rows) + sum(map(bool, (keys, like, output))) != 1:
        raise Misuse("Give one of these: a key or several, an --example file that holds one row, --like, or --output.")
    if unlike and not like:
        raise Misuse("--unlike goes with --like.")
    count, conditions = limit or (NEIGHBOURS_EXPLAINED if explain else NEIGHBOURS), syntax.conditions(where)
    if output:
        if explain or weight or as_json:
            raise Misuse("--output takes no --explain, --weight or --json.")
        _save(destination, name, "neighbors", output, syntax.given(k=count, where=_json(conditions), at=at))
        return
    request = syntax.given(k=count, where=conditions, weights=syntax.weights(weight), at=at, explain=explain)
    with connected(destination) as (connection, _):
        model = connection.call("GET", path_of("models", name))
        lists = syntax.given(keys=keys, like=like, unlike=unlike)
        request |= {field: keys_of(connection, model, texts) for field, texts in lists.items()}
        if rows:
            request["example"] = rows[0]
        elif len(keys or ()) == 1:
            (request["key"],) = request.pop("keys")
        reply = similar_in_batches(connection, name, request)
    if out := screen(destination, reply, as_json=as_json):
        show_similar(out, model, request, reply)


def duplicates(
    name: ModelName,
    destination: Destination,
    where: Where = None,
    min_similarity: Annotated[
        float | None, option(None, "X", "Lower it to see more doubtful pairs.", min=0, max=1)
    ] = None,
    column: Annotated[list[str] | None, option(None, "COLUMN", "Compare only this column. Repeatable.")] = None,
    limit: Listed = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """List the pairs of rows that are probably one record, the likeliest first.

    Examples:
      kinwise duplicates people
      kinwise duplicates people --column name --column born --output pairs.csv
    """
    from kinwise.cli.show.neighbours import show_duplicates

    query = syntax.given(where=_json(syntax.conditions(where)), min_similarity=min_similarity, column=column)
    _list(destination, name, "duplicates", query, show_duplicates, limit=limit, output=output, as_json=as_json)


def outliers(
    name: ModelName,
    destination: Destination,
    where: Where = None,
    limit: Listed = None,
    at: At = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """List the most unusual rows, and say what is unusual about each.

    Examples:
      kinwise outliers risk --where 'amount>=5000'
      kinwise outliers risk --output unusual.csv
    """
    from kinwise.cli.show.neighbours import show_outliers

    query = syntax.given(where=_json(syntax.conditions(where)), at=at)
    _list(destination, name, "outliers", query, show_outliers, limit=limit, output=output, as_json=as_json)


def _json(conditions: list[dict[str, Any]]) -> str | None:
    return json.dumps(conditions) if conditions else None


def _list(
    destination: Destination,
    name: str,
    route: str,
    query: dict[str, Any],
    show: Callable[..., None],
    *,
    limit: int | None,
    output: Path | None,
    as_json: bool,
) -> None:
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import fetch_pages, path_of

    if output:
        if as_json:
            raise Misuse("--output writes a file, and takes no --json.")
        _save(destination, name, route, output, query | syntax.given(limit=limit))
        return
    with connected(destination) as (connection, report):
        model = connection.call("GET", path_of("models", name))
        report("Comparing", 0, None)
        page = fetch_pages(connection, path_of("models", name, route), limit or LISTED, **query)
    if out := screen(destination, page, as_json=as_json):
        show(out, model["request"]["root"], page)


def _save(destination: Destination, name: str, route: str, output: Path, query: dict[str, Any]) -> None:
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import warn
    from kinwise.client.routes import path_of

    if (suffix := output.suffix.lower()) not in files.MEDIA_TYPES:
        raise Misuse("--output takes a file that ends in .csv or .parquet.")
    with connected(destination) as (connection, report), files.atomic_file(output) as file:
        report("Comparing", 0, None)
        path, params = path_of("models", name, route), query | {"format": suffix[1:]}
        warn(connection.download("GET", path, file, files.MEDIA_TYPES[suffix], params=params))
    typer.echo(files.written(output))


COMMANDS = (similar, duplicates, outliers)
