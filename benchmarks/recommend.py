"""Which products each customer buys next: Kinwise beside an expert's script, and how its cost grows."""

import csv
import gzip
import json
import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks import peer as peers
from benchmarks.business.sides import fresh_server, timed_training
from benchmarks.cores import confined
from benchmarks.errors import BenchmarkError
from benchmarks.report import megabytes, progress, table
from benchmarks.sets import DataSet
from benchmarks.training import scratch

SET, TRUTH, K = "retail_next", "truth", 10
CUSTOMERS, LINES_EACH, PRODUCTS, GROWTH = 2000, 80, 3000, 10


@dataclass(frozen=True)
class Ours:
    """`seconds` are of CPU, from the upload to the lists."""

    precision: float
    seconds: float
    peak_bytes: int


def run(data: Path, peer: Path) -> str:
    """`data` has the set's folder, and `peer` is the script."""
    shop = DataSet.read(data / SET)
    # The peer goes first, so that a missing one stops the run before Kinwise has spent any time.
    theirs, ours = run_theirs(shop, peer), run_ours(shop)
    rows = [
        ["Kinwise", f"{100 * ours.precision:.1f}", f"{ours.seconds:.1f} s", f"{ours.seconds / theirs['cpu_s']:.2f}×"],
        ["Candidates ranked by LightGBM", f"{theirs['ranker']:.1f}", f"{theirs['cpu_s']} s", "1×"],
        ["Own most bought", f"{theirs['own']:.1f}", "", ""],
        ["Most popular", f"{theirs['popular']:.1f}", "", ""],
    ]
    rows = [[*row, "" if n else megabytes(ours.peak_bytes)] for n, row in enumerate(rows)]
    progress(scores := table(("lists", f"MAP@{K} × 100", "CPU", "ratio", "peak memory"), rows, threads=1))
    return f"{scores}\n\n{growth()}"


def average_precision(listed: list[str], bought: set[str]) -> float:
    hits = [place for place, item in enumerate(listed[:K], 1) if item in bought]
    return sum(found / place for found, place in enumerate(hits, 1)) / min(K, len(bought))


def run_ours(shop: DataSet) -> Ours:
    """The server never gets the truth."""
    bought = defaultdict(set)
    with gzip.open(shop.files[TRUTH], "rt", encoding="utf-8") as file:
        for customer, product in list(csv.reader(file))[1:]:
            bought[customer].add(product)
    with scratch() as directory, fresh_server() as server:
        (tables := DataSet(directory / shop.name, shop.schema, shop.task)).folder.mkdir()
        for path in (path for name, path in shop.files.items() if name != TRUTH):
            (tables.folder / path.name).symlink_to(path)
        started = server.cpu_seconds()
        server.upload(tables)
        timed_training(server, tables)
        asked = {"keys": list(bought), "k": K, "at": shop.task["cutoff"]}
        found = server.call("POST", f"models/{shop.name}/recommend", json=asked)["recommendations"]
        seconds, peak_bytes = server.cpu_seconds() - started, server.peak_rss()
    lists = ([str(item["key"]) for item in each["items"]] for each in found)
    return Ours(fmean(map(average_precision, lists, bought.values())), seconds, peak_bytes)


def run_theirs(shop: DataSet, script: Path) -> dict[str, float]:
    """The script prints its scores, and its CPU seconds from reading the files to its lists."""
    if not peers.PYTHON.exists():
        raise BenchmarkError("The peers are not installed. Run `make peers`.")
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with confined(1):
        command = [str(each) for each in (peers.PYTHON, script, shop.folder)]
        done = subprocess.run(command, env=os.environ | limits, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"{script.name} failed on {shop.name}:\n{done.stderr[-2000:]}")
    return dict(json.loads(done.stdout))


def growth() -> str:
    """Training, and writing every customer's list, on a shop and on one ten times as large."""
    seconds = []
    with scratch() as directory, fresh_server() as server:
        for customers in (CUSTOMERS, GROWTH * CUSTOMERS):
            server.upload(shop := generated_shop(directory / f"shop{customers}", customers))
            training, started = timed_training(server, shop)[1], server.cpu_seconds()
            server.http.get(f"/v1/models/{shop.name}/recommendations?format=parquet").raise_for_status()
            seconds.append((training, server.cpu_seconds() - started))
        peak_bytes = server.peak_rss()
    (small, few), (large, many) = seconds
    return (
        f"On a generated shop of {CUSTOMERS:,} customers and {CUSTOMERS * LINES_EACH:,} lines, training takes "
        f"{small:.1f} s of CPU and the file of all lists {few:.1f} s. With {GROWTH} times as many they take "
        f"{large:.1f} s ({large / small:.1f}×) and {many:.1f} s ({many / few:.1f}×), in {megabytes(peak_bytes)}."
    )


def generated_shop(folder: Path, customers: int) -> DataSet:
    """A year of baskets of ten lines. A line is of a product that many buy, or of one of the customer's own thirty."""
    rng, lines = np.random.default_rng(0), customers * LINES_EACH
    who = np.repeat(rng.integers(customers, size=lines // 10), 10)
    times = np.datetime64("2024-01-01", "s") + np.repeat(rng.integers(365 * 86_400, size=lines // 10), 10)
    common, own = PRODUCTS * rng.random(lines) ** 3, who * 37 % PRODUCTS + rng.integers(30, size=lines)
    what = np.where(rng.random(lines) < 0.5, common.astype(int), own % PRODUCTS)
    columns = {
        "customer": {"id": np.arange(customers)},
        "product": {"id": np.arange(PRODUCTS), "price": rng.random(PRODUCTS).round(2)},
        "line": {"id": np.arange(lines), "customer_id": who, "product_id": what, "time": times},
    }
    folder.mkdir()
    for name, own_columns in columns.items():
        pyarrow.csv.write_csv(pa.table(own_columns), folder / f"{name}.csv")
    keys = [{"table": "line", "columns": [f"{name}_id"], "references": name} for name in ("customer", "product")]
    schema = {"tables": {name: {"primary_key": ["id"]} for name in columns}, "foreign_keys": keys}
    target = {"path": ["line", "product"], "aggregate": "list", "within": "30d"}
    return DataSet(folder, schema, {"model": {"root": "customer", "target": target}})
