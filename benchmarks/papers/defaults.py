"""LFW-RNPC with default parameters on the paper's real sets. SNN's defaults are in the tables of `snn`."""

from pathlib import Path

from benchmarks.papers.published import TITLES
from benchmarks.papers.scores import evaluate, given_folds, spell
from benchmarks.report import table
from benchmarks.server import serving
from benchmarks.sets import DataSet

# Each set, with what the paper says of its accuracy.
SETS = {"musk1": "almost 60 %", "mutagenesis": ""}


def run(folder: Path, threads: int, quick: bool) -> str:
    rows = []
    with serving(threads) as server:
        for name, published in SETS.items():
            server.upload(data := DataSet.read(folder / name))
            scores = evaluate(server, data, given_folds(data, quick), algorithm="lfw-rnpc")
            rows.append([TITLES[name], spell("accuracy", scores.overall["accuracy"], 1), published])
    return table(["data", "accuracy", "the paper"], rows, threads=threads)
