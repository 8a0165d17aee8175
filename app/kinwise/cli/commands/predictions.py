"""`predict`."""

from pathlib import Path
from typing import Annotated

import typer

from kinwise.cli import files, syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, At, Destination, ModelName, Where, option

# As many rows, or explained rows, as fill about a screen.
TOP_ROWS = 20
TOP_EXPLAINED = 3
_OUTPUT = "Where to write"
_WHAT_IF = "What if (each is repeatable, and nothing is stored)"


def predict(
    name: ModelName,
    destination: Destination,
    keys: Annotated[list[str] | None, typer.Argument(help="Stored rows. A composite key is written as 7,a.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Give the reasons, precedents and evidence.")] = False,
    examples: Annotated[
        Path | None,
        option(None, "FILE", "New rows, as JSON or CSV. - reads stdin.", exists=True, dir_okay=False, allow_dash=True),
    ] = None,
    changes: Annotated[
        list[str] | None,
        option(_WHAT_IF, "COLUMN=X", "Try another value; a looked-up one as account.region=X.", "--set"),
    ] = None,
    change: Annotated[list[str] | None, option(_WHAT_IF, "EDIT", "Change a related row: 'sale[17]:amount=5'.")] = None,
    remove: Annotated[list[str] | None, option(_WHAT_IF, "EDIT", "Remove a related row: 'sale[17]'.")] = None,
    add: Annotated[list[str] | None, option(_WHAT_IF, "EDIT", "Add a related row: 'sale:amount=5,units=2'.")] = None,
    where: Where = None,
    sort: Annotated[str | None, option(None, "COLUMN", "Rank by this; -COLUMN puts the largest first.")] = None,
    limit: Annotated[
        int | None, option(None, "N", f"{TOP_ROWS} unless given, or {TOP_EXPLAINED} explained.", min=1, max=100_000)
    ] = None,
    at: At = None,
    output: Annotated[str | None, option(_OUTPUT, "FILE|URL", "A .csv or .parquet file, or a database.")] = None,
    table: Annotated[str | None, option(_OUTPUT, "NAME", "The database's table, which is replaced.")] = None,
    db_schema: Annotated[str | None, option(_OUTPUT, "NAME", "Its schema, if not the default one.")] = None,
    force: Annotated[bool, option(_OUTPUT, None, "Even if Kinwise did not write that table.", "--force")] = False,
    as_json: AsJson = False,
) -> None:
    """Predict the top rows, rows by key, or new examples, and say why.

    Examples:
      kinwise predict risk --where 'status is null' --explain
      kinwise predict risk 4961 --set amount=50000 --add account.trans:balance=900
      kinwise predict risk --explain --output reasons.csv
      kinwise predict risk --examples new.csv --output scored.csv
      kinwise predict risk --explain --output postgresql://me@db.example.com/bank --table risk
    """
    from kinwise.cli import calls
    from kinwise.cli.output import output_of
    from kinwise.cli.session import connected
    from kinwise.cli.show.predictions import file_rows, show_predictions, show_ranking
    from kinwise.cli.show.terminal import screen, warn
    from kinwise.client.routes import fetch_pages, path_of

    if sum(map(bool, (keys, examples, where or sort or limit))) > 1:
        raise Misuse("Give keys, or --examples, or rank the rows with --where, --sort and --limit: only one.")
    conditions, values = syntax.conditions(where), syntax.assignments(changes, "--set")
    edits = [*syntax.edits(change, "--change"), *syntax.edits(remove, "--remove"), *syntax.edits(add, "--add")]
    tried = syntax.given(set=values, edits=edits)
    request = syntax.given(examples=examples and files.read_examples(examples), at=at, explain=explain) | tried
    target = output_of(output, table, db_schema, force=force, as_json=as_json)
    with connected(destination) as (connection, report):
        model = connection.call("GET", path_of("models", name))
        route, query, page = f"models/{name}/predictions", calls.ranking(model, conditions, sort, at), None
        report("Predicting", 0, None)
        if keys:
            request["keys"] = calls.keys_of(connection, model, keys)
        elif target and not (examples or tried):
            reply = None
            target.download(connection, route, query | syntax.given(explain=explain, limit=limit), report)
        elif not examples:
            usual = None if output else TOP_EXPLAINED if explain else TOP_ROWS
            reply = page = fetch_pages(connection, route, limit or usual, **query)
            connection = connection.at_version(page["version"])
            if explain or tried:
                request["keys"] = [item["key"] for item in page["items"]]
        if asked := "keys" in request or "examples" in request:
            reply = calls.predict(connection, name, request, report)
        if reply and tried and "keys" in request and not (output or as_json):
            stored = calls.predict(
                connection, name, syntax.given(at=at) | {"keys": request["keys"], "explain": False}, report
            )
            for item, before in zip(reply["predictions"], stored["predictions"], strict=True):
                item["before"] = before
        if target and reply:
            items = reply["predictions" if asked else "items"]
            if page and not tried:
                pairs = zip(page["items"], items, strict=True)
                items = [row | {"explanation": item.get("explanation")} for row, item in pairs]
            target.write(file_rows(items, request.get("examples"), reply["version"]), connection, model, report)
            warn(reply["warnings"])
    if target:
        target.tell(destination, as_json=as_json)
    elif reply and (out := screen(destination, reply, as_json=as_json)):
        if asked:
            show_predictions(out, model, reply, page)
        else:
            show_ranking(out, model, reply, query.get("sort"))
