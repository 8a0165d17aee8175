"""`ls` and `rm`."""

from typing import Annotated

import typer

from kinwise.cli.command import Misuse
from kinwise.cli.options import AsJson, Destination, option
from kinwise.cli.syntax import given

COLLECTIONS = ["datasets", "models", "evaluations", "jobs"]
_KINDS = "dataset, model, evaluation or job"
# What is named within another thing.
_PARTS = {"table": "dataset", "version": "model"}


def ls(
    destination: Destination,
    kind: Annotated[str | None, typer.Argument(help="datasets, models, evaluations or jobs; or a name alone.")] = None,
    name: Annotated[str | None, typer.Argument(help="A name, or the start of an id.")] = None,
    limit: Annotated[int, option(None, "N", "The most of each kind.", min=1)] = 50,
    as_json: AsJson = False,
) -> None:
    """List datasets, models, evaluations and jobs, or describe one.

    Examples:
      kinwise ls
      kinwise ls jobs
      kinwise ls risk
    """
    from kinwise.cli import calls
    from kinwise.cli.session import connected
    from kinwise.cli.show.lists import show_lists, show_one
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import fetch_pages

    if kind and name is None and not _is_kind(kind):
        kind, name = None, kind
    collections = [_collection(kind)] if kind else COLLECTIONS
    with connected(destination) as (connection, _):
        if name is None:
            pages = {collection: fetch_pages(connection, collection, limit) for collection in collections}
            reply = pages[collections[0]] if kind else pages
        else:
            collection, full = calls.find(connection, collections, name)
            reply = connection.call("GET", f"{collection}/{full}")
            has_them = collection == "models" and reply["task"] != "recommendation"
            importances = calls.importances(connection, reply) if has_them else []
    if out := screen(destination, reply, as_json=as_json):
        if name is None:
            show_lists(out, pages)
        else:
            show_one(out, collection, reply, importances)


def rm(
    kind: Annotated[str, typer.Argument(help=f"table, version, {_KINDS}.")],
    name: Annotated[str, typer.Argument(help="Its name, or the start of its id; or DATASET/TABLE, or MODEL/VERSION.")],
    destination: Destination,
    cascade: Annotated[bool, typer.Option("--cascade", help="Delete a dataset's models with it.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Delete a table even if a model reads it.")] = False,
) -> None:
    """Delete a table, a dataset, a model, a version or an evaluation, or cancel a job.

    Examples:
      kinwise rm model risk
      kinwise rm version risk/2
      kinwise rm table bank/card
      kinwise rm dataset bank --cascade
    """
    from kinwise.cli.calls import find
    from kinwise.cli.session import connected
    from kinwise.client.routes import path_of

    collection = f"{part}s" if (part := kind.removesuffix("s")) in _PARTS else _collection(kind)
    if cascade and collection != "datasets":
        raise Misuse("--cascade is only for a dataset.")
    if force and collection != "tables":
        raise Misuse("--force is only for a table.")
    owner, _, own = name.partition("/")
    if part in _PARTS and not (owner and own):
        raise Misuse(f"Name a {part} as {_PARTS[part].upper()}/{part.upper()}, not {name!r}.")
    with connected(destination) as (connection, _):
        if part in _PARTS:
            path = path_of(f"{_PARTS[part]}s", owner, collection, own)
        else:
            path = "/".join(find(connection, [collection], name))
        if collection == "jobs":
            said = f"The job is {connection.call('POST', f'{path}/cancel')['status']}."
        else:
            connection.call("DELETE", path, params=given(cascade=cascade or None, force=force or None))
            said = f"Deleted the {collection.removesuffix('s')} {name}."
    typer.echo(said)


def _is_kind(word: str) -> bool:
    return word in COLLECTIONS or f"{word}s" in COLLECTIONS


def _collection(kind: str) -> str:
    if not _is_kind(kind):
        raise Misuse(f"The kind comes first, and is {_KINDS}; not {kind!r}.")
    return f"{kind.removesuffix('s')}s"
