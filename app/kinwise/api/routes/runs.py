"""Routes that keep a model's scores, and hold them to what happened."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from kinwise.api.deps import Cursor, FileLimit, Limit, ServiceDep, Wait, Where
from kinwise.api.routes.downloads import ROWS_IN_A_FILE, download_rows
from kinwise.api.routes.waiting import accepted_or_ready, ready_within_wait
from kinwise.services.runs.reading import export_run, page_run
from kinwise_schemas.common import Page
from kinwise_schemas.runs import Run, RunPage, RunRequest, TrackRecord

router = APIRouter(prefix="/v1/models/{name}", tags=["runs"])
RunId = Annotated[str, Path(description="A run's id, or `latest`.")]


@router.post("/runs", status_code=202, responses=ready_within_wait(Run))
async def create_run(
    name: str, service: ServiceDep, response: Response, wait: Wait, request: RunRequest | None = None
) -> Run:
    """Score every row, as a job, and keep the scores with their time and version."""
    queued = await run_in_threadpool(service.runs.start, name, request or RunRequest())
    return await accepted_or_ready(service, queued, partial(service.runs.get, name, queued.id), response, wait)


@router.get("/runs")
def list_runs(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Run]:
    """List a model's runs, the latest `at` first."""
    return service.runs.page(name, limit=limit, cursor=cursor)


@router.get("/runs/{id}")
def get_run(name: str, id: RunId, service: ServiceDep) -> Run:
    """Describe a run: its time, version, rows and drift."""
    return service.runs.get(name, id)


@router.get(
    "/runs/{id}/predictions",
    response_model=RunPage,
    responses=ROWS_IN_A_FILE,
)
def list_run_predictions(
    name: str,
    id: RunId,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    sort: Annotated[str | None, Query(description="A column, or `-column` for the largest first.")] = None,
    format: Literal["json", "csv", "parquet"] = "json",
) -> Any:
    """Read a run's stored scores. As `csv` or `parquet`, all come in one file."""
    with service.runs.open(name, id) as opened:
        if format == "json":
            return page_run(opened, where=where, sort=sort, limit=limit, cursor=cursor)
        return download_rows(
            service,
            f"{name}-run-{opened.run.at[:10]}",
            format,
            lambda file: export_run(opened, file, format, where=where, sort=sort),
            file_limit,
        )


@router.delete("/runs/{id}", status_code=204)
def delete_run(name: str, id: RunId, service: ServiceDep) -> None:
    """Delete a run, and stop its job."""
    service.runs.delete(name, id)


@router.get("/track-record")
def get_track_record(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> TrackRecord:
    """Give what each run promised beside what happened, from its stored scores. The latest comes first."""
    return service.runs.track_records.page(name, limit=limit, cursor=cursor)
