"""Learning a ranker from trials, and judging one on trials that it has not learnt from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kinwise.engine.arrays import Indices, blocks, sample
from kinwise.engine.sparse import BLOCK, Sparse, only, singles, sizes, values_at, without
from kinwise.engine.threads import checkpoint
from kinwise.learn.recommend.candidates import Block
from kinwise.learn.recommend.judging import Judge
from kinwise.learn.recommend.odds import Cases, learn_odds, table_of
from kinwise.learn.recommend.past import Pace, Past
from kinwise.learn.recommend.ranker import Ranker
from kinwise.learn.recommend.scene import Scene

ENOUGH = 8000  # The examples that a ranker learns from. Of more, it takes a sample.
_MOST_JUDGED = 3000
_MORE_TREES = 1.3
_MOST_ACTIVITY = 40_000  # The rows from which it learns who chooses anything.
_KEPT = 0.15  # The share of the candidates that were not chosen that it learns from, if the examples are enough.
_OWN_FAVOUR = 4  # Of a row's own items, which fill the top of most lists, it keeps this many times more.


@dataclass(frozen=True)
class Trial:
    """What was known at one time, and the items that were then `wanted`, as a matrix of all rows and items.

    An example is one of the `rows` that wanted any. `counted` are the rows that tell how many want none.
    Metrics come from the trials that are `judged`, by a ranker that has learnt only from those that are `earlier`.
    """

    past: Callable[[], Past]
    rows: Indices
    counted: Indices
    wanted: Sparse
    judged: bool = False
    earlier: bool = False

    @property
    def examples(self) -> Indices:
        return self.rows[sizes(self.wanted)[self.rows] > 0]


def fit_ranker(
    trials: Sequence[Trial], pace: Pace, k: int, seed: int, report: Callable[[float, str], None], *, fills_links: bool
) -> tuple[Ranker, Judge | None]:
    """The ranker of all the trials, and the judgement of one that saw only the earlier ones, if there are such."""
    rng, total = np.random.default_rng(seed), sum(len(trial.examples) for trial in trials)
    share, kept = min(ENOUGH / total, 1), max(_KEPT, 1 - total / 1000)
    cases = []
    for n, trial in enumerate(trials):
        report(0.5 * n / len(trials), f"Drawing candidates, {n + 1} of {len(trials)}")
        scene, rows = Scene(trial.past(), pace), sample(trial.examples, int(np.ceil(share * len(trial.examples))), rng)
        counted = sample(trial.counted, -(-_MOST_ACTIVITY // len(trials)), rng)
        cases.append((_choices(scene, trial, rows, kept, rng, fills_links), _activity(scene, trial, counted)))

    def fitted(some: list[tuple[list[Cases], Cases]], trees: int | None) -> Ranker:
        choice = learn_odds([each for choices, _ in some for each in choices], rng, trees)
        return Ranker(pace, choice, learn_odds([activity for _, activity in some], rng), fills_links)

    judged, judge, trees = [trial for trial in trials if trial.judged], None, None
    if earlier := [each for each, trial in zip(cases, trials, strict=True) if trial.earlier]:
        report(0.5, "Learning from the earlier examples")
        # It serves only to judge and to count trees, so half of many examples will do. More examples bear more trees.
        ranker = fitted([(choices[:: 2 if total > ENOUGH / 2 else 1], rest) for choices, rest in earlier], None)
        judge, trees = Judge(ranker, k), round(_MORE_TREES * len(ranker.choice.trees.roots))
        report(0.65, "Judging on held-out examples")
        for trial in judged:
            judge.add(Scene(trial.past(), pace), sample(trial.examples, _MOST_JUDGED, rng), trial.wanted)
    report(0.8, "Learning from all the examples")
    return fitted(cases, trees), judge


def _choices(
    scene: Scene, trial: Trial, rows: Indices, kept: float, rng: np.random.Generator, fills_links: bool
) -> list[Cases]:
    found = []
    for part in blocks(len(rows), BLOCK):
        checkpoint()
        block, wanted = Block(scene, rows[part]), trial.wanted[rows[part]]
        pairs = block.candidates(scene.past.items.known, 1)
        pairs = without(pairs, block.had) if fills_links else pairs
        chances = np.where(values_at(block.had, pairs) > 0, min(_OWN_FAVOUR * kept, 1), kept)
        drawn = (values_at(wanted, pairs) > 0) | (rng.random(pairs.nnz) < chances)
        pairs = only(pairs, drawn)
        names = tuple(columns := block.attributes(pairs))
        groups = np.repeat(block.rows, sizes(pairs))
        found.append(
            Cases(names, table_of(columns, names), values_at(wanted, pairs) > 0, groups, singles(chances[drawn]))
        )
    return found


def _activity(scene: Scene, trial: Trial, rows: Indices) -> Cases:
    names = tuple(columns := {name: values[rows] for name, values in scene.habits.of_rows.items()})
    return Cases(names, table_of(columns, names), sizes(trial.wanted)[rows] > 0, rows, np.ones(len(rows), np.float32))
