"""Evaluations and comparisons."""

from collections import Counter
from collections.abc import Callable
from itertools import count

from sqlalchemy import select

from kinwise.engine.arrays import Indices
from kinwise.engine.features.encoder import learn_encoder
from kinwise.errors import Conflict, InvalidInput
from kinwise.examples.study import Study, prepare
from kinwise.learn.protocol import Training
from kinwise.learn.validation.copies import originals
from kinwise.services.datasets import Datasets
from kinwise.services.evaluations.cross_validation import cross_validate
from kinwise.services.evaluations.folds import Splitting, split_rows
from kinwise.services.evaluations.records import Facts, Runs
from kinwise.services.evaluations.significance import entities_of, losses_of, pair_tests
from kinwise.services.jobs.queue import Jobs, Report
from kinwise.services.models.preview import input_warnings
from kinwise.services.paging import next_cursor, offset_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, RunRecord
from kinwise.storage.fold_files import FoldFiles
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice, Page
from kinwise_schemas.evaluations import (
    Candidate,
    CandidateScores,
    Comparison,
    ComparisonRequest,
    Evaluation,
    EvaluationRequest,
    FoldPrediction,
    Folds,
)


class Evaluations:
    """A request is checked at once, and again by its job, which reads the dataset as it is by then."""

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs) -> None:
        self._max_cells, self._datasets = settings.max_forest_cells, datasets
        self._files = FoldFiles(settings.data_dir)
        self.evaluations = Runs("evaluation", Evaluation, catalog, jobs, self._files)
        self.comparisons = Runs("comparison", Comparison, catalog, jobs, self._files)
        with catalog.transaction() as session:
            runs = session.scalars(select(RunRecord))
            self._files.sweep({run.id for run in runs if run.description.get("status") == "ready"})

    def evaluate(self, request: EvaluationRequest) -> Evaluation:
        def work(run_id: str, report: Report) -> Facts:
            with self._datasets.read(request.dataset) as snapshot:
                study = prepare(snapshot, request, self._max_cells)
                training, warnings = _fetch(study, report)
                splitting = split_rows(study, request.cv, originals(training))
            crossed = cross_validate(study, training, splitting, _progress(report, splitting, candidates=1))
            self._files.write(run_id, list(crossed.predictions()))
            return _facts(snapshot, request, study, splitting, warnings) | dict(crossed.scores())

        with self._datasets.read(request.dataset) as snapshot:
            study = prepare(snapshot, request, self._max_cells)
            return self.evaluations.start(_facts(snapshot, request, study, split_rows(study, request.cv), []), work)

    def predictions(self, run_id: str, *, limit: int = 100, cursor: str | None = None) -> Page[FoldPrediction]:
        """By repeat, then fold."""
        offset, evaluation = offset_of(cursor), self.evaluations.get(run_id)
        if evaluation.status != "ready":
            detail = f"Evaluation {run_id!r} has no predictions: its status is {evaluation.status!r}."
            raise Conflict(detail, code="evaluation_not_ready", job=evaluation.job)
        rows, total = self._files.page(evaluation.id, offset, limit)
        return Page(items=[FoldPrediction(**row) for row in rows], total=total, next=next_cursor(offset, limit, total))

    def compare(self, request: ComparisonRequest) -> Comparison:
        questions = _questions(request)

        def prepare_all(snapshot: Snapshot) -> list[Study]:
            first, *others = questions.values()
            studies = [prepare(snapshot, first, self._max_cells)]
            if request.entity is not None:
                snapshot.layout.table(request.root).column(request.entity)
            return studies + [prepare(snapshot, question, self._max_cells, like=studies[0]) for question in others]

        def work(_: str, report: Report) -> Facts:
            candidates, warnings, losses = [], [], {}
            with self._datasets.read(request.dataset) as snapshot:
                studies = prepare_all(snapshot)
                # The candidate that reads the most tells copies from rows that only look alike.
                first = max(studies, key=lambda study: sum(len(step.fields) for step in study.plan.root.walk()))
                splitting = _shared_folds(first, request, None if first.plan.future else originals(first.fetch()[0]))
                entities = entities_of(first, request.entity) if splitting.kind == "time" else None
                on_fold = _progress(report, splitting, len(studies))
                for name, study in zip(questions, studies, strict=True):
                    training, found = _fetch(study, report)
                    warnings += [warning for warning in found if warning not in warnings]
                    crossed = cross_validate(study, training, splitting.moved(first, study), on_fold)
                    scores, losses[name] = crossed.scores(), losses_of(crossed, first)
                    candidates.append(CandidateScores(**dict(scores), name=name, algorithm=study.question.algorithm))
            results = {"candidates": candidates, "tests": pair_tests(losses, first, splitting, entities)}
            return _facts(snapshot, request, first, splitting, warnings) | results

        with self._datasets.read(request.dataset) as snapshot:
            first = prepare_all(snapshot)[0]
            return self.comparisons.start(_facts(snapshot, request, first, _shared_folds(first, request), []), work)


