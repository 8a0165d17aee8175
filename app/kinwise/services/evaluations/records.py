"""The records of evaluations or of comparisons, and the jobs that fill them in."""

from collections.abc import Callable
from datetime import UTC
from typing import Any, Generic, TypeVar
from uuid import uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kinwise.engine.threads import watched_by
from kinwise.errors import NotFound
from kinwise.services.jobs.queue import Jobs, Report
from kinwise.services.paging import next_cursor, offset_of
from kinwise.storage.catalog import Catalog, RunRecord, now
from kinwise.storage.folder import Folder
from kinwise_schemas.common import Page
from kinwise_schemas.evaluations import Run

R = TypeVar("R", bound=Run)
Facts = dict[str, Any]


class Runs(Generic[R]):
    """A run's work may write one file in `files`, under the run's id."""

    def __init__(self, kind: str, reply: type[R], catalog: Catalog, jobs: Jobs, files: Folder) -> None:
        self._kind, self._reply, self._catalog, self._jobs, self._files = kind, reply, catalog, jobs, files

    def start(self, facts: Facts, work: Callable[[str, Report], Facts]) -> R:
        """Queue `work`, which is given the id, and returns the fields that it adds to the `facts` known now."""
        record = RunRecord(id=uuid4().hex, kind=self._kind, description=facts, created_at=now())

        def enter(session: Session, job: str) -> None:
            record.job = job
            session.add(record)

        def run(report: Report) -> None:
            try:
                with watched_by(lambda: report(None, None)):
                    found = work(record.id, report)
                described = self._reply.model_validate(dict(self._describe(record)) | found | {"status": "ready"})
                report(None, "Ready")
                with self._jobs.commit(record.job) as session:
                    session.get_one(RunRecord, record.id).description = described.model_dump(mode="json")
            except BaseException:
                self._files.remove(record.id)
                raise

        self._jobs.submit(self._kind, f"/v1/{self._kind}s/{record.id}", run, record=enter)
        return self._describe(record)

    def get(self, run_id: str) -> R:
        with self._catalog.transaction() as session:
            record = self._find(session, run_id)
        return self._describe(record)

    def page(self, *, limit: int = 100, cursor: str | None = None) -> Page[R]:
        """The newest come first."""
        offset, mine = offset_of(cursor), RunRecord.kind == self._kind
        query = select(RunRecord).where(mine).order_by(RunRecord.created_at.desc(), RunRecord.id)
        with self._catalog.transaction() as session:
            total = session.scalars(select(func.count(RunRecord.id)).where(mine)).one()
            records = session.scalars(query.offset(offset).limit(limit)).all()
        return Page(items=list(map(self._describe, records)), total=total, next=next_cursor(offset, limit, total))

    def delete(self, run_id: str) -> None:
        """Delete one, and stop its job."""
        self._jobs.cancel(self.get(run_id).job)
        with self._catalog.transaction(urgent=True) as session:
            session.delete(self._find(session, run_id))
        self._files.remove(run_id)

    def _find(self, session: Session, run_id: str) -> RunRecord:
        record = session.get(RunRecord, run_id)
        if record is None or record.kind != self._kind:
            detail = f"There is no {self._kind} {run_id!r}. GET /v1/{self._kind}s lists them."
            raise NotFound(detail, code=f"unknown_{self._kind}", id=run_id)
        return record

    def _describe(self, record: RunRecord) -> R:
        if record.description.get("status") == "ready":
            return self._reply.model_validate(record.description)
        identity = {"id": record.id, "job": record.job, "created_at": record.created_at.replace(tzinfo=UTC)}
        return self._reply.model_validate(record.description | identity | self._jobs.unfinished_state(record.job))
