"""Kinwise's predictions for rows that it was not trained on, shaped like the peer's."""

import time
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.errors import BenchmarkError
from benchmarks.papers.scores import evaluate
from benchmarks.server import Server
from benchmarks.sets import DataSet

Record = dict[str, Any]
PAGE_ROWS = 100_000


def predict(server: Server, data: DataSet) -> tuple[list[Record], float]:
    """A record for each held-out row in each repeat, with default parameters, and the seconds after the upload."""
    repeats, divisor = data.folds(), data.test_divisor
    if not repeats and not divisor:
        raise BenchmarkError(f"{data.folder} needs a folds.txt, or a `test` in its task.json.")
    server.upload(data)
    start = time.perf_counter()
    records = _test_split(server, data, divisor) if divisor else list(_cross_validate(server, data, repeats))
    seconds = time.perf_counter() - start
    server.call("DELETE", f"datasets/{data.name}?cascade=true")
    return records, seconds


def _cross_validate(server: Server, data: DataSet, repeats: list[dict[str, int]]) -> Iterator[Record]:
    evaluate(server, data, repeats)
    (evaluation,) = server.call("GET", "evaluations")["items"]
    yield from (item | {"key": str(item["key"])} for item in evaluation_predictions(server, evaluation["id"]))
    server.call("DELETE", f"evaluations/{evaluation['id']}")


def evaluation_predictions(server: Server, evaluation: str) -> Iterator[Record]:
    query = {"limit": PAGE_ROWS}
    while True:
        page = server.call("GET", f"evaluations/{evaluation}/predictions", params=query)
        yield from page["items"]
        if page["next"] is None:
            break
        query["cursor"] = page["next"]


def _test_split(server: Server, data: DataSet, divisor: int) -> list[Record]:
    root = data.model["root"]
    (key,) = data.schema["tables"][root]["primary_key"]
    keys = csv.read_csv(data.files[root], convert_options=csv.ConvertOptions(include_columns=[key]))[key].to_pylist()
    server.train(data.model | {"name": data.name, "dataset": data.name, "train_keys": [k for k in keys if k % divisor]})
    reply = server.http.get(f"/v1/models/{data.name}/predictions", params={"format": "parquet"})
    if reply.is_error:
        raise BenchmarkError(f"The predictions on {data.name} answered {reply.status_code}: {reply.text}")
    rows = parquet.read_table(pa.BufferReader(reply.content))
    unseen = rows.filter(pa.array([not trained for trained in rows["_in_training"].to_pylist()]))
    return [_record(row, key) for row in unseen.to_pylist() if row["_actual"] is not None]


def _record(row: Record, key: str) -> Record:
    prefix = "_probability_"
    probabilities = {name.removeprefix(prefix): value for name, value in row.items() if name.startswith(prefix)}
    return {
        "key": str(row[key]),
        "repeat": 0,
        "fold": 0,
        "actual": row["_actual"],
        "prediction": row["_prediction"],
        "probabilities": probabilities or None,
        "interval": [row["_low"], row["_high"]] if row.get("_low") is not None else None,
    }
