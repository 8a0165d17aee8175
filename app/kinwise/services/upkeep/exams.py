"""The latest examples that some versions have not learnt from, and how well a version or a recipe predicts them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinwise.engine.arrays import Flags, Floats, Indices, indices, sample
from kinwise.examples.choices.study import ChoiceStudy
from kinwise.examples.fetch.roots import root_values
from kinwise.examples.study import Study
from kinwise.learn.calibration import Estimates, joined
from kinwise.learn.fitting import fit
from kinwise.learn.recommend.fitting import fit_ranker
from kinwise.learn.recommend.judging import MEASURES, Judge
from kinwise.learn.recommend.past import Past
from kinwise.learn.recommend.ranker import Ranker
from kinwise.learn.recommend.scene import Scene
from kinwise.learn.validation.copies import originals
from kinwise.learn.validation.metrics import Figures, classification_metrics, regression_metrics
from kinwise.model.deleted_rows import is_renumbered
from kinwise.model.recommender import Recommender
from kinwise.model.stored import Stored
from kinwise.model.trained import Trained
from kinwise.services.models.training import Lesson
from kinwise.services.queries.serving.reader import read_keys
from kinwise.services.queries.serving.served_model import Memory, ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.layout import ROW_COLUMN
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.times import microseconds, parse_time, shifted, shown_time
from kinwise_schemas.models import Model
from kinwise_schemas.versions import Measure

# More examples would narrow the noise to less than any difference that matters.
MOST_JUDGED = 20_000
_MOST_LISTS = 3000
_FEWEST_LEARNT = 4


@dataclass(frozen=True)
class Candidate:
    described: Model
    model: Stored

    def memory(self, snapshot: Snapshot) -> Memory:
        return Memory((snapshot.uid, snapshot.version), self.model.plan.misfit(snapshot.layout))


@dataclass(frozen=True)
class Marks:
    """Each judged example's loss, its time and its root row; and the figures of any of them, by their positions."""

    losses: Floats
    times: Indices
    rows: Indices
    figures: Callable[[Indices], Figures]


def latest(times: Indices, count: int) -> Indices:
    """The positions of the `count` latest, and of any more at the same time as the earliest of those.

    >>> latest(indices([5, 1, 3, 3]), 2).tolist()
    [0, 2, 3]
    """
    return np.flatnonzero(times >= np.sort(times)[-min(count, len(times))]) if len(times) else indices([])


class RowExam:
    """Of models that predict a class or a number. Its examples are those of a study."""

    def __init__(self, lesson: Lesson, study: Study, max_cells: int) -> None:
        self._lesson, self._study, self._max_cells = lesson, study, max_cells
        self.measure: Measure = "log_loss" if study.classes else "mse"

    @cached_property
    def times(self) -> Indices:
        """Each example's cut-off or `as_of`; else its place by the table's time, and then by its arrival."""
        study, table = self._study, self._study.tables.layout.table(self._study.question.root)
        if study.cutoffs is not None:
            return study.cutoffs
        if study.plan.as_of:
            return microseconds(study.roots[f"v{table.column(study.plan.as_of).slot}"])
        order = [indices(root_values(study.tables, table, study.keys, ROW_COLUMN))]
        if table.time_column:
            order.append(microseconds(root_values(study.tables, table, study.keys, table.column(table.time_column))))
        return np.argsort(np.lexsort(order))

    def shown(self, time: int) -> str | None:
        return shown_time(time) if self._study.is_dated else None

    def unseen(self, candidate: Candidate) -> Flags:
        """Which examples it has surely not learnt from. For the future, not even from a part of their windows."""
        served, study = self._served(candidate), self._study
        if served.model.cutoffs is not None and served.model.plan.future:
            return self.times >= shifted(served.model.cutoffs.max(keepdims=True), served.model.plan.future.within)
        # Rows with no key that were renumbered can no longer be told from new ones.
        if is_renumbered(served.model, served.root) and not served.present.all():
            return np.zeros(len(study.keys), bool)
        return served.training_index.last(study.keys) < 0

    def marks(self, candidate: Candidate, chosen: Indices) -> Marks:
        served, study, chosen = self._served(candidate), self._study, self._taken(chosen)
        if study.cutoffs is None:
            parts = [(served, chosen)]
        else:
            times = study.cutoffs[chosen]
            parts = [(replace(served, asked=int(at)), chosen[times == at]) for at in np.unique(times)]
        batches = (read_keys(each, [study.keys[at] for at in part]) for each, part in parts)
        estimates = joined([served.predictor.predict(batch.examples, batch.own) for batch in batches])
        if study.classes:
            # A class that the version never saw has no probability.
            values = np.zeros((len(chosen), study.classes))
            for own, label in enumerate(served.model.classes):
                if (known := study.outcome.label_of(label)) is not None:
                    values[:, study.outcome.classes.index(known)] += estimates.values[:, own]
            estimates = Estimates(values)
        return self._marked(chosen, estimates)

    def marks_of_recipe(self, _: Candidate, seen: Flags, chosen: Indices) -> Marks | None:
        """Fit the study without the `chosen`: on what was known before them, and on what the old version has `seen`."""
        study, training, start = self._study, self._lesson.fetched[0], self.times[chosen].min()
        learnt = (self.times < start) & (True if study.ends is None else study.ends <= start)
        part = training.take(np.flatnonzero(learnt if study.plan.future else learnt | seen))
        if len(part) < _FEWEST_LEARNT or not np.ptp(part.targets):
            return None
        whole, chosen = training.take(np.unique(originals(training))), self._taken(chosen)
        predictor = fit(study.question.algorithm, replace(part, whole=whole), study.params).predictor
        return self._marked(chosen, predictor.predict(training.take(chosen).examples()))

    def _taken(self, chosen: Indices) -> Indices:
        """The same sample for every candidate, in order of time."""
        some = sample(chosen, MOST_JUDGED, np.random.default_rng(0))
        return some[np.argsort(self.times[some], kind="stable")]

    def _served(self, candidate: Candidate) -> ServedModel:
        assert isinstance(candidate.model, Trained)
        snapshot = self._lesson.snapshot
        return ServedModel(
            candidate.described.name, candidate.model, snapshot, candidate.memory(snapshot), self._max_cells
        )

    def _marked(self, chosen: Indices, estimates: Estimates) -> Marks:
        study, targets = self._study, self._study.targets[chosen]
        decision = study.outcome.decision

        def figures(some: Indices) -> Figures:
            own, actual = estimates.take(some), targets[some]
            if not study.classes:
                means = {"predicted_mean": float(own.values.mean()), "actual_mean": float(actual.mean())}
                return regression_metrics(actual, own.values[:, 0], own.interval) | means
            found = classification_metrics(indices(actual), own.values, decision.of(own.values), decision.positive)
            if (c := decision.positive) is not None:
                found |= {"predicted_rate": float(own.values[:, c].mean()), "actual_rate": float(np.mean(actual == c))}
            return found

        if study.classes:
            losses = -np.log(np.maximum(estimates.values[np.arange(len(chosen)), indices(targets)], 1e-15))
        else:
            losses = (estimates.values[:, 0] - targets) ** 2
        numbers: dict[object, int] = {}
        rows = indices([numbers.setdefault(study.keys[at], len(numbers)) for at in chosen])
        return Marks(losses, self.times[chosen], rows, figures)


