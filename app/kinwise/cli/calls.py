"""What takes more than one call to the service."""

import json
from typing import Any

from kinwise.cli.command import Misuse
from kinwise.cli.question import only_dataset, with_root
from kinwise.cli.syntax import given, parts
from kinwise.client.connection import Connection, Report
from kinwise.client.routes import BATCH, fetch_pages, path_of, predict_in_batches
from kinwise.errors import NotFound, suggest
from kinwise_schemas.explanations import MOST_EXPLAINED

TOP_IMPORTANCES = 8
# Explanations are large, and small batches keep the progress bar moving.
_EXPLAINED_BATCH = MOST_EXPLAINED // 10


def complete_question(connection: Connection, body: dict[str, Any]) -> dict[str, Any]:
    """A question, with the dataset and the root that it can only mean."""
    name = body.get("dataset") or only_dataset([one["name"] for one in fetch_pages(connection, "datasets")["items"]])
    return with_root(body | {"dataset": name}, connection.call("GET", path_of("datasets", str(name)))["tables"])


def importances(connection: Connection, model: dict[str, Any]) -> list[dict[str, Any]]:
    if not model["metrics"]:
        return []
    return list(fetch_pages(connection, f"models/{model['name']}/importances", TOP_IMPORTANCES)["items"])


def keys_of(connection: Connection, model: dict[str, Any], texts: list[str]) -> list[Any]:
    """Typed keys as a request holds them. Commas split a key only if the root's key is composite."""
    if model["dataset"] and any("," in text for text in texts):
        root = connection.call("GET", f"datasets/{model['dataset']}")["tables"].get(model["request"]["root"], {})
        if len(root.get("primary_key") or ()) > 1:
            return list(map(parts, texts))
    return texts


def ranking(model: dict[str, Any], where: list[dict[str, Any]], sort: str | None, at: str | None) -> dict[str, str]:
    """The query for all rows: unless `sort` says otherwise, the most probable or the highest first."""
    usual = {"classification": "-_probability", "regression": "-_prediction"}.get(model["task"])
    return given(where=json.dumps(where) if where else None, sort=sort or usual, at=at)


def predict(connection: Connection, name: str, request: dict[str, Any], report: Report) -> dict[str, Any]:
    return predict_in_batches(
        connection, name, request, batch=_EXPLAINED_BATCH if request["explain"] else BATCH, report=report
    )


def find(connection: Connection, collections: list[str], name: str) -> tuple[str, str]:
    """The collection and full name of the one thing that has this name, or whose id starts with it."""
    known = [
        (collection, item.get("name") or item["id"], "id" in item)
        for collection in collections
        for item in fetch_pages(connection, collection)["items"]
    ]
    found = [one for one in known if one[1] == name] or [one for one in known if one[2] and one[1].startswith(name)]
    if not (name and found):
        what = collections[0].removesuffix("s") if len(collections) == 1 else "dataset, model, evaluation or job"
        names = [full for _, full, is_id in known if not is_id or len(collections) == 1]
        raise NotFound(f"There is no {what} {name!r}. {suggest(name, names)}", code="unknown_name")
    if len(found) > 1:
        choices = " or ".join(f"`{collection.removesuffix('s')} {full}`" for collection, full, _ in found[:5])
        raise Misuse(f"{name!r} can mean several things. Say {choices}.")
    return found[0][:2]
