"""A question about the future on Financial: will this account's balance go below zero in the next 90 days?"""

import os
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import peer
from benchmarks.errors import BenchmarkError
from benchmarks.held_out import evaluation_predictions
from benchmarks.memory import peak_rss, reset_peak
from benchmarks.report import megabytes, progress, table
from benchmarks.server import WAIT_SECONDS, serving
from benchmarks.sets import DataSet

FIRST_YEAR, LAST_YEAR = 1993, 1998
QUESTION = {
    "root": "account",
    "target": {"path": ["trans"], "aggregate": "min", "column": "balance", "within": "90d", "below": 0},
    "ignore": ["order", "loan.status"],
}
AGGREGATES = Path(__file__).with_name("overdrafts.sql")
# An account and a cut-off.
Example = tuple[int, date]


class Ranking(NamedTuple):
    """Each test example's score, which rises with the risk."""

    scores: dict[Example, float]
    seconds: float | None = None
    peak_bytes: int | None = None


def run(folder: Path, threads: int, year: int = LAST_YEAR) -> str:
    """Test on the four cut-offs of `year`, having learnt from the earlier ones."""
    data = DataSet.read(folder / "financial")
    cutoffs = [date(each, month, 1) for each in range(FIRST_YEAR, year + 1) for month in (1, 4, 7, 10)][1:]
    labels, baselines = _baselines(data, cutoffs, threads)
    actual, ours = _kinwise(data, cutoffs, threads)
    if actual != labels:
        raise BenchmarkError("Kinwise's test examples or their labels differ from those of the hand-written SQL.")
    progress(f"{len(labels):,} test examples, of which {sum(labels.values()):,} go below zero.")

    def row(name: str, ranking: Ranking) -> list[str]:
        pair = list(labels.values()), [ranking.scores[example] for example in labels]
        return [
            name,
            *(f"{100 * measure(*pair):.1f}" for measure in (roc_auc_score, average_precision_score)),
            "" if ranking.seconds is None else f"{ranking.seconds:.0f} s",
            "" if ranking.peak_bytes is None else megabytes(ranking.peak_bytes),
        ]

    headings = [f"tested on {year}", "AUC × 100", "average precision × 100", "time", "peak memory"]
    return table(headings, [row(*each) for each in ({"Kinwise": ours} | baselines).items()], threads=threads)


def _kinwise(data: DataSet, cutoffs: list[date], threads: int) -> tuple[dict[Example, bool], Ranking]:
    times = list(map(date.isoformat, cutoffs))
    request = QUESTION | {"dataset": data.name, "cutoffs": {"at": times}, "cv": {"test_from": times[-4]}}
    with serving(threads) as server:
        server.warm_up("auto")
        start = time.perf_counter()
        server.upload(data)
        reply = server.call("POST", f"evaluations?wait={WAIT_SECONDS}", json=request)
        if reply["status"] != "ready":
            raise BenchmarkError(f"The evaluation is {reply['status']}: {reply.get('error')}")
        items = evaluation_predictions(server, reply["id"])
        found = {(int(item["key"]), date.fromisoformat(item["at"][:10])): item for item in items}
        scores = {example: item["probabilities"]["true"] for example, item in found.items()}
        ranking = Ranking(scores, time.perf_counter() - start, server.peak_rss())
    return {example: item["actual"] == "true" for example, item in found.items()}, ranking


def _baselines(data: DataSet, cutoffs: list[date], threads: int) -> tuple[dict[Example, bool], dict[str, Ranking]]:
    """The test examples' labels, and both baselines."""
    held, start = reset_peak(os.getpid()), time.perf_counter()
    with TemporaryDirectory(prefix="kinwise-future-") as directory, duckdb.connect(config={"threads": threads}) as sql:
        for name, path in data.files.items():
            sql.read_csv(str(path), sample_size=-1).create(name)
        sql.execute("CREATE TABLE cutoffs AS SELECT unnest(?) AS cutoff", [cutoffs])
        sql.execute(AGGREGATES.read_text(encoding="utf-8"))
        first = f"DATE '{cutoffs[-4]}'"
        train, test = (sql.table("examples").filter(f"cutoff {rule} {first}") for rule in ("+ 90 <=", ">="))
        for name, part in (("train", train), ("test", test)):
            part.select("* EXCLUDE (account_id, cutoff)").write_csv(f"{directory}/{name}.csv")
        # An account with no transaction in the last 90 days has had its last balance throughout.
        rows = test.select("account_id, cutoff, label, coalesce(lowest_90, last_balance, 0)").fetchall()
        seconds, peak = time.perf_counter() - start, peak_rss(os.getpid()) - held
        found = peer.run("overdrafts", Path(directory), threads)
    labels = {(account, cutoff): bool(label) for account, cutoff, label, _ in rows}
    boosted = dict(zip(labels, found["probabilities"], strict=True))
    return labels, {
        "Lowest balance in the last 90 days": Ranking({(account, cutoff): -low for account, cutoff, _, low in rows}),
        "SQL aggregates + LightGBM": Ranking(boosted, seconds + found["seconds"], max(peak, found["peak_bytes"])),
    }
