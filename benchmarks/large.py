"""Five and fifty million related rows under a memory cap: upload, train, and score all with reasons."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pyarrow import parquet
from sklearn.metrics import roc_auc_score

from benchmarks.cap import memory_cap
from benchmarks.errors import BenchmarkError
from benchmarks.generated import Generated, event_log
from benchmarks.memory import reset_peak
from benchmarks.report import megabytes, progress, table
from benchmarks.server import Server, serving
from benchmarks.training import request_for, scratch

CAP = 4_000_000_000
ITEMS, EVENTS_EACH = (100_000, 1_000_000), 50
STEPS = ("upload", "training", "a file with reasons")


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Figures:
    """A cost for each of the `STEPS`. The AUC is of a twentieth of the items, whose target is not in the files."""

    items: int
    costs: list[Cost]
    learnt: int
    auc: float
    best_auc: float

    @property
    def total(self) -> Cost:
        return Cost(sum(each.seconds for each in self.costs), max(each.peak_bytes for each in self.costs))


def measure(threads: int, quick: bool = False) -> list[Figures]:
    found = []
    for items in ITEMS:
        count = items // 100 if quick else items
        with scratch() as folder:
            found.append(measure_one(event_log(folder / "log", count, EVENTS_EACH, count // 20), folder, threads))
    return found


def table_of(found: list[Figures], threads: int) -> str:
    small, large = found
    rows: list[list[object]] = [
        [name, f"{a.seconds:.0f} → {b.seconds:.0f} s", f"{b.seconds / a.seconds:.1f}×", _memory(a, b)]
        for name, a, b in zip((*STEPS, "in all"), (*small.costs, small.total), (*large.costs, large.total), strict=True)
    ]
    sizes = " → ".join(f"{each.items * EVENTS_EACH:,}" for each in found)
    learnt = "; ".join(
        f"from {each.learnt:,} of {each.items:,} items, for an AUC of {each.auc:.4f} where {each.best_auc:.4f} is the "
        "best possible"
        for each in found
    )
    return f"{table([f'{sizes} events', 'time', 'ratio', 'peak memory'], rows, threads=threads)} It learnt {learnt}."


def _memory(small: Cost, large: Cost) -> str:
    return f"{small.peak_bytes / 1e6:,.0f} → {megabytes(large.peak_bytes)}"


def measure_one(made: Generated, folder: Path, threads: int) -> Figures:
    costs, scores = [], folder / "scores.parquet"
    with memory_cap(CAP) as capped, ExitStack() as stack:
        with capped():
            server = stack.enter_context(serving(threads))
        server.warm_up("auto")

        def timed(step: Callable[[], Any]) -> Any:
            reset_peak(server.pid)
            start = time.perf_counter()
            result = step()
            costs.append(Cost(time.perf_counter() - start, server.peak_rss()))
            progress(f"{STEPS[len(costs) - 1]}: {costs[-1].seconds:.0f} s, {megabytes(costs[-1].peak_bytes)}")
            return result

        items = timed(lambda: server.upload(made.data))["tables"]["item"]["rows"]
        model = timed(lambda: server.train(request_for(made.data, "auto")))
        timed(lambda: download(server, "models/auto/predictions?format=parquet&explain=true", scores))
    lines = parquet.read_table(scores, columns=["_probability_yes", "_reason_1"])
    if len(lines) != items or lines["_reason_1"].null_count:
        raise BenchmarkError(f"The file has {len(lines):,} lines for {items:,} items, or some have no reason.")
    auc = roc_auc_score(made.truth, lines["_probability_yes"][-len(made.keys) :].to_numpy())
    return Figures(items, costs, model["examples"], float(auc), float(roc_auc_score(made.truth, made.chances)))


def download(server: Server, path: str, target: Path) -> None:
    with server.http.stream("GET", f"/v1/{path}") as reply, target.open("wb") as file:
        if reply.is_error:
            raise BenchmarkError(f"GET /v1/{path} answered {reply.status_code}: {reply.read().decode()}")
        file.writelines(reply.iter_bytes())
