"""Neighbours, duplicates and outliers."""

from collections.abc import Mapping
from typing import Any

from kinwise.cli.show.predictions import other_columns
from kinwise.cli.show.terminal import Screen
from kinwise.cli.text import counted, key_text, percent, row_label

# What is shown of one neighbour, so that it fits a screen.
_PARTS = 6
_MATCHES = 3
_MATCH_COLUMNS = 6


def show_similar(out: Screen, model: dict[str, Any], request: dict[str, Any], reply: Mapping[str, Any]) -> None:
    root = model["request"]["root"]
    if "like" in request:
        liked, disliked = (" and ".join(map(key_text, request.get(field, ()))) for field in ("like", "unlike"))
        _neighbours(out, model, f"{root} {liked}" + f", unlike {disliked}" * bool(disliked), "", reply["neighbors"])
    elif "example" in request:
        _neighbours(out, model, "the example", "example", reply["neighbors"])
    else:
        for result in reply.get("results") or [{"key": request["key"], **reply}]:
            key = key_text(result["key"])
            _neighbours(out, model, f"{root} {key}", key, result["neighbors"])
    out.warnings(reply["warnings"])


def _neighbours(out: Screen, model: dict[str, Any], what: str, own: str, neighbours: list[dict[str, Any]]) -> None:
    out.title(f"Most like {what}")
    if not neighbours:
        out.say("No row matches.")
        return
    root, target = model["request"]["root"], model["request"].get("target")
    columns = sorted(other_columns(neighbours), key=lambda column: column != target)
    extras: dict[str, list[Any]] = {}
    if any("label" in one for one in neighbours):
        extras["then"] = [one.get("label") for one in neighbours]
    if "closest" in neighbours[0]:
        extras["closest to"] = [key_text(one["closest"]) for one in neighbours]
    rows = [
        [row_label(one), f"{one['similarity']:.3f}", *more, *map(one["row"].get, columns)]
        for one, *more in zip(neighbours, *extras.values(), strict=True)
    ]
    out.table([root, "similarity", *extras, *columns], rows, needed=3)
    for one in neighbours:
        if one["parts"] is not None:
            _explain(out, root, own, one)


def _explain(out: Screen, root: str, own: str, neighbour: dict[str, Any]) -> None:
    other, distance = row_label(neighbour), neighbour["distance"]
    out.title(f"{root} {other}, at a distance of {distance:.3f}")
    if parts := [part for part in neighbour["parts"][:_PARTS] if part["distance"] > 0]:
        rows = [(p["name"], p["value"], p["neighbor_value"], percent(p["distance"] / distance)) for p in parts]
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


def show_duplicates(out: Screen, root: str, page: dict[str, Any]) -> None:
    """Show each pair as two lines. The second has only what differs, and cells are never rounded."""
    if not (columns := page["columns"]):
        out.say(f"Table {root} has no columns of its own to compare.")
        return
    if not page["items"]:
        out.say(f"No two rows of {root} look like one record. --min-similarity 0.3 shows more doubtful pairs.")
        return
    out.title(f"Probably one record: {len(page['items']):,} of {counted(page['total'], 'pair')}")
    differing = {each["column"] for pair in page["items"] for each in pair["differences"]}
    columns, rows = sorted(columns, key=lambda column: column not in differing), []
    for pair in page["items"]:
        theirs = {each["column"]: _cell(each["b"]) for each in pair["differences"]}
        rows.append(
            [key_text(pair["a"]), f"{pair['similarity']:.3f}", *(_cell(pair["a_row"][name]) for name in columns)]
        )
        rows.append([f"~ {key_text(pair['b'])}", "", *(theirs.get(name, "=") for name in columns)])
    out.table([root, "similarity", *columns], rows, needed=3)


def _cell(value: object) -> object:
    return str(value) if isinstance(value, float) else value


def show_outliers(out: Screen, root: str, page: dict[str, Any]) -> None:
    if page["items"]:
        out.title(f"The most unusual {len(page['items']):,} of {counted(page['total'], 'row')}")
        rows = [
            [key_text(item["key"]), f"{item['score']:.2f}", text] if n == 0 else ["", "", text]
            for item in page["items"]
            for n, text in enumerate([each["text"] for each in item["unusual"]] or ["Nothing stands out"])
        ]
        out.table([root, "score", "what is unusual"], rows)
        out.say("An ordinary row scores about 1.", "dim", gap=True)
    else:
        out.say("No row matches.")
    out.warnings(page["warnings"])
