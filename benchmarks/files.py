"""Scoring all rows to a file, beside DuckDB writing plain summaries of the same rows."""

import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

from benchmarks.errors import BenchmarkError
from benchmarks.generated import event_log
from benchmarks.large import download
from benchmarks.memory import reset_peak
from benchmarks.report import megabytes, table
from benchmarks.server import serving
from benchmarks.sets import DataSet
from benchmarks.training import request_for, scratch

LABELLED, ITEMS, EVENTS_EACH = 100_000, (400_000, 1_200_000), 10
_SUMMARIES = ", ".join(
    f"{op}({name})" for name in ("amount", "duration") for op in ("avg", "min", "max", "stddev", "sum")
)


@dataclass(frozen=True)
class Figures:
    rows: int
    seconds: float
    added_bytes: int
    peer_seconds: float

    @property
    def rate(self) -> float:
        return self.rows / self.seconds


def measure(threads: int, quick: bool = False) -> list[Figures]:
    part = 100 if quick else 1
    return [_measure(items // part, LABELLED // part, threads) for items in ITEMS]


def table_of(found: list[Figures], threads: int) -> str:
    rows = [
        [
            f"{each.rows:,}",
            f"{each.seconds:.1f} s",
            f"{each.rate:,.0f}",
            megabytes(each.added_bytes),
            f"{each.peer_seconds:.2f} s",
            f"{each.seconds / each.peer_seconds:.1f}×",
        ]
        for each in found
    ]
    return table(
        ["rows", "time", "rows a second", "added memory", "DuckDB's summaries", "ratio"], rows, threads=threads
    )


def _measure(items: int, labelled: int, threads: int) -> Figures:
    with scratch() as folder:
        data, scores = event_log(folder / "log", items, EVENTS_EACH, items - labelled).data, folder / "scores.csv"
        with serving(threads) as server:
            server.upload(data)
            server.train(request_for(data, "auto"))
            server.call("POST", "models/auto/predict", json={"keys": [1]})
            idle, start = reset_peak(server.pid), time.perf_counter()
            download(server, "models/auto/predictions?format=csv", scores)
            seconds, added = time.perf_counter() - start, server.peak_rss() - idle
        if (lines := scores.read_bytes().count(b"\n") - 1) != items:
            raise BenchmarkError(f"The file has {lines:,} lines for {items:,} items.")
        return Figures(items, seconds, added, _summarise(data, folder, threads))


def _summarise(data: DataSet, folder: Path, threads: int) -> float:
    with duckdb.connect(folder / "peer.duckdb", config={"threads": threads}) as database:
        for name, path in data.files.items():
            database.execute(f"CREATE TABLE {name} AS FROM read_csv(?)", [str(path)])
        start = time.perf_counter()
        summaries = f"SELECT item_id, count(*), max(day), {_SUMMARIES} FROM event GROUP BY item_id"
        database.sql(f"FROM item LEFT JOIN ({summaries}) USING (item_id)").write_csv(str(folder / "summaries.csv"))
        return time.perf_counter() - start
