"""Changes to make to a service, each with what the service must hold afterwards. Nothing here reads its replies."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

Rows = dict[int, tuple[int, str]]

# Models learn from `a`. `b` takes several writes to store.
TABLES = {"a": 60, "b": 400}
_SCHEMA = json.dumps({"tables": {table: {"primary_key": ["id"]} for table in TABLES}})
_WAIT = "wait=600"
# Of datasets, models and evaluations, and of a model's versions and runs. All are read after each kill.
_MOST = 3


@dataclass(frozen=True)
class Model:
    """`versions` has the keys that each version holds, and `runs` the version that made each run, the latest first."""

    dataset: str
    live: int
    last: int
    versions: dict[int, frozenset[int]]
    runs: tuple[int, ...] = ()


@dataclass(frozen=True)
class Holdings:
    """The rows of each dataset's tables, the ready models, and the number of ready evaluations."""

    datasets: dict[str, dict[str, Rows]] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    evaluations: int = 0


@dataclass(frozen=True)
class Change:
    """With `of_latest`, it is made to the first item that its `path` lists, whose id only the service knows."""

    kind: str
    method: str
    path: str
    after: Holdings
    request: dict[str, Any] = field(default_factory=dict)
    of_latest: bool = False


def towards(kind: str, held: Holdings, random: Random) -> Change:
    """A change of this kind, or else one that must come before it."""
    return KINDS[kind](held, random) if held.datasets else _upload(held, random)


def _rows(random: Random, keys: Any) -> Rows:
    return {key: (random.randrange(10**6), random.choice(("red", "blue"))) for key in keys}


def _new_rows(random: Random, count: int) -> Rows:
    """No key comes back once it is deleted."""
    return _rows(random, (random.getrandbits(50) for _ in range(count)))


def _without(rows: Rows, keys: list[int]) -> Rows:
    return {key: row for key, row in rows.items() if key not in keys}


def _some(random: Random, rows: Rows, count: int) -> list[int]:
    return random.sample(sorted(rows), count)


def _next_day(random: Random, rows: Rows) -> Rows:
    """Three rows are gone, ten have changed and three are new."""
    kept = _without(rows, _some(random, rows, 3))
    return kept | _rows(random, _some(random, kept, 10)) | _new_rows(random, 3)


def _csv(rows: Rows) -> str:
    return "id,x,y\n" + "".join(f"{key},{x},{y}\n" for key, (x, y) in rows.items())


def _files(tables: dict[str, Rows]) -> list[tuple[str, tuple[str, str]]]:
    return [("files", (f"{table}.csv", _csv(rows))) for table, rows in tables.items()]


def _with_tables(held: Holdings, name: str, tables: dict[str, Rows]) -> Holdings:
    return replace(held, datasets=held.datasets | {name: held.datasets.get(name, {}) | tables})


def _with_model(held: Holdings, name: str, model: Model) -> Holdings:
    return replace(held, models=held.models | {name: model})


def _any_table(held: Holdings, random: Random) -> tuple[str, str]:
    return random.choice(sorted(held.datasets)), random.choice(sorted(TABLES))


def _question(held: Holdings, random: Random) -> dict[str, Any]:
    return {"dataset": random.choice(sorted(held.datasets)), "root": "a", "target": "y", "algorithm": "knn"}


def _upload(held: Holdings, random: Random) -> Change:
    if len(held.datasets) >= _MOST:
        return _delete(held, min(held.datasets))
    name, tables = f"d{random.getrandbits(40)}", {table: _new_rows(random, size) for table, size in TABLES.items()}
    form = {"data": {"name": name, "schema": _SCHEMA}, "files": _files(tables)}
    return Change("upload", "POST", "datasets", _with_tables(held, name, tables), form)


def _sync(held: Holdings, random: Random) -> Change:
    name = random.choice(sorted(held.datasets))
    tables = {table: _next_day(random, rows) for table, rows in held.datasets[name].items()}
    return Change("sync", "POST", f"datasets/{name}/sync", _with_tables(held, name, tables), {"files": _files(tables)})


def _replace_table(held: Holdings, random: Random) -> Change:
    name, table = _any_table(held, random)
    rows = _next_day(random, held.datasets[name][table])
    after = _with_tables(held, name, {table: rows})
    return Change("table replacement", "PUT", f"datasets/{name}/tables/{table}", after, {"content": _csv(rows)})


def _upsert(held: Holdings, random: Random) -> Change:
    name, table = _any_table(held, random)
    old = held.datasets[name][table]
    rows = _rows(random, _some(random, old, 20)) | _new_rows(random, 5)
    after = _with_tables(held, name, {table: old | rows})
    return Change("row upsert", "POST", f"datasets/{name}/tables/{table}/rows", after, {"content": _csv(rows)})


def _delete_rows(held: Holdings, random: Random, chosen: tuple[str, str] | None = None) -> Change:
    name, table = chosen or _any_table(held, random)
    old = held.datasets[name][table]
    if len(old) < TABLES[table] - 10:
        return _upsert(held, random)
    keys = _some(random, old, 2)
    after = _with_tables(held, name, {table: _without(old, keys)})
    path = f"datasets/{name}/tables/{table}/rows/delete"
    return Change("row deletion", "POST", path, after, {"json": {"keys": keys}})


def _delete(held: Holdings, name: str) -> Change:
    datasets = {other: tables for other, tables in held.datasets.items() if other != name}
    models = {other: model for other, model in held.models.items() if model.dataset != name}
    after = replace(held, datasets=datasets, models=models)
    if models == held.models:
        return Change("dataset deletion", "DELETE", f"datasets/{name}", after)
    return Change("cascade deletion", "DELETE", f"datasets/{name}?cascade=true", after)


