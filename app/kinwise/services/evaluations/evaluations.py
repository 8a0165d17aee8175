"""Evaluations: one way to learn, cross-validated."""

from kinwise.errors import Conflict
from kinwise.examples.study import Study
from kinwise.learn.validation.copies import originals
from kinwise.services.evaluations.cross_validation import cross_validate, fetch_checked, fold_progress
from kinwise.services.evaluations.folds import Splitting, split_rows
from kinwise.services.evaluations.records import CrossValidations
from kinwise.services.jobs.live_job import LiveJob
from kinwise.services.paging import next_cursor, offset_of
from kinwise_schemas.common import Page
from kinwise_schemas.evaluations import Evaluation, EvaluationRequest, FoldPrediction
from kinwise_schemas.models import Question


class Evaluations(CrossValidations[EvaluationRequest, Evaluation]):
    kind, request, reply = "evaluation", EvaluationRequest, Evaluation

    def _questions(self, request: EvaluationRequest) -> list[Question]:
        return [request]

    def _split(self, request: EvaluationRequest, studies: list[Study]) -> Splitting:
        return split_rows(studies[0], request.cv)

    def _score(self, job: LiveJob, queued: Evaluation, request: EvaluationRequest, studies: list[Study]) -> Evaluation:
        (study,) = studies
        training, warnings = fetch_checked(study, job.report)
        splitting = split_rows(study, request.cv, originals(training))
        scored = cross_validate(study, training, splitting, fold_progress(job.report, splitting, candidates=1))
        self._files.write(queued.id, list(scored.predictions()))
        described = {"method": splitting.method, "warnings": [*warnings, *splitting.warnings]}
        return queued.model_copy(update=described | dict(scored.scores()))

    def predictions(self, id: str, *, limit: int = 100, cursor: str | None = None) -> Page[FoldPrediction]:
        """The out-of-fold predictions, by repeat and then fold."""
        offset, evaluation = offset_of(cursor), self.get(id)
        if evaluation.status != "ready":
            detail = f"Evaluation {id!r} has no predictions: its status is {evaluation.status!r}."
            raise Conflict(detail, code="evaluation_not_ready", job=evaluation.job)
        rows, total = self._files.page(evaluation.id, offset, limit)
        return Page(items=[FoldPrediction(**row) for row in rows], total=total, next=next_cursor(offset, limit, total))
