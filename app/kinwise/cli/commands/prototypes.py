"""`prototypes`."""

from typing import Annotated

from kinwise.cli.options import AsJson, Destination, ModelName, option


def prototypes(
    name: ModelName,
    destination: Destination,
    limit: Annotated[int, option(None, "N", "How many, the largest first.", min=1)] = 20,
    top: Annotated[int, option(None, "N", "The weights or traits to show for each.", min=1)] = 3,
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
        page = fetch_pages(connection, f"models/{name}/prototypes", limit)
    if out := screen(destination, page, as_json=as_json):
        show_prototypes(out, model, page, top)


COMMANDS = (prototypes,)
