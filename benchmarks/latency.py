"""One `predict` on Financial against `/healthz`: of a remembered answer, and of a row that is scored afresh."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.report import milliseconds, table
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet
from benchmarks.training import request_for

REQUESTS, BATCH = 1000, 10
_PREDICT = "/v1/models/auto/predict"
# The seconds of one `predict`, and of one `/healthz`.
Pair = tuple[float, float]


def run(folder: Path, threads: int, quick: bool = False) -> str:
    data, count = DataSet.read(folder / "financial"), REQUESTS // 10 if quick else REQUESTS
    keys = np.random.default_rng(0).permutation([int(key) for key in data.folds()[0]]).tolist()
    with serving(threads) as server:
        server.upload(data)
        server.train(request_for(data, "auto"))
        with kept_alive(server) as connection:
            first = round_trip(connection, _PREDICT, {"keys": keys[:1]})
            pairs = (
                (round_trip(connection, _PREDICT, {"keys": [key]}), round_trip(connection, "/healthz"))
                for key in cycle(keys)
            )
            idle = list(islice(pairs, count))
            fresh = [
                (round_trip(connection, _PREDICT, {"examples": [row]}), round_trip(connection, "/healthz"))
                for row in _new_loans(server, count // 10)
            ]
            busy = list(islice(_while_training(server, data, pairs), count))
    headings = ["answer", "`predict` median", "`/healthz` median", "ratio", "`predict` p99", "`/healthz` p99"]
    rows = [summary("Remembered", idle), summary("Remembered, while training", busy), summary("A fresh row", fresh)]
    return f"{table(headings, rows, threads=threads)} The model's first `predict` took {milliseconds(first)}."


def summary(name: str, pairs: list[Pair]) -> list[str]:
    middles, tails = np.percentile(pairs, [50, 99], axis=0)
    return [name, *map(milliseconds, middles), f"{middles[0] / middles[1]:.1f}×", *map(milliseconds, tails)]


def kept_alive(server: Server) -> closing[HTTPConnection]:
    """The plainest client: a heavier one adds the same time to every request, which would flatter a ratio."""
    return closing(HTTPConnection(server.http.base_url.host, server.http.base_url.port))


def round_trip(connection: HTTPConnection, path: str, body: dict[str, Any] | None = None) -> float:
    """The seconds of a POST of `body`, or else of a GET, until the whole reply is read."""
    method, content = ("POST", json.dumps(body).encode()) if body else ("GET", None)
    start = time.perf_counter()
    connection.request(method, path, content, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    answer = reply.read()
    seconds = time.perf_counter() - start
    if reply.status != 200:
        raise BenchmarkError(f"{method} {path} answered {reply.status}: {answer.decode()}")
    return seconds


def _new_loans(server: Server, count: int) -> list[dict[str, Any]]:
    """Loans that no table holds, each for another stored account, whose related rows must be read and summarised."""
    stored = server.call("GET", "datasets/financial/tables/loan/rows", params={"limit": count})["items"]
    return [loan | {"loan_id": -number, "amount": loan["amount"] + 1} for number, loan in enumerate(stored, 1)]


def _while_training(server: Server, data: DataSet, pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Trains one model after another. A batch that outlasts its training does not count."""
    while True:
        server.call("POST", "models", json=request_for(data, "auto") | {"name": "other"})
        while True:
            batch = list(islice(pairs, BATCH))
            status = server.call("GET", "models/other")["status"]
            if status not in ("queued", "running"):
                break
            yield from batch
        if status != "ready":
            raise BenchmarkError(f"The training beside the queries ended as {status}.")
        server.call("DELETE", "models/other")
