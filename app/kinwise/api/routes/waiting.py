"""Answering a request that starts a job."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from kinwise.services.service import Service
from kinwise_schemas.jobs import JobResult

R = TypeVar("R", bound=JobResult)


def ready_within_wait(reply: type) -> dict[int | str, dict[str, Any]]:
    return {201: {"model": reply, "description": "Ready within `wait`."}}


async def accepted_or_ready(service: Service, queued: R, follow: Callable[[], R], response: Response, wait: float) -> R:
    """201 if the job ends well within `wait`, its error if it fails, and else 202. `follow` rereads the resource."""
    job = await service.jobs.wait(queued.job, wait)
    response.headers["Location"] = job.resource
    if not wait:
        return queued
    service.jobs.raise_if_failed(job)
    current = await run_in_threadpool(follow)
    response.status_code = 201 if current.status == "ready" else 202
    return current
