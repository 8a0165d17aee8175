"""A recommender's preview and its training."""

from collections.abc import Iterator

import numpy as np

from kinwise.engine.arrays import indices
from kinwise.examples.choices.plan import ChoicePlan
from kinwise.examples.choices.study import ChoiceStudy
from kinwise.examples.choices.trials import FOLDS
from kinwise.learn.recommend.drift import learn_histograms
from kinwise.learn.recommend.fitting import fit_ranker
from kinwise.learn.recommend.habits import Habits
from kinwise.learn.recommend.judging import OWN, POPULAR, RANKER
from kinwise.learn.recommend.past import Pace
from kinwise.model.recommender import Recommender
from kinwise.model.wording.question import word_question
from kinwise.services.jobs.live_job import Report
from kinwise.services.models.choice_words import ChoiceWords
from kinwise.tables.snapshots import Snapshot
from kinwise.tables.times import DAY, shifted, shown_time
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Baseline, Findings, Input, ModelPlan, PlanNode, SetSizes


def plan_recommender(study: ChoiceStudy) -> ModelPlan:
    plan, ledger, inputs = study.plan, study.ledger, list(_inputs(study.plan))
    held, names = np.bincount(ledger.who, minlength=len(ledger.rows)), [link.name for link in plan.links]
    sizes = SetSizes(min=held.min(), mean=held.mean(), max=held.max(), empty=np.mean(held == 0))
    parts = (0, len(ledger.rows), None), (plan.events_at, len(ledger.who), sizes), (len(names), len(ledger.items), None)
    nodes = [
        PlanNode(
            path=names[:n],
            table=plan.readings[n].table,
            rows=rows,
            set_sizes=set_sizes,
            attributes=[each for at, each in inputs if at == n],
        )
        for n, rows, set_sizes in parts
    ]
    return ModelPlan(
        **study.setup.model_dump(include={"dataset_version", "task", "examples", "population", "classes", "cutoffs"}),
        wording=word_question(study.question.model_dump(mode="json")),
        nodes=nodes,
        attributes=[each for _, each in inputs],
        warnings=_warnings(study),
    )


def train_recommender(_: Snapshot, study: ChoiceStudy, report: Report) -> tuple[Recommender, Findings]:
    plan, ledger = study.plan, study.ledger
    end = ledger.history.end if ledger.history else None
    window = shifted(indices([0]), plan.within)[0] / DAY if plan.within else 1.0
    pace = Pace.of(study.trials[0].past(), float(window))
    ranker, judge = fit_ranker(
        study.trials,
        pace,
        study.k,
        study.question.seed,
        lambda share, doing: report(0.05 + 0.9 * share, doing),
        fills_links=not plan.within,
    )
    habits, rows = Habits(ledger.past(end), pace), np.flatnonzero(ledger.rows_at(end))
    histograms = learn_histograms(habits, ledger.rows.levels(plan.level_columns), rows, is_dated=bool(plan.within))
    findings = Findings(params={"k": study.k}, inputs=[each for _, each in _inputs(plan)], warnings=_warnings(study))
    if judge:
        rules = ChoiceWords(plan).baselines()
        findings.metrics, findings.baseline = judge.figures(RANKER), judge.figures(POPULAR)
        findings.metrics_method = _method(study)
        findings.baselines = [
            Baseline(name=name, attribute=name, path=[], column=None, rule=rule, metrics=judge.figures(name))
            for name, rule in zip((POPULAR, OWN), rules, strict=True)
        ]
        findings.warnings += _no_better(findings)
    return Recommender(plan, ranker, tuple(histograms), end), findings


def _no_better(findings: Findings) -> Iterator[Notice]:
    best = max(findings.baselines, key=lambda each: each.metrics["map"] or 0)
    if findings.metrics and (findings.metrics["map"] or 0) <= (best.metrics["map"] or 0):
        yield Notice(
            code="no_better_than_baseline",
            detail=f"On held-out examples, its lists are no better than the baseline {best.name!r}. The events may be "
            "too few for so many items: lengthen `within`, or lead the path on to their categories.",
        )


def _method(study: ChoiceStudy) -> str:
    if not study.cutoffs:
        return f"lists of {study.k}, on one link in {FOLDS}, which took no part in learning"
    judged = [at for at, trial in zip(study.cutoffs, study.trials, strict=True) if trial.judged]
    windows = "the window" if len(judged) == 1 else f"the {len(judged)} windows"
    return f"lists of {study.k}, in {windows} from {shown_time(judged[0])}, learnt from windows that were over by then"


def _warnings(study: ChoiceStudy) -> list[Notice]:
    if any(trial.earlier for trial in study.trials):
        return study.warnings
    detail = "The links are too few to hold any out, so the model has no `metrics`."
    if study.cutoffs:
        detail = "No window is over before a later cut-off, so the model has no `metrics`. Add `cutoffs`."
    return [*study.warnings, Notice(code="too_few_rows", detail=detail)]


def _inputs(plan: ChoicePlan) -> Iterator[tuple[int, Input]]:
    """The events and each column that is read, with the place on the path of the table that they describe."""

    def described(path: list[str], column: str | None, kind: str) -> Input:
        return Input(attribute=".".join(filter(None, [*path, column])), path=path, column=column, kind=kind)

    for n, reading in enumerate(plan.readings):
        path = [link.name for link in plan.links[:n]]
        if n == plan.events_at:
            yield n, described(path, None, "set")
        yield from ((n, described(path, name, "numeric")) for name in reading.numbers)
        for trait in reading.traits:
            holder = plan.layout.table(trait.through.table if trait.through else reading.table)
            below = [*path, trait.through.name] if trait.through else path
            for name in trait.columns:
                yield n, described(below, name, "key" if trait.is_key else holder.column(name).kind)
