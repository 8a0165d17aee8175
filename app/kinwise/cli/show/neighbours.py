"""Neighbours."""

from typing import Any

from kinwise.cli.show.predictions import other_columns
from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import percent, row_label

# What is shown of one neighbour, so that it fits a screen.
_PARTS = 6
_MATCHES = 3
_MATCH_COLUMNS = 6


def show_neighbours(out: Screen, model: dict[str, Any], key: str | None, neighbours: list[dict[str, Any]]) -> None:
    if not neighbours:
        out.say("No row matches.")
        return
    root, target = model["request"]["root"], model["request"].get("target")
    out.title(f"Most like {'the example' if key is None else f'{root} {key}'}")
    columns = sorted(other_columns(neighbours), key=lambda column: column != target)
    later = ["then"] if any("label" in one for one in neighbours) else []
    rows = [
        [row_label(one), f"{one['similarity']:.3f}", *(one.get("label") for _ in later), *map(one["row"].get, columns)]
        for one in neighbours
    ]
    out.table([root, "similarity", *later, *columns], rows, needed=3)
    for one in neighbours:
        if one["parts"] is not None:
            _explain(out, root, "example" if key is None else key, one)


def _explain(out: Screen, root: str, own: str, neighbour: dict[str, Any]) -> None:
    other, distance = row_label(neighbour), neighbour["distance"]
    out.title(f"{root} {other}, at a distance of {distance:.3f}")
    if parts := [part for part in neighbour["parts"][:_PARTS] if part["distance"] > 0]:
        rows = [(p["attribute"], p["value"], p["neighbor_value"], percent(p["distance"] / distance)) for p in parts]
        out.table(["differs most in", own, other, "share"], rows)
    sets: dict[str, list[dict[str, Any]]] = {}
    for match in neighbour["matches"] or ():
        sets.setdefault("/".join(match["path"]), []).append(match)
    for path, matches in sets.items():
        columns = list(matches[0]["row"])[:_MATCH_COLUMNS]
        pairs = [
            [whose, *map(match[side].get, columns)]
            for match in matches[:_MATCHES]
            for whose, side in ((own, "row"), (f"~ {other}", "neighbor_row"))
        ]
        out.table([f"paired {path}", *columns], pairs, needed=2)
