"""Jobs: work that runs off the request threads, and is recorded in the catalog."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from kinwise.engine.threads import watched_by
from kinwise.errors import KinwiseError, NotFound, QueueFull
from kinwise.logs import for_this_request
from kinwise.services.jobs.live_job import Cancelled, LiveJob
from kinwise.services.jobs.memory import give_back_memory
from kinwise.services.paging import next_cursor, offset_of
from kinwise.services.problems import error_of, problem, problem_of
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog, JobRecord, ResultRecord, now, on_commit
from kinwise_schemas.common import Page, Problem, Status
from kinwise_schemas.jobs import Job, JobResult

log = logging.getLogger(__name__)

UNFINISHED = ("queued", "running")
# How often a stream of a job's events looks for progress.
WATCH_SECONDS = 0.2
# What a request has prepared can be as large as its root table, so a job that is further back in the queue drops it.
_MOST_PREPARED = 8

R = TypeVar("R", bound=JobResult)


class Handler(Protocol):
    """Does the jobs of one kind."""

    def work(self, job: LiveJob) -> None:
        """Do the job, and store its result within `Jobs.commit`."""

    def clean_up(self, job: LiveJob) -> None:
        """Called once, outside any transaction, however the job has ended."""


class Jobs:
    """Every change of status is made in a catalog transaction, whose lock therefore orders them."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.handlers: dict[str, Handler] = {}
        self._catalog = catalog
        self._capacity = settings.job_workers + settings.max_queued_jobs
        self._live: dict[str, LiveJob] = {}
        # Jobs that have ended, though the catalog could not be told so.
        self._unrecorded: dict[str, Job] = {}
        self._fail_interrupted()
        self._pool = ThreadPoolExecutor(settings.job_workers, thread_name_prefix="kinwise-job")

    @contextmanager
    def submit(
        self, kind: str, resource: str, arguments: dict[str, Any], prepared: Any = None
    ) -> Iterator[tuple[Session, str]]:
        """Store a job, and queue it. Gives its id, and the transaction, in which a refusal changes nothing."""
        self._record_ends()
        with self._catalog.transaction() as session:
            self._require_room()
            row = JobRecord(id=uuid4().hex, kind=kind, resource=resource, arguments=arguments, status="queued")
            session.add(row)
            session.flush()
            yield session, row.id
            live = LiveJob(_job_of(row), arguments, prepared if len(self._live) < _MOST_PREPARED else None)
            on_commit(session, lambda: self._live.update({live.id: live}))
        self._pool.submit(for_this_request(self._run), live)

    @contextmanager
    def commit(self, live: LiveJob) -> Iterator[Session]:
        """The last step of a job's work: a transaction that also marks it ready. Raises Cancelled if it is."""
        with self._catalog.transaction() as session:
            live.report(message="Ready")
            yield session
            ended = _ended(live, "ready")
            _record_end(session, ended)
            on_commit(session, lambda: live.update(**dict(ended)))

    def get(self, job_id: str) -> Job:
        if live := self._live.get(job_id):
            return live.snapshot()
        if ended := self._unrecorded.get(job_id):
            self._record_ends()
            return ended
        with self._catalog.transaction() as session:
            row = session.get(JobRecord, job_id)
        if row is None:
            raise NotFound(f"There is no job {job_id!r}. GET /v1/jobs lists them.", code="unknown_job", job=job_id)
        return _job_of(row)

    def describe(self, reply: type[R], record: ResultRecord, **identity: object) -> R:
        """What a job makes: as it was stored if it is ready, and until then with the job's status and error."""
        if record.is_ready:
            return reply.model_validate(record.description)
        job = self.get(record.job)
        # The job may have ended since the record was read, and a ready result is never shown without its figures.
        state = {"status": "running" if job.status == "ready" else job.status, "error": job.error, "job": job.id}
        return reply.model_validate(record.description | identity | state | {"created_at": _utc(record.created_at)})

    def page(self, limit: int, cursor: str | None) -> Page[Job]:
        """The newest come first."""
        offset = offset_of(cursor)
        newest_first = select(JobRecord).order_by(JobRecord.created_at.desc(), JobRecord.id)
        with self._catalog.transaction() as session:
            total = session.scalars(select(func.count(JobRecord.id))).one()
            rows = session.scalars(newest_first.offset(offset).limit(limit)).all()
        jobs = [self.get(row.id) if row.status in UNFINISHED else _job_of(row) for row in rows]
        return Page(items=jobs, total=total, next=next_cursor(offset, limit, total))

    def cancel(self, job_id: str) -> Job:
        """End a queued job at once, and a running one at its next report. One that has ended stays as it is."""
        if live := self._live.get(job_id):
            with self._catalog.transaction():
                never_started = not live.cancelled and live.snapshot().status == "queued"
                live.cancelled = True
            if never_started:
                self._end(live, "cancelled")
        return self.get(job_id)

    async def wait(self, job_id: str, seconds: float) -> Job:
        """The job as soon as it has ended and been cleaned up after, or as it is after `seconds`."""
        if live := self._live.get(job_id):
            await live.wait(seconds)
            return live.snapshot()
        return await asyncio.to_thread(self.get, job_id)

    async def watch(self, job: Job) -> AsyncIterator[Job]:
        """The job now, and again whenever it has changed, until it ends."""
        yield job
        while job.status in UNFINISHED:
            previous, job = job, await self.wait(job.id, WATCH_SECONDS)
            if job != previous:
                yield job

    def raise_if_failed(self, job: Job) -> None:
        """Raise the job's own error, with its status and fields."""
        if job.error:
            raise error_of(job.error)

    def cancel_all(self) -> None:
        # The newest first, so that no queued job starts in the place of one that has just stopped.
        for job_id in reversed(list(self._live)):
            self.cancel(job_id)

    def close(self) -> None:
        """Cancel every job, and wait for those that run to stop."""
        self.cancel_all()
        self._pool.shutdown()

    def _require_room(self) -> None:
        if len(self._live) >= self._capacity:
            raise QueueFull(
                "The queue of jobs is full. Try again when one has ended, or raise KINWISE_MAX_QUEUED_JOBS.",
                code="queue_full",
            )

    def _run(self, live: LiveJob) -> None:
        try:
            if not self._start(live):
                return
            _log_status(live.snapshot())
            with watched_by(live.report):
                self.handlers[live.kind].work(live)
        except Cancelled:
            self._end(live, "cancelled")
        except BaseException as error:
            if not isinstance(error, KinwiseError):
                log.exception("Job %s failed.", live.id)
            self._end(live, "failed", problem_of(error))
        else:
            self._end(live, "ready")

    def _start(self, live: LiveJob) -> bool:
        """False if the job was cancelled in the queue, which has ended it."""
        with self._catalog.transaction() as session:
            if live.cancelled:
                return False
            row = session.get_one(JobRecord, live.id)
            row.status, row.started_at = "running", now()
            live.update(status="running", started_at=_utc(row.started_at))
        return True

    def _end(self, live: LiveJob, status: Status, error: Problem | None = None) -> None:
        if live.snapshot().status in UNFINISHED:
            ended = self._unrecorded[live.id] = _ended(live, status, error)
            self._record_ends()
            live.update(**dict(ended))
        try:
            self.handlers[live.kind].clean_up(live)
        except Exception:
            log.exception("Cleaning up after job %s failed.", live.id)
        _log_status(live.snapshot())
        del self._live[live.id]
        live.prepared = None
        live.release()
        give_back_memory()

    def _record_ends(self) -> None:
        for job in list(self._unrecorded.values()):
            try:
                with self._catalog.transaction(urgent=True) as session:
                    _record_end(session, job)
            except Exception:
                log.exception("The end of job %s could not be recorded yet.", job.id)
                return
            self._unrecorded.pop(job.id, None)

    def _fail_interrupted(self) -> None:
        error = problem(500, "interrupted", "The service stopped before this job ended. Send the request again.")
        with self._catalog.transaction(urgent=True) as session:
            session.execute(
                update(JobRecord)
                .where(JobRecord.status.in_(UNFINISHED))
                .values(status="failed", error=error.model_dump(), finished_at=now())
            )


