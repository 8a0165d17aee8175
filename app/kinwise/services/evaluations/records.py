"""What evaluations and comparisons share: their records, and the way from a request to its job."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar
from uuid import uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kinwise.errors import NotFound
from kinwise.examples.parameters import check_encoder
from kinwise.examples.study import Study, prepare
from kinwise.model.wording.question import word_question
from kinwise.services.datasets import Datasets
from kinwise.services.evaluations.folds import Splitting
from kinwise.services.jobs.live_job import LiveJob
from kinwise.services.jobs.queue import Jobs
from kinwise.services.paging import next_cursor, offset_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, EvaluationRecord, now
from kinwise.storage.fold_files import FoldFiles
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Page
from kinwise_schemas.evaluations import CrossValidation
from kinwise_schemas.models import Question

Q = TypeVar("Q", bound=Question)
R = TypeVar("R", bound=CrossValidation)


class CrossValidations(ABC, Generic[Q, R]):
    """Those of one `kind`. A job's argument is the `id` of its record, which holds the request."""

    kind: str
    request: type[Q]
    reply: type[R]

    def __init__(self, settings: Settings, catalog: Catalog, datasets: Datasets, jobs: Jobs) -> None:
        self._max_cells, self._catalog, self._datasets, self._jobs = settings.max_forest_cells, catalog, datasets, jobs
        self._files = FoldFiles(settings.data_dir)
        jobs.handlers[self.kind] = self
        with catalog.transaction() as session:
            self._files.sweep({record.id for record in session.scalars(select(EvaluationRecord)) if record.is_ready})

    @abstractmethod
    def _questions(self, request: Q) -> list[Question]:
        """The ways to learn that are cross-validated."""

    @abstractmethod
    def _split(self, request: Q, studies: list[Study]) -> Splitting:
        """The folds, as far as they can be made before the related rows are read."""

    @abstractmethod
    def _score(self, job: LiveJob, queued: R, request: Q, studies: list[Study]) -> R:
        """`queued`, with its results."""

    def start(self, request: Q) -> R:
        """Check what can be checked at once, and queue the job."""
        with self._datasets.read(request.dataset) as snapshot:
            studies = self._prepare(snapshot, request)
            splitting = self._split(request, studies)
        for study in studies:
            check_encoder(study.params, study.plan.root.node())
        record = EvaluationRecord(id=uuid4().hex, kind=self.kind, created_at=now())
        record.description = studies[0].setup.model_dump(mode="json") | {
            "request": request.model_dump(mode="json", exclude_unset=True),
            "dataset": request.dataset,
            "method": splitting.method,
            "warnings": [warning.model_dump() for warning in splitting.warnings],
        }
        resource = f"/v1/{self.kind}s/{record.id}"
        with self._jobs.submit(self.kind, resource, {"id": record.id}, studies) as (session, record.job):
            session.add(record)
        return self._describe(record)

    def work(self, job: LiveJob) -> None:
        """Cross-validate the stored request, on the dataset as it is by now."""
        queued = self.get(job.arguments["id"])
        request = self.request.model_validate(queued.request)
        with self._datasets.read(request.dataset) as snapshot:
            studies = [resumed for study in job.prepared or () if (resumed := study.resumed(snapshot))]
            studies = studies or self._prepare(snapshot, request)
            queued = self.reply.model_validate(dict(queued) | dict(studies[0].setup))
            ready = self._score(job, queued, request, studies).model_copy(update={"status": "ready"})
        with self._jobs.commit(job) as session:
            self._find(session, queued.id).description = ready.model_dump(mode="json")

    def clean_up(self, job: LiveJob) -> None:
        if job.snapshot().status != "ready":
            self._files.remove(job.arguments["id"])

    def get(self, id: str) -> R:
        with self._catalog.transaction() as session:
            record = self._find(session, id)
        return self._describe(record)

    def page(self, *, limit: int = 100, cursor: str | None = None) -> Page[R]:
        """The newest come first."""
        offset, mine = offset_of(cursor), EvaluationRecord.kind == self.kind
        query = select(EvaluationRecord).where(mine).order_by(EvaluationRecord.created_at.desc(), EvaluationRecord.id)
        with self._catalog.transaction() as session:
            total = session.scalars(select(func.count(EvaluationRecord.id)).where(mine)).one()
            records = session.scalars(query.offset(offset).limit(limit)).all()
        return Page(items=list(map(self._describe, records)), total=total, next=next_cursor(offset, limit, total))

    def delete(self, id: str) -> None:
        """Delete one, and stop its job."""
        self._jobs.cancel(self.get(id).job)
        with self._catalog.transaction(urgent=True) as session:
            session.delete(self._find(session, id))
        self._files.remove(id)

    def _prepare(self, snapshot: Snapshot, request: Q) -> list[Study]:
        first, *others = self._questions(request)
        study = prepare(snapshot, first, self._max_cells)
        return [study, *(prepare(snapshot, question, self._max_cells, like=study) for question in others)]

    def _find(self, session: Session, id: str) -> EvaluationRecord:
        record = session.get(EvaluationRecord, id)
        if record is None or record.kind != self.kind:
            detail = f"There is no {self.kind} {id!r}. GET /v1/{self.kind}s lists them."
            raise NotFound(detail, code=f"unknown_{self.kind}", id=id)
        return record

    def _describe(self, record: EvaluationRecord) -> R:
        described = self._jobs.describe(self.reply, record, id=record.id)
        return described.model_copy(update={"wording": word_question(described.request, described.classes)})
