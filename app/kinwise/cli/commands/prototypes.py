"""`prototypes` and `rename-segment`."""

from typing import Annotated

import typer

from kinwise.cli.options import AsJson, Destination, ModelName, option


def prototypes(
    name: ModelName,
    destination: Destination,
    limit: Annotated[int, option(None, "N", "How many, the largest first.", min=1)] = 20,
    top: Annotated[int, option(None, "N", "The traits and weights to show for each.", min=1)] = 3,
    as_json: AsJson = False,
) -> None:
    """List the real rows that stand for the others, or a clustering's segments.

    Example:
      kinwise prototypes risk --top 5
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.prototypes import show_prototypes
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import fetch_pages, path_of

    with connected(destination) as (connection, _):
        model = connection.call("GET", path_of("models", name))
        page = fetch_pages(connection, path_of("models", name, "prototypes"), limit, weights=top)
    if out := screen(destination, page, as_json=as_json):
        show_prototypes(out, model, page, top)


def rename_segment(
    model: ModelName,
    label: Annotated[str, typer.Argument(metavar="SEGMENT", help="Its label, such as 2.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name. An empty one brings back a generated one.")],
    destination: Destination,
    as_json: AsJson = False,
) -> None:
    """Give a segment a name, which it keeps through retraining.

    Example:
      kinwise rename-segment kinds 2 "Loyal customers"
    """
    from kinwise.cli.session import connected
    from kinwise.cli.show.terminal import screen
    from kinwise.client.routes import path_of

    with connected(destination) as (connection, _):
        segment = connection.call("PATCH", path_of("models", model, "segments", label), json={"name": name or None})
    if out := screen(destination, segment, as_json=as_json):
        out.say(f"Segment {segment['label']} of {model} is now named: {segment['name']}")
        out.next(["prototypes", model])


COMMANDS = (prototypes, rename_segment)