class ListExam:
    """Of recommenders that look ahead. What is chosen are a study's windows, and each row's list in one is marked."""

    measure: Measure = "map"

    def __init__(self, lesson: Lesson, study: ChoiceStudy, within: str, max_cells: int) -> None:
        self._snapshot, self._study, self._within, self._max_cells = lesson.snapshot, study, within, max_cells
        self.times = indices(study.cutoffs)

    def shown(self, time: int) -> str | None:
        return shown_time(time)

    def unseen(self, candidate: Candidate) -> Flags:
        assert candidate.described.cutoffs
        last = parse_time(candidate.described.cutoffs[-1].at, "A cut-off")
        return self.times >= shifted(indices([last]), self._within)

    def marks(self, candidate: Candidate, chosen: Indices) -> Marks:
        model = candidate.model
        assert isinstance(model, Recommender)
        memory = candidate.memory(self._snapshot)
        ledger = ServedRecommender(candidate.described.name, model, self._snapshot, memory, self._max_cells).ledger
        return self._marked(model.ranker, ledger.past, chosen)

    def marks_of_recipe(self, new: Candidate, _: Flags, chosen: Indices) -> Marks | None:
        study, over = self._study, shifted(self.times, self._within) <= self.times[chosen].min()
        trials = [replace(study.trials[n], judged=False, earlier=False) for n in np.flatnonzero(over)]
        if not trials:
            return None
        assert isinstance(new.model, Recommender)
        pace, seed = new.model.ranker.pace, study.question.seed
        ranker = fit_ranker(trials, pace, study.k, seed, lambda *_: None, fills_links=False)[0]
        return self._marked(ranker, study.ledger.past, chosen)

    def _marked(self, ranker: Ranker, past: Callable[[int], Past], chosen: Indices) -> Marks:
        judge, rng, rows = Judge(ranker, self._study.k), np.random.default_rng(0), []
        for n in chosen:
            trial = self._study.trials[n]
            rows.append(sample(trial.examples, -(-_MOST_LISTS // len(chosen)), rng))
            judge.add(Scene(past(int(self.times[n])), ranker.pace), rows[-1], trial.wanted)
        found, times = judge.of_rows(), np.repeat(self.times[chosen], list(map(len, rows)))

        def figures(some: Indices) -> Figures:
            return dict(zip(MEASURES, found[some].mean(axis=0).tolist(), strict=True))

        return Marks(-found[:, 0], times, np.concatenate(rows), figures)


Exam = RowExam | ListExam


def exam_of(lesson: Lesson, max_cells: int) -> Exam | None:
    """None for a question that has no outcomes to come: one with no target, or one that fills in links."""
    if isinstance(study := lesson.study, ChoiceStudy):
        return ListExam(lesson, study, study.plan.within, max_cells) if study.plan.within else None
    return None if study.question.target is None else RowExam(lesson, study, max_cells)