def _delete_unused(held: Holdings, random: Random) -> Change:
    unused = sorted(set(held.datasets) - {model.dataset for model in held.models.values()})
    return _delete(held, random.choice(unused)) if unused else _upload(held, random)


def _train(held: Holdings, random: Random) -> Change:
    if len(held.models) >= _MOST:
        return _delete_model(held, max(held.models), random)
    name, question = f"m{random.getrandbits(40)}", _question(held, random)
    model = Model(question["dataset"], 1, 1, {1: frozenset(held.datasets[question["dataset"]]["a"])})
    after = _with_model(held, name, model)
    return Change("training", "POST", f"models?{_WAIT}", after, {"json": question | {"name": name}})


def _evaluate(held: Holdings, random: Random) -> Change:
    if held.evaluations >= _MOST:
        return _delete_evaluation(held, random)
    after = replace(held, evaluations=held.evaluations + 1)
    return Change("evaluation", "POST", f"evaluations?{_WAIT}", after, {"json": _question(held, random)})


def _delete_evaluation(held: Holdings, random: Random) -> Change:
    if not held.evaluations:
        return _evaluate(held, random)
    after = replace(held, evaluations=held.evaluations - 1)
    return Change("evaluation deletion", "DELETE", "evaluations", after, of_latest=True)


def _of_a_model(change: Callable[[Holdings, str, Random], Change]) -> Callable[[Holdings, Random], Change]:
    """It is made to the first model by name, so that the changes that must come before it add up."""
    return lambda held, random: change(held, min(held.models), random) if held.models else _train(held, random)


def _retrain(held: Holdings, name: str, random: Random, promote: str = "always") -> Change:
    """Each version that holds deleted rows is fitted again without them, in the same commit."""
    model = held.models[name]
    today, new = frozenset(held.datasets[model.dataset]["a"]), model.last + 1
    if any(2 * len(keys & today) < len(keys) for keys in model.versions.values()):
        return _delete_model(held, name, random)
    if len(model.versions) >= _MOST:
        return _delete_version(held, name, random)
    cleaned = {version: keys & today for version, keys in model.versions.items()}
    live = new if promote == "always" else model.live
    after = _with_model(held, name, replace(model, live=live, last=new, versions=cleaned | {new: today}))
    kind = "retraining that erases" if cleaned != model.versions else _RETRAININGS[promote]
    body = {"json": {"promote": promote, "force": True}}
    return Change(kind, "POST", f"models/{name}/retrain?{_WAIT}", after, body)


def _erase(held: Holdings, name: str, random: Random) -> Change:
    if (change := _retrain(held, name, random)).kind in _RETRAININGS.values():
        return _delete_rows(held, random, (held.models[name].dataset, "a"))
    return change


def _promote(held: Holdings, name: str, random: Random) -> Change:
    model = held.models[name]
    if (version := max(model.versions)) == model.live:
        return _retrain(held, name, random, "never")
    after = _with_model(held, name, replace(model, live=version))
    return Change("promotion by hand", "POST", f"models/{name}/versions/{version}/promote", after)


def _roll_back(held: Holdings, name: str, random: Random) -> Change:
    model = held.models[name]
    if (version := min(model.versions)) == model.live:
        return _retrain(held, name, random)
    after = _with_model(held, name, replace(model, live=version))
    return Change("rollback", "POST", f"models/{name}/versions/{version}/promote", after)


def _delete_version(held: Holdings, name: str, random: Random) -> Change:
    model = held.models[name]
    if not (others := sorted(model.versions.keys() - {model.live})):
        return _retrain(held, name, random)
    version = random.choice(others)
    left = {other: keys for other, keys in model.versions.items() if other != version}
    after = _with_model(held, name, replace(model, versions=left))
    return Change("version deletion", "DELETE", f"models/{name}/versions/{version}", after)


def _delete_model(held: Holdings, name: str, _: Random) -> Change:
    after = replace(held, models={other: model for other, model in held.models.items() if other != name})
    return Change("model deletion", "DELETE", f"models/{name}", after)


def _run(held: Holdings, name: str, random: Random) -> Change:
    model = held.models[name]
    if len(model.runs) >= _MOST:
        return _delete_run(held, name, random)
    after = _with_model(held, name, replace(model, runs=(model.live, *model.runs)))
    return Change("run", "POST", f"models/{name}/runs?{_WAIT}", after)


def _delete_run(held: Holdings, name: str, random: Random) -> Change:
    if not (model := held.models[name]).runs:
        return _run(held, name, random)
    after = _with_model(held, name, replace(model, runs=model.runs[1:]))
    return Change("run deletion", "DELETE", f"models/{name}/runs", after, of_latest=True)


_RETRAININGS = {"always": "retraining that promotes", "never": "retraining that holds back"}
KINDS: dict[str, Callable[[Holdings, Random], Change]] = {
    "upload": _upload,
    "sync": _sync,
    "table replacement": _replace_table,
    "row upsert": _upsert,
    "row deletion": _delete_rows,
    "dataset deletion": _delete_unused,
    "cascade deletion": _of_a_model(lambda held, name, _: _delete(held, held.models[name].dataset)),
    "training": _train,
    "retraining that promotes": _of_a_model(_retrain),
    "retraining that holds back": _of_a_model(lambda held, name, random: _retrain(held, name, random, "never")),
    "retraining that erases": _of_a_model(_erase),
    "promotion by hand": _of_a_model(_promote),
    "rollback": _of_a_model(_roll_back),
    "version deletion": _of_a_model(_delete_version),
    "model deletion": _of_a_model(_delete_model),
    "run": _of_a_model(_run),
    "run deletion": _of_a_model(_delete_run),
    "evaluation": _evaluate,
    "evaluation deletion": _delete_evaluation,
}
