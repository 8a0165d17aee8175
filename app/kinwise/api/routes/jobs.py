"""Routes for jobs."""

from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse

from kinwise.api.deps import Cursor, Limit, ServiceDep, Wait
from kinwise_schemas.common import Page
from kinwise_schemas.jobs import Job

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

STOP_SECONDS = 2.0


@router.get("")
def list_jobs(service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Job]:
    """List jobs, the newest first."""
    return service.jobs.page(limit, cursor)


@router.get("/{id}")
async def get_job(id: str, service: ServiceDep, wait: Wait) -> Job:
    """Read a job. With `wait`, answer as soon as it has ended."""
    return await service.jobs.wait(id, wait)


@router.post("/{id}/cancel")
async def cancel_job(id: str, service: ServiceDep) -> Job:
    """Stop a job. One that has already ended stays as it is."""
    await run_in_threadpool(service.jobs.cancel, id)
    return await service.jobs.wait(id, STOP_SECONDS)


def _job(id: str, service: ServiceDep) -> Job:
    """A dependency, so that an unknown job is refused before the stream starts."""
    return service.jobs.get(id)


@router.get("/{id}/events", response_class=EventSourceResponse)
async def stream_job(job: Annotated[Job, Depends(_job)], service: ServiceDep) -> AsyncIterable[Job]:
    """Send the job as a server-sent event, now and whenever it changes, until it ends."""
    async for state in service.jobs.watch(job):
        yield state
