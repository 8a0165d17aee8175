"""Changes to make to a service, each with what the service must hold afterwards. Nothing here reads its replies."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

Rows = dict[int, tuple[int, str]]

TABLES = ("a", "b")
_SCHEMA = json.dumps({"tables": {table: {"primary_key": ["id"]} for table in TABLES}})
_WAIT = "wait=600"


@dataclass(frozen=True)
class Holdings:
    """The rows of each dataset's tables, the dataset and version of each ready model, and the ready evaluations."""

    datasets: dict[str, dict[str, Rows]] = field(default_factory=dict)
    models: dict[str, tuple[str, int]] = field(default_factory=dict)
    evaluations: int = 0


@dataclass(frozen=True)
class Change:
    kind: str
    method: str
    path: str
    after: Holdings
    request: dict[str, Any] = field(default_factory=dict)


def towards(kind: str, held: Holdings, random: Random) -> Change:
    """A change of this kind, or else one that must come before it."""
    if not held.datasets:
        return _upload(held, random)
    if kind == "upload" and len(held.datasets) > 2:
        return _cascade(held, min(held.datasets))
    if kind in ("retraining", "model deletion", "cascade deletion") and not held.models:
        return _train(held, random)
    if kind == "dataset deletion" and not _unused(held):
        return _upload(held, random)
    return KINDS[kind](held, random)


def _rows(random: Random, ids: Any) -> Rows:
    return {key: (random.randrange(10**6), random.choice(("red", "blue"))) for key in ids}


def _table(random: Random, table: str) -> Rows:
    """Models learn from `a`, which is small. `b` takes a while to write."""
    return _rows(random, range(1, random.randrange(60, 90) * (1 if table == "a" else 50)))


def _csv(rows: Rows) -> str:
    return "id,x,y\n" + "".join(f"{key},{x},{y}\n" for key, (x, y) in rows.items())


def _with_table(held: Holdings, name: str, table: str, rows: Rows) -> Holdings:
    return replace(held, datasets=held.datasets | {name: held.datasets[name] | {table: rows}})


def _any_table(held: Holdings, random: Random) -> tuple[str, str]:
    return random.choice(sorted(held.datasets)), random.choice(TABLES)


def _unused(held: Holdings) -> list[str]:
    return sorted(set(held.datasets) - {dataset for dataset, _ in held.models.values()})


def _question(held: Holdings, random: Random) -> dict[str, Any]:
    return {"dataset": random.choice(sorted(held.datasets)), "root": "a", "target": "y", "algorithm": "knn"}


def _upload(held: Holdings, random: Random) -> Change:
    name, tables = f"d{random.getrandbits(40)}", {table: _table(random, table) for table in TABLES}
    files = [("files", (f"{table}.csv", _csv(rows))) for table, rows in tables.items()]
    after = replace(held, datasets=held.datasets | {name: tables})
    return Change("upload", "POST", "datasets", after, {"data": {"name": name, "schema": _SCHEMA}, "files": files})


def _replace_table(held: Holdings, random: Random) -> Change:
    name, table = _any_table(held, random)
    rows = _table(random, table)
    after = _with_table(held, name, table, rows)
    return Change("table replacement", "PUT", f"datasets/{name}/tables/{table}", after, {"content": _csv(rows)})


def _upsert(held: Holdings, random: Random) -> Change:
    name, table = _any_table(held, random)
    old = held.datasets[name][table]
    rows = _rows(random, range(max(old) - 20, max(old) + 20))
    after = _with_table(held, name, table, old | rows)
    return Change("row upsert", "POST", f"datasets/{name}/tables/{table}/rows", after, {"content": _csv(rows)})


def _delete_rows(held: Holdings, random: Random) -> Change:
    name, _ = _any_table(held, random)
    old = held.datasets[name]["b"]
    keys = random.sample(sorted(old), len(old) // 50 + 1)
    after = _with_table(held, name, "b", {key: old[key] for key in old.keys() - keys})
    return Change("row deletion", "POST", f"datasets/{name}/tables/b/rows/delete", after, {"json": {"keys": keys}})


def _train(held: Holdings, random: Random) -> Change:
    name, question = f"m{random.getrandbits(40)}", _question(held, random)
    after = replace(held, models=held.models | {name: (question["dataset"], 1)})
    return Change("training", "POST", f"models?{_WAIT}", after, {"json": question | {"name": name}})


def _retrain(held: Holdings, random: Random) -> Change:
    name = random.choice(sorted(held.models))
    dataset, version = held.models[name]
    after = replace(held, models=held.models | {name: (dataset, version + 1)})
    return Change(
        "retraining", "POST", f"models/{name}/retrain?{_WAIT}", after, {"json": {"promote": "always", "force": True}}
    )


def _evaluate(held: Holdings, random: Random) -> Change:
    after = replace(held, evaluations=held.evaluations + 1)
    return Change("evaluation", "POST", f"evaluations?{_WAIT}", after, {"json": _question(held, random)})


def _delete_model(held: Holdings, random: Random) -> Change:
    name = random.choice(sorted(held.models))
    after = replace(held, models={other: model for other, model in held.models.items() if other != name})
    return Change("model deletion", "DELETE", f"models/{name}", after)


def _cascade(held: Holdings, name: str) -> Change:
    datasets = {other: tables for other, tables in held.datasets.items() if other != name}
    models = {other: model for other, model in held.models.items() if model[0] != name}
    after = replace(held, datasets=datasets, models=models)
    if models == held.models:
        return Change("dataset deletion", "DELETE", f"datasets/{name}", after)
    return Change("cascade deletion", "DELETE", f"datasets/{name}?cascade=true", after)


KINDS: dict[str, Callable[[Holdings, Random], Change]] = {
    "upload": _upload,
    "training": _train,
    "cascade deletion": lambda held, random: _cascade(held, random.choice(sorted(held.models.values()))[0]),
    "table replacement": _replace_table,
    "row upsert": _upsert,
    "retraining": _retrain,
    "row deletion": _delete_rows,
    "model deletion": _delete_model,
    "evaluation": _evaluate,
    "dataset deletion": lambda held, random: _cascade(held, random.choice(_unused(held))),
}
