"""The memory and the time that large JSON bodies take: ordinary rows, and the shapes that cost most to parse."""

import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.memory import reset_peak
from benchmarks.report import megabytes, table
from benchmarks.server import Server, serving

_ROWS, _PREDICT = "datasets/shop/tables/sale/rows", "models/m/predict"
_NESTED = "models/nested/predict"
_STORED = 300
# What a body is, its method, its path, its text, and the status that it should get.
Case = tuple[str, str, str, str, int]


class Body(NamedTuple):
    """What one body of `size` bytes was answered, in how long, and the bytes by which it raised the server's peak."""

    name: str
    size: int
    answer: str
    seconds: float
    added: int

    @property
    def ratio(self) -> float:
        return self.added / self.size


def measure(threads: int, quick: bool = False) -> list[Body]:
    with serving(threads) as server:
        files = [("files", ("sale.json", json.dumps(sales(0, _STORED))))]
        server.call("POST", "datasets", data={"name": "shop"}, files=files)
        server.train({"name": "m", "dataset": "shop", "root": "sale", "target": "kind", "algorithm": "knn"})
        server.call("POST", _PREDICT, json={"examples": sales(0, 1)})
        _train_on_sets(server)
        return [_send(server, *case) for case in _cases(4 if quick else 1)]


def table_of(found: list[Body], threads: int) -> str:
    rows = [
        [b.name, megabytes(b.size), b.answer, f"{b.seconds:.1f} s", megabytes(b.added), f"{b.ratio:.1f}×"]
        for b in found
    ]
    return table(["body", "size", "answer", "time", "added memory", "ratio"], rows, threads=threads)


def sales(start: int, count: int) -> list[dict[str, Any]]:
    numbers = np.random.default_rng(start).integers(0, 100_000, (count, 8)).tolist()
    return [
        {"id": start + n, "kind": ("shop", "web", "phone")[a % 3], "day": f"2024-{b % 12 + 1:02}-{b % 28 + 1:02}"}
        | {f"amount_{at}": each / 100 for at, each in enumerate(amounts)}
        for n, (a, b, *amounts) in enumerate(numbers)
    ]


def _lines(count: int, start: int = 0) -> list[dict[str, Any]]:
    """Rows that are about as short as the limit on values allows."""
    numbers = np.random.default_rng(start).integers(10_000, 100_000, (count, 2)).tolist()
    return [{"unit_price": a / 100, "net_weight": b / 100} for a, b in numbers]


def _train_on_sets(server: Server) -> None:
    lines = [line | {"sale_id": n % _STORED} for n, line in enumerate(_lines(3 * _STORED))]
    tables = {"sale.json": sales(0, _STORED), "line.json": lines}
    files = [("files", (name, json.dumps(rows))) for name, rows in tables.items()]
    server.call("POST", "datasets", data={"name": "till"}, files=files)
    server.train({"name": "nested", "dataset": "till", "root": "sale", "target": "kind", "algorithm": "knn"})
    server.call("POST", _NESTED, json={"examples": [sales(0, 1)[0] | {"line": _lines(2)}]})


def _cases(part: int) -> Iterator[Case]:
    """The cheapest come first, since a server keeps memory that a later body could use unseen."""
    empty = "[" + '{"a":{}},' * (1_800_000 // part) + "{}]"
    yield "Empty nested objects, to `predict`", "POST", _PREDICT, f'{{"examples":{empty}}}', 413
    yield "The same, as rows", "POST", _ROWS, empty, 413
    yield "The same, as a schema", "PUT", "datasets/shop/schema", f'{{"foreign_keys":{empty}}}', 413
    yield "The same, in one row of a file", "PUT", "datasets/shop/tables/other", f'[{{"a":{empty}}}]', 413
    yield "Lists in lists, to `predict`", "POST", _PREDICT, "[" * (16_000_000 // part), 422
    yield "One long unknown name, to `predict`", "POST", _PREDICT, json.dumps({"x" * (16_000_000 // part): 1}), 422
    nested = [sale | {"line": _lines(100, sale["id"])} for sale in sales(_STORED, 3_500 // part)]
    yield "Examples with sets of short rows, to `predict`", "POST", _NESTED, json.dumps({"examples": nested}), 200
    yield "Rows of nine columns", "POST", _ROWS, json.dumps(sales(_STORED, 150_000 // part)), 200
    yield "Such rows, to `predict`", "POST", _PREDICT, json.dumps({"examples": sales(0, 100_000 // part)}), 200


def _send(server: Server, name: str, method: str, path: str, text: str, status: int) -> Body:
    body, before, start = text.encode(), reset_peak(server.pid), time.perf_counter()
    reply = server.http.request(method, f"/v1/{path}", content=body)
    seconds, added = time.perf_counter() - start, server.peak_rss() - before
    if reply.status_code != status:
        raise BenchmarkError(f"{name}: the answer is {reply.status_code}, and not {status}: {reply.text[:500]}")
    answer = f"{status} `{reply.json()['code']}`" if reply.is_error else str(status)
    return Body(name, len(body), answer, seconds, added)
