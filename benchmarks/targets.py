"""The targets for speed and memory, each beside its figure, from the parts of one run."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from benchmarks import appends, bodies, cluster, files, financial, flights, kernel, large, shapes, startup
from benchmarks.report import table

_MEGABYTES = "{:,.0f} MB"


class Target(NamedTuple):
    """A `figure` should be at most the `bound` or, if it `rises`, at least that. `form` writes either."""

    work: str
    figure: float
    bound: float
    form: str = "{:.2f}×"
    rises: bool = False

    @property
    def row(self) -> list[str]:
        is_met = self.figure >= self.bound if self.rises else self.figure <= self.bound
        bound = f"{'≥' if self.rises else '≤'} {self.form.format(self.bound)}"
        return [self.work, self.form.format(self.figure), bound, "Met" if is_met else "**Missed**"]


def _financial(costs: dict[str, financial.Cost]) -> Iterator[Target]:
    for name, bound in (("auto", 1.0), ("snn", 0.8), ("lfw-rnpc", 0.8)):
        ratio = costs[name].seconds / costs[financial.KHIOPS].seconds
        yield Target(f"Financial, files to `{name}`: time against Khiops", ratio, bound)
    yield Target("Financial, files to `auto`: peak memory", costs["auto"].peak_bytes / 1e6, 600, _MEGABYTES)


def _flights(found: flights.Figures) -> Iterator[Target]:
    yield Target("Flights: training against LightGBM", found.kinwise.seconds / found.peer.seconds, 1.2)
    yield Target(
        "Flights: AUC × 100, against LightGBM's", 100 * found.kinwise.auc, 100 * found.peer.auc, "{:.1f}", True
    )


def _kernel(found: kernel.Figures) -> Iterator[Target]:
    yield Target("Distances of 20 columns: speed-up on `cdist`", found.races[0].speed_up, 10, "{:.1f}×", True)
    yield Target("The same: share of the in-cache limit", found.share(found.races[0]), 0.7, "{:.0%}", True)


def _startup(found: startup.Starts) -> Iterator[Target]:
    yield Target("First start, until `/healthz`", found.first.answering_seconds, 3, "{:.1f} s")
    yield Target("Later starts", found.later.answering_seconds, 2, "{:.2f} s")
    yield Target("First start, until the first model", found.first.first_model_seconds, 19.5, "{:.1f} s")
    both = found.first, found.later
    yield Target("Memory after a start", max(each.started_bytes for each in both) / 1e6, 250, _MEGABYTES)
    yield Target("Memory at rest after Financial", max(each.after_job_bytes for each in both) / 1e6, 400, _MEGABYTES)


def _files(found: list[files.Figures]) -> Iterator[Target]:
    few, many = found
    yield Target("Scoring to a file: rows a second", min(few.rate, many.rate), 35_000, "{:,.0f}", True)
    yield Target("The same: added memory, for three times the rows", many.added_bytes / few.added_bytes, 1.25)


def _appends(found: list[appends.Figures]) -> Iterator[Target]:
    share = found[-1].changed / found[-1].first
    yield Target("`similar` after adding 10 rows to a million, against reading all", share, 0.05, "{:.1%}")


def _cluster(found: cluster.Scaling) -> Iterator[Target]:
    yield Target("An evaluation on two Dask workers: speed-up on one", found.speed_up, 1.6, rises=True)


def _large(found: list[large.Figures]) -> Iterator[Target]:
    few, many = (each.total for each in found)
    yield Target("Fifty million rows: peak memory", many.peak_bytes / 1e6, large.CAP / 1e6, _MEGABYTES)
    yield Target("From five to fifty million rows: time", many.seconds / few.seconds, 10, "{:.1f}×")
    yield Target("The same: peak memory", many.peak_bytes / few.peak_bytes, 10, "{:.1f}×")


def _bodies(found: list[bodies.Body]) -> Iterator[Target]:
    yield Target("Large JSON: most memory, against the body", max(each.ratio for each in found), 10, "{:.1f}×")


def _shapes(found: list[shapes.Growth]) -> Iterator[Target]:
    yield from (Target(f"Loading ten times the {each.unit}: time", each.ratio, 10, "{:.1f}×") for each in found)


# By the name of the part whose figures each is given.
OF_PART: dict[str, Callable[[Any], Iterator[Target]]] = {
    "financial": _financial,
    "flights": _flights,
    "kernel": _kernel,
    "startup": _startup,
    "files": _files,
    "appends": _appends,
    "cluster": _cluster,
    "large": _large,
    "bodies": _bodies,
    "shapes": _shapes,
}


def table_of(figures: dict[str, Any], threads: int) -> str:
    rows = [target.row for name, targets in OF_PART.items() for target in targets(figures[name])]
    return table(["work", "figure", "target", ""], rows, threads=threads)
