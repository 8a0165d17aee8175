"""`refresh`, `run`, `runs` and `track-record`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kinwise.cli import syntax
from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, At, Destination, ModelName, Where, option
from kinwise.errors import InvalidInput, KinwiseError, NotFound

if TYPE_CHECKING:
    from kinwise.client.connection import Connection

# As many lines as fill about a screen.
TOP_LINES = 20
# The exit code when the scores were delivered, but by the old version because retraining failed.
RETRAINING_FAILED = 3
_FROM, _TO = "Where to read", "Where to write"

Limit = Annotated[int | None, option(None, "N", f"Show this many: {TOP_LINES} unless given.", min=1, max=100_000)]
Table = Annotated[str | None, option(_TO, "NAME", "The database's table, which is replaced.")]
DbSchema = Annotated[str | None, option(_TO, "NAME", "Its schema, if not the default one.")]
Force = Annotated[bool, option(_TO, None, "Even if Kinwise did not write that table.", "--force")]


def refresh(
    name: ModelName,
    destination: Destination,
    source: Annotated[
        str | None, option(_FROM, "URL", "A database, a folder or a file.", "--from", envvar="KINWISE_REFRESH_FROM")
    ] = None,
    from_table: Annotated[list[str] | None, option(_FROM, "NAME", "Only this table. Repeat for more.")] = None,
    from_schema: Annotated[str | None, option(_FROM, "NAME", "The database's schema, if not the default one.")] = None,
    to: Annotated[str | None, option(_TO, "URL", "A database.", envvar="KINWISE_REFRESH_TO")] = None,
    table: Annotated[str | None, option(_TO, "NAME", "Its table: MODEL_predictions unless given.")] = None,
    db_schema: DbSchema = None,
    force: Force = False,
    promote: Annotated[
        Literal["if_not_worse", "always", "never"], typer.Option(help="When a new version goes live.")
    ] = "if_not_worse",
    no_retrain: Annotated[bool, typer.Option("--no-retrain", help="Score with the live version as it is.")] = False,
    no_explain: Annotated[
        bool, typer.Option("--no-explain", help="Leave out the reasons, which take longest.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Do a night's work: sync, retrain if there is something new, score every row, and write back.

    Exits with 0 if the scores were delivered, 3 if they were but retraining failed, and 1 if they were not.

    Examples:
      kinwise refresh churn --from postgresql://me@db.example.com/shop --to postgresql://me@db.example.com/shop
      kinwise refresh churn --from ./exports --to sqlite:///scores.db --table churn --json
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.runs import show_refreshed
    from kinwise.cli.show.terminal import screen, warn
    from kinwise.client.refresh import Night
    from kinwise.client.sources import find_sources

    # A variable that is not set leaves an empty word, and then a night would pass with nothing done.
    if "" in (source, to):
        raise Misuse(f"{'--from' if source == '' else '--to'} is empty. Give a URL, or leave it out.")
    if (not to and (table or db_schema or force)) or (not source and (from_table or from_schema)):
        raise Misuse("--table, --db-schema and --force need --to; --from-table and --from-schema need --from.")
    night = Night(name, promote=None if no_retrain else promote, explain=not no_explain)
    try:
        with night.step("check"):
            try:
                if source:
                    night.sources = find_sources([source]).choosing(from_table or (), from_schema)
            except OSError as error:
                raise InvalidInput(f"--from cannot be read: {error.strerror}.", code="bad_source") from error
            if to:
                night.write_to(to, table, db_schema=db_schema, force=force)
            with connected(destination) as (connection, report):
                night.work(connection, report)
    except KinwiseError as error:
        failure: KinwiseError | None = error
    else:
        failure = None
    summary = night.summary.model_dump(mode="json")
    if out := screen(destination, summary, as_json=as_json):
        show_refreshed(out, summary)
    warn(summary["warnings"])
    if failure:
        raise failure
    if summary["status"] == "retraining_failed":
        raise typer.Exit(RETRAINING_FAILED)


def run(
    name: ModelName,
    destination: Destination,
    at: At = None,
    version: Annotated[int | None, option(None, "N", "The version that scores, if not the live one.", min=1)] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Keep each row's three main reasons too.")] = False,
    k: Annotated[int | None, option(None, "N", "A recommender: each list's length.", "-k", min=1)] = None,
    new_only: Annotated[bool, typer.Option("--new-only", help="A recommender: leave out what a row has had.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score every row, and keep the scores for the track record.

    Examples:
      kinwise run churn --explain
      kinwise run churn --at 2025-01-01
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.runs import show_run
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import follow_job, path_of, start_job

    route = path_of("models", name, "runs")
    request = {"at": at, "version": version, "explain": explain, "k": k, "new_only": new_only or None}
    with connected(destination) as (connection, report):
        queued = start_job(connection, route, json=request)
        made = follow_job(connection, queued, f"{route}/{queued['id']}", report)
    if out := screen(destination, made, as_json=as_json):
        show_run(out, made)


def runs(
    name: ModelName,
    destination: Destination,
    id: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The start of a run's id, or latest.")] = None,
    where: Where = None,
    sort: Annotated[str | None, option(None, "COLUMN", "Rank by this; -COLUMN puts the largest first.")] = None,
    limit: Limit = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete the run.")] = False,
    output: Annotated[str | None, option(_TO, "FILE|URL", "A .csv or .parquet file, or a database.")] = None,
    table: Table = None,
    db_schema: DbSchema = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """List a model's runs; or read, export or delete one.

    Examples:
      kinwise runs churn
      kinwise runs churn latest --where '_probability>0.8'
      kinwise runs churn 3f9a --output scores.parquet
      kinwise runs churn 3f9a --delete
    """
    from kinwise.cli.calls import ranking
    from kinwise.cli.output import output_of
    from kinwise.cli.session import connected
    from kinwise.cli.show.runs import show_runs, show_scores
    from kinwise.cli.show.terminal import screen
    from kinwise.cli.words import Words
    from kinwise.client.routes import fetch_pages, path_of

    if id is None and (where or sort or delete or output):
        raise Misuse("Say which run: the start of its id, or latest.")
    if delete and (where or sort or limit or output):
        raise Misuse("--delete takes no other option.")
    route, conditions = path_of("models", name, "runs"), syntax.conditions(where)
    target = output_of(output, table, db_schema, force=force, as_json=as_json)
    with connected(destination) as (connection, report):
        if id is None:
            reply = fetch_pages(connection, route, limit or TOP_LINES)
        else:
            reply = found = _find_run(connection, route, id)
            route, query = f"{route}/{found['id']}", ranking(found, conditions, sort, None)
            if delete:
                connection.call("DELETE", route)
            elif target:
                target.download(connection, f"{route}/predictions", query | syntax.given(limit=limit), report)
            else:
                reply = fetch_pages(connection, f"{route}/predictions", limit or TOP_LINES, **query)
                words = Words.of(connection.call("GET", path_of("models", name)))
    if target:
        target.tell(destination, as_json=as_json)
    elif out := screen(destination, reply, as_json=as_json):
        if delete:
            out.say(f"Deleted the run {reply['id']}.")
        elif id is None:
            show_runs(out, name, reply)
        else:
            show_scores(out, name, reply, words)


def track_record(name: ModelName, destination: Destination, limit: Limit = None, as_json: AsJson = False) -> None:
    """Show what each run promised, beside what then happened.

    Example:
      kinwise track-record churn
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.runs import show_track_record
    from kinwise.cli.show.terminal import screen
    from kinwise.cli.words import Words
    from kinwise.client.routes import fetch_pages, path_of

    with connected(destination) as (connection, _):
        page = fetch_pages(connection, path_of("models", name, "track-record"), limit or TOP_LINES)
        words = Words.of(connection.call("GET", path_of("models", name)))
    if out := screen(destination, page, as_json=as_json):
        show_track_record(out, name, page, words)


def _find_run(connection: "Connection", route: str, start: str) -> dict[str, Any]:
    from kinwise.client.routes import fetch_pages

    if start == "latest":
        return dict(connection.call("GET", f"{route}/latest"))
    found = [run for run in fetch_pages(connection, route)["items"] if start and run["id"].startswith(start)]
    if not found:
        raise NotFound(f"No run's id starts with {start!r}. `kinwise runs MODEL` lists them.", code="unknown_run")
    if len(found) > 1:
        raise Misuse(f"The ids of {len(found)} runs start with {start!r}. Give more of it.")
    return dict(found[0])


COMMANDS = (refresh, run, runs, track_record)
