"""Comparisons: several ways to learn on the same folds, with a test of each pair."""

from collections import Counter

from kinwise.engine.arrays import Indices
from kinwise.errors import InvalidInput
from kinwise.examples.study import Study
from kinwise.learn.validation.copies import originals
from kinwise.services.evaluations.cross_validation import cross_validate, fetch_checked, fold_progress
from kinwise.services.evaluations.folds import Splitting, split_rows
from kinwise.services.evaluations.records import CrossValidations
from kinwise.services.evaluations.significance import entities_of, losses_of, pair_tests
from kinwise.services.jobs.live_job import LiveJob
from kinwise_schemas.common import Notice
from kinwise_schemas.evaluations import Candidate, CandidateScores, Comparison, ComparisonRequest, Folds
from kinwise_schemas.models import Question


class Comparisons(CrossValidations[ComparisonRequest, Comparison]):
    kind, request, reply = "comparison", ComparisonRequest, Comparison

    def _questions(self, request: ComparisonRequest) -> list[Question]:
        return list(_named_questions(request).values())

    def _split(self, request: ComparisonRequest, studies: list[Study]) -> Splitting:
        return _shared_folds(studies[0], request)

    def _score(self, job: LiveJob, queued: Comparison, request: ComparisonRequest, studies: list[Study]) -> Comparison:
        # The candidate that reads the most tells copies from rows that only look alike.
        widest = max(studies, key=lambda study: sum(len(step.fields) for step in study.plan.root.walk()))
        splitting = self._split(request, [widest])
        if splitting.kind in ("stratified", "groups"):
            splitting = _shared_folds(widest, request, originals(widest.fetch()[0]))
        on_fold = fold_progress(job.report, splitting, len(studies))
        warnings: list[Notice] = []
        candidates, losses = [], {}
        for name, study in zip(_named_questions(request), studies, strict=True):
            training, found = fetch_checked(study, job.report)
            warnings += [warning for warning in found if warning not in warnings]
            scored = cross_validate(study, training, splitting.moved(widest, study), on_fold)
            losses[name] = losses_of(scored, widest)
            candidates.append(CandidateScores(**dict(scored.scores()), name=name, algorithm=study.question.algorithm))
        entities = entities_of(widest, request.entity) if splitting.kind == "time" else None
        results = {"candidates": candidates, "tests": pair_tests(losses, widest, splitting, entities)}
        return queued.model_copy(
            update=results | {"method": splitting.method, "warnings": warnings + splitting.warnings}
        )


def _named_questions(request: ComparisonRequest) -> dict[str, ComparisonRequest]:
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
    if request.entity is not None:
        study.tables.layout.table(request.root).column(request.entity)
    return splitting
