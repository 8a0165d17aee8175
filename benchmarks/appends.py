"""`similar` after ten rows are added, beside the first search, which reads everything, and one with no change."""

from dataclasses import dataclass
from statistics import median

from benchmarks.errors import BenchmarkError
from benchmarks.generated import event_log
from benchmarks.latency import kept_alive, round_trip
from benchmarks.report import milliseconds, table
from benchmarks.server import serving
from benchmarks.training import request_for, scratch

LABELLED, ITEMS, EVENTS_EACH = 20_000, (100_000, 1_000_000), 2
ADDED, ROUNDS = 10, 7
_SIMILAR = "/v1/models/auto/similar"


@dataclass(frozen=True)
class Figures:
    """The seconds of one search."""

    rows: int
    first: float
    unchanged: float
    changed: float


def measure(threads: int, quick: bool = False) -> list[Figures]:
    part = 20 if quick else 1
    return [_measure(items // part, LABELLED // part, threads) for items in ITEMS]


def table_of(found: list[Figures], threads: int) -> str:
    rows = [
        [
            f"{each.rows:,}",
            *map(milliseconds, (each.first, each.unchanged, each.changed)),
            f"{each.changed / each.first:.1%}",
        ]
        for each in found
    ]
    headings = ["rows", "the first search", "with no change", f"after adding {ADDED}", "share of the first"]
    return table(headings, rows, threads=threads)


def _measure(items: int, labelled: int, threads: int) -> Figures:
    with scratch() as folder, serving(threads) as server:
        data = event_log(folder / "log", items, EVENTS_EACH, items - labelled).data
        server.upload(data)
        server.train(request_for(data, "auto"))
        unchanged, changed = [], []
        with kept_alive(server) as connection:
            first = round_trip(connection, _SIMILAR, {"key": 1})
            for done in range(ROUNDS):
                unchanged.append(round_trip(connection, _SIMILAR, {"key": 2 + done}))
                keys = range(items + done * ADDED + 1, items + (done + 1) * ADDED + 1)
                row = {"x": done / 7, "y": 0, "z": 0, "region": "east", "day": "2021-01-01"}
                server.call("POST", "datasets/log/tables/item/rows", json=[row | {"item_id": key} for key in keys])
                changed.append(round_trip(connection, _SIMILAR, {"key": keys[0]}))
                twins = server.call("POST", "models/auto/similar", json={"key": keys[0], "k": ADDED - 1})["neighbors"]
                if [each["key"] for each in twins] != list(keys[1:]):
                    raise BenchmarkError("A new row's neighbours are not the equal rows that were added with it.")
    return Figures(items, first, median(unchanged), median(changed))
