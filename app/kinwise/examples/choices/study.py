"""A question for a list of items, checked against one version of its dataset, with the trials to learn it from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinwise.engine.sparse import sizes
from kinwise.errors import InvalidInput
from kinwise.examples.choices.ledger import Ledger, read_ledger
from kinwise.examples.choices.plan import ChoicePlan, make_choice_plan
from kinwise.examples.choices.trials import link_trials, window_trials
from kinwise.examples.conditions.population import described
from kinwise.examples.conditions.sieves import sight_refusals, sight_warnings
from kinwise.examples.fetch.reach import Tables
from kinwise.examples.future.cutoffs import choose_cutoffs
from kinwise.ingest.schema.time_columns import with_times
from kinwise.learn.recommend.fitting import Trial
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.times import shown_time
from kinwise_schemas.common import Notice
from kinwise_schemas.models import CutoffExamples, Headcount, ListTarget, Question, Setup

USUAL_K = 10
_UNUSED = ("as_of", "known_after", "window", "weights", "positive", "threshold")


@dataclass(frozen=True)
class ChoiceStudy:
    """`version` is the dataset's uid and version. With times, each of the `trials` has one of the `cutoffs`."""

    question: Question
    version: tuple[str, int]
    plan: ChoicePlan
    ledger: Ledger
    trials: list[Trial]
    cutoffs: list[int]
    warnings: list[Notice]

    @property
    def k(self) -> int:
        return self.question.params.k or USUAL_K

    @cached_property
    def setup(self) -> Setup:
        chosen = [sizes(trial.wanted)[trial.examples] for trial in self.trials]
        cutoffs = [
            CutoffExamples(at=shown_time(at), examples=len(each), classes=None, mean=each.mean())
            for at, each in zip(self.cutoffs, chosen, strict=False)
        ]
        return Setup(
            dataset_version=self.version[1],
            algorithm="auto",
            task="recommendation",
            examples=sum(map(len, chosen)),
            population=described(self.plan.sieve, list(self._headcounts())),
            classes=None,
            positive=None,
            threshold=None,
            cutoffs=cutoffs or None,
            item_table=self.plan.items.table,
        )

    def _headcounts(self) -> Iterator[Headcount]:
        times: list[int | None] = [*self.cutoffs] or [None]
        for at in times if self.plan.population else ():
            rows, existing = self.ledger.rows_at(at).sum(), self.ledger.rows.existing(at).sum()
            yield Headcount(at=None if at is None else shown_time(at), rows=rows, of=existing)

    def resumed(self, snapshot: Snapshot) -> "ChoiceStudy | None":
        """Itself, since it has read all that it needs. None if the dataset has changed in between."""
        return self if self.version == (snapshot.uid, snapshot.version) else None


def study_choices(snapshot: Snapshot, question: Question, max_cells: int) -> ChoiceStudy:
    target, declared = question.target, snapshot.state.declared
    assert isinstance(target, ListTarget)
    _check_fields(question, target)
    layout = with_times(snapshot.layout, declared)
    plan = make_choice_plan(layout, question, target)
    tables = Tables(snapshot.cursor, layout, snapshot.source, max_cells)
    for refusal in sight_refusals(tables, declared, plan.sieve):
        raise refusal
    ledger = read_ledger(tables, plan)
    among = np.full(len(ledger.rows), question.train_keys is None)
    among[ledger.rows.find(question.train_keys or [])] = True
    cutoffs: list[int] = []
    if ledger.history and target.within:
        times, warnings = choose_cutoffs(asked := question.cutoffs, target.within, ledger.history)
        found = window_trials(ledger, times, target.within, among, every=bool(asked and (asked.at or asked.start)))
        cutoffs, trials = list(found), list(found.values())
    else:
        trials, warnings = link_trials(ledger, among, question.seed), list(_unused_times(plan))
    if not trials:
        when = " in any window, of the items that were known at its cut-off" if target.within else ""
        raise InvalidInput(
            f"No row of {question.root!r} has an item of {plan.items.table!r}{when}, so there is nothing to learn. "
            "Check the target's `path` and `where`, and any `where`, `cutoffs` or `train_keys`.",
            code="no_examples",
            table=plan.events.table,
        )
    warnings += sight_warnings(plan.sieve)
    return ChoiceStudy(question, (snapshot.uid, snapshot.version), plan, ledger, trials, cutoffs, warnings)


def _check_fields(question: Question, target: ListTarget) -> None:
    if unused := [name for name in _UNUSED if getattr(question, name) not in (None, [])]:
        detail = f"A recommender takes no `{unused[0]}`. Leave it out."
        raise InvalidInput(detail, code="invalid_parameter", parameter=unused[0])
    if question.algorithm != "auto":
        detail = f"Algorithm {question.algorithm!r} cannot list items. Use 'auto'."
        raise InvalidInput(detail, code="unsupported_task")
    if unknown := [name for name in question.params.model_dump(exclude_none=True) if name != "k"]:
        detail = f"A recommender has no parameter {unknown[0]!r}. It takes k, the length of the lists in `metrics`."
        raise InvalidInput(detail, code="unknown_parameter", parameter=unknown[0])
    if question.cutoffs and not target.within:
        raise InvalidInput("`cutoffs` need a target with `within`, such as 30d.", code="invalid_target")


def _unused_times(plan: ChoicePlan) -> Iterator[Notice]:
    if timed := [each.table for each in plan.readings[1:-1] if plan.layout.table(each.table).time_column]:
        yield Notice(
            code="times_unused",
            detail=f"Table {timed[0]!r} has times, but the target has no `within`. So the model fills in missing "
            "links, whenever they were made, and its `metrics` say nothing of the future. To ask what comes next, "
            "give `within`.",
        )
