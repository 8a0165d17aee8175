"""`retrain`, `versions` and `promote`."""

from typing import Annotated

import typer

from kinwise.cli.options import AsJson, Destination, ModelName, option


def retrain(
    name: ModelName,
    destination: Destination,
    promote: Annotated[str, option(None, "WHEN", "always, never or if_not_worse.")] = "if_not_worse",
    force: Annotated[bool, typer.Option("--force", help="Make a version even if there is nothing new.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train a model again on today's data. The new version goes live unless it is worse.

    Examples:
      kinwise retrain risk
      kinwise retrain risk --promote never
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import screen
    from kinwise.cli.show.versions import show_retrained
    from kinwise.client.routes import retrain_model

    with connected(destination) as (connection, report):
        model = retrain_model(connection, name, {"promote": promote.replace("-", "_"), "force": force}, report)
    if out := screen(destination, model, as_json=as_json):
        show_retrained(out, model)


def versions(
    name: ModelName,
    destination: Destination,
    numbers: Annotated[list[int] | None, typer.Argument(metavar="[VERSION]...", help="Compare only these.")] = None,
    compare: Annotated[bool, typer.Option("--compare", help="Score them on rows that none learnt from.")] = False,
    as_json: AsJson = False,
) -> None:
    """List a model's versions, or compare them on the same rows.

    Examples:
      kinwise versions risk
      kinwise versions risk --compare
      kinwise versions risk 2 3
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import screen
    from kinwise.cli.show.versions import show_comparison, show_versions
    from kinwise.client.routes import fetch_pages, path_of

    with connected(destination) as (connection, _):
        if compare or numbers:
            path = path_of("models", name, "version-comparison")
            reply = connection.call("GET", path, params={"version": numbers or []})
        else:
            reply = fetch_pages(connection, path_of("models", name, "versions"))
    if out := screen(destination, reply, as_json=as_json):
        if compare or numbers:
            show_comparison(out, reply)
        else:
            show_versions(out, name, reply)


def promote(
    name: ModelName,
    version: Annotated[int, typer.Argument(metavar="VERSION", help="Its number.")],
    destination: Destination,
    as_json: AsJson = False,
) -> None:
    """Make a version the live one: one that was held back, or an older one, to roll back.

    Example:
      kinwise promote risk 2
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import path_of

    with connected(destination) as (connection, _):
        model = connection.call("POST", path_of("models", name, "versions", str(version), "promote"))
    if out := screen(destination, model, as_json=as_json):
        out.say(f"Version {version} of {name} is live.")


COMMANDS = (retrain, versions, promote)
