"""Kinwise's default algorithm against featuretools + LightGBM on the same folds, beside the best quoted peer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks import held_out, peer
from benchmarks.errors import BenchmarkError
from benchmarks.report import table
from benchmarks.scoring import Score, mean, require_same_rows, score
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet

AUC, MSE = "AUC × 100", "MSE"
HEADINGS = (
    *("set", "measure", "Kinwise", peer.NAME, "Kinwise is", "best quoted peer", "Kinwise is"),
    *("calibration error: Kinwise", "calibration error: LightGBM", "interval coverage", "Kinwise's seconds"),
)


@dataclass(frozen=True)
class Entry:
    """A row of the table. `best` is the score of `best_peer`, measured elsewhere on the same folds and not rerun."""

    title: str
    best: float | None = None
    best_peer: str = ""
    measure: str = AUC


AVERAGED = {
    "financial": Entry("Financial", 92.5, "Khiops"),
    "mutagenesis": Entry("Mutagenesis", 96.3, peer.NAME),
    "musk1": Entry("Musk1", 93.0, "featuretools + forest"),
    "musk2": Entry("Musk2", 86.6, peer.NAME),
    "credit_approval": Entry("Credit approval", 93.3, peer.NAME),
    "horse_colic": Entry("Horse colic", 88.0, "featuretools + LightGBM or forest"),
    "voting": Entry("Voting", 99.3, "SVM"),
}
SETS = AVERAGED | {"servo": Entry("Servo", 0.288, "getML", MSE), "flights": Entry("Flights")}


@dataclass(frozen=True)
class Result:
    entry: Entry
    ours: Score
    theirs: Score
    seconds: float

    def row(self) -> list[str]:
        entry, ours, theirs = self.entry, self.ours, self.theirs
        quoted = ["", ""]
        if entry.best is not None:
            quoted = [f"{self._spell(entry.best)} ({entry.best_peer})", self._standing(entry.best)]
        return [
            *(entry.title, entry.measure, self._spell(ours.value)),
            *(self._spell(theirs.value), self._standing(theirs.value)),
            *quoted,
            *("" if side.calibration_error is None else f"{side.calibration_error:.3f}" for side in (ours, theirs)),
            "" if ours.coverage is None else f"{100 * ours.coverage:.1f} %",
            f"{self.seconds:.1f}",
        ]

    def _spell(self, value: float) -> str:
        return f"{value:.3f}" if self.entry.measure == MSE else f"{value:.1f}"

    def _standing(self, rival: float) -> str:
        """In words, since a higher MSE is a loss, and between the figures as shown, so that a row adds up."""
        gap = float(self._spell(self.ours.value)) - float(self._spell(rival))
        if gap == 0:
            return "level"
        return f"{self._spell(abs(gap))} {'ahead' if (gap < 0) == (self.entry.measure == MSE) else 'behind'}"


def run(folder: Path, threads: int, only: Sequence[str], progress: Callable[[str], None]) -> str:
    """The table of the sets in `only`, or of all. `progress` gets each set's row as it finishes."""
    if unknown := [name for name in only if name not in SETS]:
        raise BenchmarkError(f"There is no set {unknown[0]!r}. Choose from {', '.join(SETS)}.")
    sets = {name: DataSet.read(folder / name) for name in SETS if name in only or not only}
    results = {}
    with serving(threads) as server:
        server.warm_up("auto")
        for name, data in sets.items():
            results[name] = measure(server, data, SETS[name], threads)
            progress(" | ".join(results[name].row()))
    return table(HEADINGS, rows(results), threads=threads)


def measure(server: Server, data: DataSet, entry: Entry, threads: int) -> Result:
    # The peer goes first, so that a missing one stops the run before Kinwise has spent any time.
    theirs = peer.out_of_fold(data, threads)
    ours, seconds = held_out.predict(server, data)
    require_same_rows(data.name, ours, theirs)
    return Result(entry, score(ours), score(theirs), seconds)


def rows(results: dict[str, Result]) -> list[list[str]]:
    """The mean follows the sets that it covers, and is left out unless all of them ran."""
    shown = [result for name, result in results.items() if name in AVERAGED]
    if len(shown) == len(AVERAGED):
        best = fmean(result.entry.best for result in shown if result.entry.best is not None)
        entry = Entry("**Mean of the above**", best, "each set's best")
        ours, theirs = mean([result.ours for result in shown]), mean([result.theirs for result in shown])
        shown.append(Result(entry, ours, theirs, fmean(result.seconds for result in shown)))
    shown += [result for name, result in results.items() if name not in AVERAGED]
    return [result.row() for result in shown]
