"""Both algorithms with default parameters, against the figures that they are meant to reach."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from benchmarks.papers.published import SNN, TABLE_2, TITLES
from benchmarks.papers.scores import evaluate, given_folds, spell
from benchmarks.report import table
from benchmarks.server import serving
from benchmarks.sets import DataSet


@dataclass(frozen=True)
class Target:
    algorithm: str
    data: str
    measure: str
    goal: float
    published: str = ""

    def row(self, value: float) -> list[str]:
        """The verdict is on the unrounded value, which is shown with a digit more than the goal."""
        rising = self.measure == "accuracy"
        reached = value >= self.goal if rising else value <= self.goal
        published = self.published
        if self.algorithm == "snn":
            published = spell(self.measure, TABLE_2[self.data][self.measure][SNN], self.measure != "MSE")
        goal = f"{'≥' if rising else '≤'} {spell(self.measure, self.goal)}"
        figures = [spell(self.measure, value, 1), published, goal, "yes" if reached else "**no**"]
        return [self.algorithm.upper(), TITLES[self.data], self.measure, *figures]


TARGETS = (
    Target("snn", "horse_colic", "error", 16.7),
    Target("snn", "horse_colic", "MSE", 0.128),
    Target("snn", "credit_approval", "error", 14.1),
    Target("snn", "credit_approval", "MSE", 0.110),
    Target("snn", "voting", "error", 4.6),
    Target("snn", "voting", "MSE", 0.039),
    Target("snn", "servo", "MSE", 0.933),
    Target("lfw-rnpc", "musk1", "accuracy", 80, "almost 60 %"),
    Target("lfw-rnpc", "mutagenesis", "accuracy", 85),
)


def run(folder: Path, threads: int, quick: bool) -> str:
    rows = []
    with serving(threads) as server:
        for (algorithm, name), targets in groupby(TARGETS, lambda target: (target.algorithm, target.data)):
            data = DataSet.read(folder / name)
            server.upload(data)
            scores = evaluate(server, data, given_folds(data, quick), algorithm=algorithm)
            rows += [target.row(scores.overall[target.measure]) for target in targets]
    return table(["algorithm", "data", "measure", "Kinwise", "the paper", "goal", "reached"], rows, threads=threads)
