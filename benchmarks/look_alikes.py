"""Look-alikes as lists: what a batch saves, and how many true duplicates and planted outliers are found."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
from sklearn.ensemble import IsolationForest

from benchmarks import dirty
from benchmarks.business.sides import fresh_server
from benchmarks.dirty import Row
from benchmarks.report import progress, table
from benchmarks.server import Server
from benchmarks.sets import DataSet

T = TypeVar("T")
Line = tuple[str, str, str, str]

HEADINGS = ("table", "what is measured", "Kinwise", "beside")
SIZES = (3000, 30_000)
_SINGLE_CALLS = 200
_OUTLIERS = 30


def run(data: Path) -> str:
    rows = []
    with fresh_server() as server:
        for part in (partial(_products, folder=data), _planted_duplicates, _planted_outliers):
            for line in part(server):
                rows.append(line)
                progress(" | ".join(line))
    return table(HEADINGS, rows, threads=1)


def _timed(server: Server, work: Callable[[], T]) -> tuple[T, float]:
    started = server.cpu_seconds()
    return work(), server.cpu_seconds() - started


def _pairs(server: Server) -> list[tuple[Any, Any]]:
    return [(each["a"], each["b"]) for each in server.call("GET", "models/m/duplicates?limit=100000")["items"]]


def _similar(server: Server, **request: Any) -> Any:
    return server.call("POST", "models/m/similar", json=request)


def _products(server: Server, folder: Path) -> Iterator[Line]:
    shop = DataSet.read(folder / "retail_next")
    server.upload(shop)
    server.train({"name": "m", "dataset": shop.name, "root": "product"})
    with gzip.open(shop.files["product"], "rt", encoding="utf-8") as file:
        described = {row["product_id"]: row["description"] for row in csv.DictReader(file)}
    keys, name = list(described), f"{len(described):,} retail products"
    _similar(server, key=keys[0])
    _, singly = _timed(server, lambda: [_similar(server, key=key) for key in keys[:_SINGLE_CALLS]])
    batch, at_once = _timed(server, lambda: _similar(server, keys=keys))
    _, exported = _timed(server, lambda: server.http.get("/v1/models/m/neighbors").raise_for_status())
    calls = f"a call for each: {singly * len(keys) / _SINGLE_CALLS:.0f} s"
    yield name, "10 neighbours of each, by `keys`; as a file", f"{at_once:.1f} s; {exported:.1f} s", calls
    counts = Counter(described.values())
    twins = [key for key, text in described.items() if counts[text] > 1]
    # The likeliest pair comes last, so that it stays.
    partners = {x: y for a, b in _pairs(server)[::-1] for x, y in ((a, b), (b, a))}
    nearest = {each["key"]: each["neighbors"][0]["key"] for each in batch["results"]}
    ours, theirs = (
        sum(described.get(each.get(key, "")) == described[key] for key in twins) for each in (partners, nearest)
    )
    yield name, f"Of {len(twins)} with a twin description, the twin is first", f"{ours}", f"`similar`: {theirs}"


def _load(server: Server, rows: list[Row]) -> None:
    """Make the model `m`, with no target, of one table."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    for dataset in server.call("GET", "datasets")["items"]:
        server.call("DELETE", f"datasets/{dataset['name']}?cascade=true")
    server.call("POST", "datasets", data={"name": "d"}, files=[("files", ("t.csv", text.getvalue()))])
    server.train({"name": "m", "dataset": "d", "root": "t"})


def _planted_duplicates(server: Server) -> Iterator[Line]:
    kinds = (
        ("people", dirty.people, dirty.dirty_person),
        ("measurements", dirty.measurements, dirty.dirty_measurement),
    )
    for kind, make, spoil in kinds:
        for size in SIZES:
            _load(server, dirty.planted(make(size, seed=1), 0, spoil)[0])
            clean = len(_pairs(server))
            rows, truth = dirty.planted(make(size, seed=1), size // 20, spoil, seed=1)
            _load(server, rows)
            pairs, seconds = _timed(server, lambda: _pairs(server))
            right = len(truth.intersection(pairs))
            found = f"{right / len(truth):.1%}; {right / max(len(pairs), 1):.1%}; {seconds:.1f} s"
            what = f"Of {len(truth):,} dirty copies, those found; listed pairs that are right; time"
            yield f"{size:,} {kind}", what, found, f"pairs listed with no copies: {clean}"


def _planted_outliers(server: Server) -> Iterator[Line]:
    """A third have one wild value, a third break the link between columns, and a third are twins of those."""
    rows, rng, third = dirty.measurements(SIZES[0], seed=2), Random(2), _OUTLIERS // 3
    for n in range(third):
        rows[n][f"x{n % 8}"] *= 10
        rows[third + n] = {name: 100 + sign * rng.uniform(15, 22) for name, sign in _crossed(rng).items()}
        rows[2 * third + n] = rows[third + n]
    _load(server, [{"id": n + 1} | row for n, row in enumerate(rows)])
    ours = sum(each["key"] <= _OUTLIERS for each in server.call("GET", f"models/m/outliers?limit={_OUTLIERS}")["items"])
    values = np.array([[row[name] for name in rows[0]] for row in rows])
    theirs = (IsolationForest(random_state=0).fit(values).score_samples(values).argsort()[:_OUTLIERS] < _OUTLIERS).sum()
    what = f"Of {_OUTLIERS} planted outliers, those in the first {_OUTLIERS}"
    yield f"{len(rows):,} measurements", what, f"{ours}", f"scikit-learn's isolation forest: {theirs}"


def _crossed(rng: Random) -> dict[str, int]:
    """Of the columns that share a cause, half go up and half go down."""
    return {f"x{2 * k + cause}": sign for cause in (0, 1) for k, sign in enumerate(rng.sample([1, 1, -1, -1], 4))}