def _questions(request: ComparisonRequest) -> dict[str, ComparisonRequest]:
    """Each candidate's fields over the request's, by its name. Names that repeat are numbered."""
    candidates = [Candidate(algorithm=each) if isinstance(each, str) else each for each in request.candidates]
    names = [candidate.name or candidate.algorithm or request.algorithm for candidate in candidates]
    uses, questions = Counter(names), {}
    for position, (name, candidate) in enumerate(zip(names, candidates, strict=True), 1):
        changes = {field: value for field, value in candidate if value is not None and field != "name"}
        questions[name if uses[name] == 1 else f"{name} {position}"] = request.model_copy(update=changes)
    if len(questions) < len(candidates):
        raise InvalidInput("Give each candidate a name of its own.", code="invalid_value", field="candidates")
    return questions


def _shared_folds(study: Study, request: ComparisonRequest, firsts: Indices | None = None) -> Splitting:
    """By time for a timed question, and else five repeats of two folds."""
    given = request.cv.model_dump(exclude_none=True) if request.cv else {}
    if study.is_dated and given.keys() <= {"folds"}:
        given |= {"by": "time"}
    elif not given.keys() & {"assignments", "by", "test_from"}:
        given = {"folds": 2, "repeats": 5} | given
    splitting = split_rows(study, Folds(**given), firsts)
    if splitting.kind != "time" and [len(splits) for splits in splitting.repeats] != [2] * 5:
        detail = "A comparison needs folds by time, or five repeats of two folds. Change `cv`."
        raise InvalidInput(detail, code="impossible_folds")
    if splitting.kind != "time" and request.entity is not None:
        detail = "`entity` is for folds by time. To keep an entity's rows in one fold, use `cv.group_by`."
        raise InvalidInput(detail, code="impossible_folds")
    return splitting


def _fetch(study: Study, report: Report) -> tuple[Training, list[Notice]]:
    report(0.02, "Reading the related rows")
    training, warnings = study.fetch()
    recipe = training.recipes(study.params, matching_budget=0)[0]
    return training, [
        *warnings,
        *input_warnings(study, training, [learn_encoder(training.forest, training.rows, recipe)]),
    ]


def _progress(report: Report, splitting: Splitting, candidates: int) -> Callable[[], None]:
    total, done = candidates * sum(map(len, splitting.repeats)), count(1)

    def on_fold() -> None:
        finished = next(done)
        report(0.05 + 0.9 * finished / total, f"Scored {finished} of {total} folds")

    return on_fold


def _facts(
    snapshot: Snapshot,
    request: EvaluationRequest | ComparisonRequest,
    study: Study,
    splitting: Splitting,
    warnings: list[Notice],
) -> Facts:
    return study.facts(snapshot.version) | {
        "request": request.model_dump(mode="json", exclude_unset=True),
        "dataset": request.dataset,
        "method": splitting.method,
        "warnings": [warning.model_dump() for warning in (*warnings, *splitting.warnings)],
    }
