"""Killing a server in the middle of changes, and checking what it holds once it is started again."""

import os
import signal
import time
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Any

import httpx2

from benchmarks.errors import BenchmarkError
from benchmarks.ledger import KINDS, Change, Holdings, Rows, towards
from benchmarks.report import progress
from benchmarks.server import Server, serving


def run(kills: int, seed: int) -> Counter[str]:
    """How many kills landed where. The kinds of change take turns. The first fault stops the run."""
    kinds, held = list(KINDS), Holdings()
    landed: Counter[str] = Counter()
    cut: Change | None = None
    with TemporaryDirectory(prefix="kinwise-crashes-") as directory:
        for done in range(kills + 1):
            with serving(1, data_dir=Path(directory)) as server:
                held = check(server, Path(directory), held, cut)
                if done:
                    outcome = "whole" if cut and held == cut.after else "absent"
                    moment = f"inside {cut.kind}, found {outcome}" if cut else "just after an acknowledgement"
                    landed[moment] += 1
                    progress(f"Kill {done}: {moment}.")
                if done < kills:
                    held, cut = _kill_during(kinds[done % len(kinds)], server, held, Random(f"{seed} {done}"))
    return landed


def _kill_during(kind: str, server: Server, held: Holdings, random: Random) -> tuple[Holdings, Change | None]:
    """Time two changes of this kind, and kill within a third. Returns what was acknowledged, and what was cut."""
    seconds: list[float] = []
    while (change := towards(kind, held, random)).kind != kind or len(seconds) < 2:
        start = time.perf_counter()
        server.call(change.method, change.path, **change.request)
        if change.kind == kind:
            seconds.append(time.perf_counter() - start)
        held = change.after
    # Writing comes at the end of a change, so later moments are likelier.
    killer = Timer(min(seconds) * random.triangular(0, 1, 0.9), os.kill, (server.pid, signal.SIGKILL))
    killer.start()
    try:
        server.call(change.method, change.path, **change.request)
    except httpx2.TransportError:
        return held, change
    finally:
        killer.join()
    return change.after, None


def check(server: Server, directory: Path, acknowledged: Holdings, cut: Change | None) -> Holdings:
    """What a restarted server holds, which must be what it acknowledged, with all of the `cut` change or none."""
    models, evaluations = _items(server, "models"), _ready(_items(server, "evaluations"))
    found = Holdings(
        {
            dataset["name"]: {table: _rows(server, dataset["name"], table) for table in dataset["tables"]}
            for dataset in _items(server, "datasets")
        },
        {model["name"]: (model["dataset"], model["version"]) for model in _ready(models)},
        len(evaluations),
    )
    during = f"After a kill during {cut.method} {cut.path}" if cut else "After a kill"
    if found != acknowledged and (cut is None or found != cut.after):
        parts = [part for part, value in vars(found).items() if value != getattr(acknowledged, part)]
        raise BenchmarkError(f"{during}, the {' and '.join(parts)} are not as acknowledged.")
    if stuck := [job["id"] for job in _items(server, "jobs") if job["status"] in ("queued", "running")]:
        raise BenchmarkError(f"{during}, these jobs never end: {stuck}.")
    kept = {name: _items(server, f"models/{name}/versions") for name in found.models}
    if unsure := [name for name, versions in kept.items() if sum(each["live"] for each in versions) != 1]:
        raise BenchmarkError(f"{during}, these models do not have exactly one live version: {unsure}.")
    expected = {
        "datasets": len(found.datasets),
        "models": sum(map(len, kept.values())),
        "evaluations": len(evaluations),
    }
    for folder, count in (expected | {"scratch": 0}).items():
        names = [path.name for path in (directory / folder).iterdir()]
        if len({name.removesuffix(".wal") for name in names}) != count:
            raise BenchmarkError(f"{during}, {folder}/ should hold the files of {count}, and holds {names}.")
    for model in models:
        if model["status"] == "ready":
            server.call("POST", f"models/{model['name']}/predict", json={"keys": [1]})
        elif (model["error"] or {}).get("code") == "interrupted":
            server.call("DELETE", f"models/{model['name']}")
        else:
            raise BenchmarkError(f"{during}, model {model['name']!r} is {model['status']}: {model['error']}.")
    for evaluation in evaluations:
        server.call("GET", f"evaluations/{evaluation['id']}/predictions?limit=1")
    return found


def _items(server: Server, path: str) -> Any:
    return server.call("GET", f"{path}?limit=100000")["items"]


def _ready(items: list[Any]) -> list[Any]:
    return [item for item in items if item["status"] == "ready"]


def _rows(server: Server, dataset: str, table: str) -> Rows:
    items = _items(server, f"datasets/{dataset}/tables/{table}/rows")
    rows = {row["id"]: (row["x"], row["y"]) for row in items}
    if len(rows) < len(items):
        raise BenchmarkError(f"Table {table!r} of dataset {dataset!r} holds a key twice.")
    return rows
