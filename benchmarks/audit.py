"""Holding a restarted server to the ledger: its rows, versions, runs, jobs and files."""

from pathlib import Path
from typing import Any

from benchmarks.errors import BenchmarkError
from benchmarks.ledger import Holdings, Rows
from benchmarks.server import Server


def check(server: Server, directory: Path, *possible: Holdings) -> Holdings:
    """Which of these the server holds. Anything else is a fault. What a kill interrupted is then deleted."""
    datasets = {
        dataset["name"]: {
            name: _rows(server, dataset["name"], name, table) for name, table in dataset["tables"].items()
        }
        for dataset in _items(server, "datasets")
    }
    models, evaluations = _ready(server, "models", "name"), _ready(server, "evaluations")
    versions = {name: _items(server, f"models/{name}/versions") for name in models}
    runs = {name: _ready(server, f"models/{name}/runs") for name in models}
    found = {
        "datasets": datasets,
        "models": {name: (model["dataset"], model["version"]) for name, model in models.items()},
        "versions": {
            name: {each["version"]: (each["examples"], each["live"]) for each in versions[name]} for name in models
        },
        "runs": {name: tuple(run["version"] for run in runs[name].values()) for name in models},
        "evaluations": len(evaluations),
    }
    wrong = [[part for part, value in _shown(each).items() if value != found[part]] for each in possible]
    if all(wrong):
        raise BenchmarkError(f"The {' and '.join(wrong[0])} are not as acknowledged.")
    held = possible[wrong.index([])]
    newest = server.call("GET", "jobs?limit=10")["items"]
    if stuck := [job["id"] for job in newest if job["status"] in ("queued", "running")]:
        raise BenchmarkError(f"These jobs never end: {stuck}.")
    _check_files(directory, held)
    for name, model in held.models.items():
        today = held.datasets[model.dataset]["a"]
        if server.call("POST", f"models/{name}/predict", json={"keys": [min(today)]})["version"] != model.live:
            raise BenchmarkError(f"Model {name!r} does not answer with its live version, {model.live}.")
        for version in model.versions.keys() - {model.live}:
            server.call("POST", f"models/{name}/predict?version={version}", json={"keys": [min(today)]})
        for run in runs[name]:
            server.call("GET", f"models/{name}/runs/{run}/predictions?limit=1")
    for evaluation in evaluations:
        server.call("GET", f"evaluations/{evaluation}/predictions?limit=1")
    return held


def _shown(held: Holdings) -> dict[str, object]:
    models = held.models.items()
    return {
        "datasets": held.datasets,
        "models": {name: (model.dataset, model.live) for name, model in models},
        "versions": {
            name: {version: (len(keys), version == model.live) for version, keys in model.versions.items()}
            for name, model in models
        },
        "runs": {name: model.runs for name, model in models},
        "evaluations": held.evaluations,
    }


def _check_files(directory: Path, held: Holdings) -> None:
    expected = {
        "datasets": len(held.datasets),
        "models": sum(len(model.versions) for model in held.models.values()),
        "runs": sum(len(model.runs) for model in held.models.values()),
        "evaluations": held.evaluations,
        "scratch": 0,
    }
    for folder, count in expected.items():
        names = [path.name for path in (directory / folder).iterdir()]
        if len({name.removesuffix(".wal") for name in names}) != count:
            raise BenchmarkError(f"{folder}/ should hold the files of {count}, and holds {names}.")
    others = {path.name.removesuffix(".wal") for path in directory.iterdir()} - {*expected, "catalog.duckdb", "reserve"}
    if others:
        raise BenchmarkError(f"These files are left over: {sorted(others)}.")


def _items(server: Server, path: str) -> Any:
    return server.call("GET", f"{path}?limit=100000")["items"]


def _ready(server: Server, path: str, identity: str = "id") -> dict[str, Any]:
    """The ready items of a list. Any other must have been interrupted, and is deleted."""
    ready = {}
    for item in _items(server, path):
        if item["status"] == "ready":
            ready[item[identity]] = item
        elif (item["error"] or {}).get("code") == "interrupted":
            server.call("DELETE", f"{path}/{item[identity]}")
        else:
            raise BenchmarkError(f"{path}/{item[identity]} is {item['status']}: {item['error']}.")
    return ready


def _rows(server: Server, dataset: str, table: str, described: dict[str, Any]) -> Rows:
    items = _items(server, f"datasets/{dataset}/tables/{table}/rows")
    rows = {row["id"]: (row["x"], row["y"]) for row in items}
    if not len(rows) == len(items) == described["rows"]:
        counts = f"{len(items)} rows with {len(rows)} keys, and is said to hold {described['rows']}"
        raise BenchmarkError(f"Table {table!r} of dataset {dataset!r} holds {counts}.")
    return rows
