"""Cross-validation: fit on each training part, and score what was held out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from kinwise.engine.executors import distribute
from kinwise.engine.features.encoder import learn_encoder
from kinwise.examples.parameters import params_used
from kinwise.examples.study import Study
from kinwise.learn.fitting import fit
from kinwise.learn.held_out import Decision, HeldOut, baseline_figures, figures, held_out_figures, hold_out, pool
from kinwise.learn.protocol import Params, Training
from kinwise.learn.validation.metrics import Figures
from kinwise.learn.validation.splits import Split
from kinwise.services.evaluations.folds import Splitting
from kinwise.services.jobs.live_job import Report
from kinwise.services.models.preview import input_warnings
from kinwise.services.queries.predictions import predicted
from kinwise.services.queries.serving.served_model import shown_key
from kinwise.tables.times import shown_time
from kinwise_schemas.common import Notice
from kinwise_schemas.evaluations import Fold, Scores

# With fewer rows in the whole forest, sending folds to a cluster is not worth its time.
DISTRIBUTE_FROM = 2000


@dataclass(frozen=True)
class ScoredFolds:
    """Each fold's description, beside its held-out estimates."""

    study: Study
    training: Training
    splitting: Splitting
    parts: list[tuple[Fold, HeldOut]]

    def scores(self) -> Scores:
        training, decision = self.training, self.study.outcome.decision
        repeats = sorted({fold.repeat for fold, _ in self.parts})
        folds = [[held for fold, held in self.parts if fold.repeat == repeat] for repeat in repeats]
        alike = self.splitting.kind not in ("time", "groups")
        by_repeat = [held_out_figures(training, parts, decision, alike=alike) for parts in folds]
        return Scores(
            metrics=_averaged(by_repeat),
            baseline=_averaged([baseline_figures(training, parts, decision, alike=alike) for parts in folds]),
            repeats=by_repeat,
            folds=[fold for fold, _ in self.parts],
            confusion=self._confusion(self.pooled()) if training.classes else None,
        )

    def pooled(self) -> HeldOut:
        return pool([held for _, held in self.parts])

    def _confusion(self, held: HeldOut) -> dict[str, dict[str, int]]:
        outcome = self.study.outcome
        counts = np.zeros((len(outcome.classes), len(outcome.classes)), np.int64)
        np.add.at(counts, (self.training.labels[held.positions], outcome.decision.of(held.estimates.values)), 1)
        rows = (dict(zip(outcome.classes, row, strict=True)) for row in counts.tolist())
        return dict(zip(outcome.classes, rows, strict=True))

    def predictions(self) -> Iterator[dict[str, Any]]:
        study, cutoffs = self.study, self.study.cutoffs
        for fold, held in self.parts:
            for position, answer in zip(held.positions, predicted(study.outcome, held.estimates), strict=True):
                where = {"key": shown_key(study.keys[position]), "repeat": fold.repeat, "fold": fold.fold}
                where |= {} if cutoffs is None else {"at": shown_time(cutoffs[position])}
                yield where | answer | {"actual": study.outcome.shown(study.targets[position])}


def cross_validate(study: Study, training: Training, splitting: Splitting, on_fold: Callable[[], None]) -> ScoredFolds:
    """Folds run in parallel over one forest. All that is learnt or chosen is learnt inside a training part."""
    shared = study.question.algorithm, study.params, study.outcome.decision, training
    tasks = [(repeat, split) for repeat, splits in enumerate(splitting.repeats) for split in splits]
    rows = training.forest.size + sum(sets.rows.size for sets in training.forest.walk())
    parts = distribute(_score_fold, shared, tasks, large=rows >= DISTRIBUTE_FROM, on_done=on_fold)
    return ScoredFolds(study, training, splitting, parts)


def _score_fold(shared: tuple[str, Params, Decision, Training], task: tuple[int, Split]) -> tuple[Fold, HeldOut]:
    (algorithm, params, decision, training), (repeat, split) = shared, task
    fitted = fit(algorithm, training.take(split.train), params)
    held = hold_out(fitted.predictor, training, split)
    fold = Fold(
        repeat=repeat,
        fold=split.fold,
        train=len(split.train),
        test=len(split.test),
        params=params_used(algorithm, params, fitted.params),
        metrics=figures(training, held.positions, held.estimates, decision),
    )
    return fold, held


def _averaged(repeats: list[Figures]) -> Figures:
    known = {name: [value for each in repeats if (value := each[name]) is not None] for name in repeats[0]}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}


def fetch_checked(study: Study, report: Report) -> tuple[Training, list[Notice]]:
    """The study's examples, and the warnings that a model of them would have."""
    report(0.02, "Reading the related rows")
    training, warnings = study.fetch()
    recipe = training.recipes(study.params, matching_budget=0)[0]
    return training, [
        *warnings,
        *input_warnings(study, training, [learn_encoder(training.forest, training.rows, recipe)]),
    ]


def fold_progress(report: Report, splitting: Splitting, candidates: int) -> Callable[[], None]:
    """A function that reports one more fold as scored."""
    total, done = candidates * sum(map(len, splitting.repeats)), count(1)

    def on_fold() -> None:
        finished = next(done)
        report(0.05 + 0.9 * finished / total, f"Scored {finished} of {total} folds")

    return on_fold
