"""The SNN paper's Tables 2 and 3: SNN in both forms, an RBF network and an RBF SVM, on the same 5 × 2 folds."""

from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers.published import CRITICAL_F, SNN, TABLE_2, TITLES
from benchmarks.papers.rivals import RIVALS, Sheet, evaluate_rival
from benchmarks.papers.scores import Scores, evaluate, given_folds, spell
from benchmarks.report import table
from benchmarks.server import Server, serving
from benchmarks.sets import DataSet
from kinwise.learn.validation.significance import combined_f

FORMS = {SNN: {}, f"{SNN}, `paper`": {"paper": True}}


def run(folder: Path, threads: int, quick: bool) -> tuple[str, str]:
    with serving(threads) as server, threadpool_limits(1):
        results = {name: _score(server, DataSet.read(folder / name), quick) for name in TABLE_2}
    pairs = list(product(FORMS, RIVALS))
    second, third = [], []
    for name, scores in results.items():
        for measure, published in TABLE_2[name].items():
            ours = [_figure(measure, scores[method].overall[measure]) for method in (*FORMS, *RIVALS)]
            theirs = [_figure(measure, published[method]) if method in published else "" for method in (SNN, *RIVALS)]
            second.append([TITLES[name], measure, *ours, *theirs])
            third.append([TITLES[name], measure, *(verdict(scores[a], scores[b], measure) for a, b in pairs)])
    published_headings = [f"published {method}" for method in (SNN, *RIVALS)]
    return (
        table(["data", "measure", *FORMS, *RIVALS, *published_headings], second, threads=threads),
        table(["data", "measure", *(f"{form} against {rival}" for form, rival in pairs)], third, threads=threads),
    )


def verdict(snn: Scores, rival: Scores, measure: str) -> str:
    """The combined F and, if it tells the two apart, whether SNN's loss is the lower."""
    if sorted(snn.folds) != list(product(range(5), range(2))):
        return "needs 5 × 2 folds"
    differences = np.array([snn.folds[fold][measure] - rival.folds[fold][measure] for fold in sorted(snn.folds)])
    f, _ = combined_f(differences.reshape(5, 2))
    if np.isnan(f):
        return "equal"
    if f <= CRITICAL_F:
        return f"{f:.2f}"
    return f"**{f:.2f}, {'better' if differences.mean() < 0 else 'worse'}**"


def _score(server: Server, data: DataSet, quick: bool) -> dict[str, Scores]:
    repeats, sheet = given_folds(data, quick), Sheet.read(data)
    server.upload(data)
    ours = {form: evaluate(server, data, repeats, algorithm="snn", params=params) for form, params in FORMS.items()}
    return ours | {name: evaluate_rival(name, sheet, repeats) for name in RIVALS}


def _figure(measure: str, value: float) -> str:
    return spell(measure, value, measure != "MSE")