def _log_status(job: Job) -> None:
    fields = {"job": job.id, "kind": job.kind, "resource": job.resource, "outcome": job.status}
    cause = f" ({job.error.code})" if job.error else ""
    log.info("Job %s (%s %s) is %s%s.", job.id, job.kind, job.resource, job.status, cause, extra={"fields": fields})


def _ended(live: LiveJob, status: Status, error: Problem | None = None) -> Job:
    job = live.snapshot()
    progress = 1.0 if status == "ready" else job.progress
    ending = {"error": error, "result": job.result if status == "ready" else None, "finished_at": _utc(now())}
    return job.model_copy(update={"status": status, "progress": progress, **ending})


def _record_end(session: Session, job: Job) -> None:
    row = session.get_one(JobRecord, job.id)
    row.status, row.message, row.progress, row.result = job.status, job.message, job.progress, job.result
    row.finished_at = job.finished_at and job.finished_at.replace(tzinfo=None)
    row.error = job.error.model_dump(mode="json") if job.error else None


def _job_of(row: JobRecord) -> Job:
    fields = {name: getattr(row, name) for name in Job.model_fields}
    return Job.model_validate(fields | {name: _utc(at) for name, at in fields.items() if isinstance(at, datetime)})


def _utc(time: datetime) -> datetime:
    return time.replace(tzinfo=UTC)
