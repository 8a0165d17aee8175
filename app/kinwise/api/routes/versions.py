"""Routes that make, list, compare, promote and delete the versions of a model."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from kinwise.api.deps import Cursor, Limit, ServiceDep, Wait
from kinwise.api.routes.waiting import accepted_or_ready, ready_within_wait
from kinwise.services.upkeep import judging
from kinwise_schemas.models import Model
from kinwise_schemas.versions import LAST_VERSION, RetrainRequest, VersionComparison, VersionPage

router = APIRouter(prefix="/v1/models/{name}", tags=["models"])
Number = Annotated[int, Path(ge=1, le=LAST_VERSION)]
Numbers = Annotated[
    list[Annotated[int, Field(ge=1, le=LAST_VERSION)]] | None,
    Query(description="Repeat it for each. By default, all that answer the live version's question."),
]


@router.post("/retrain", status_code=202, responses=ready_within_wait(Model))
async def retrain_model(
    name: str, service: ServiceDep, response: Response, wait: Wait, request: RetrainRequest | None = None
) -> Model:
    """Train the same request on today's data, as a job. By default, the new version goes live unless it is worse."""
    queued = await run_in_threadpool(service.trainings.retrain, name, request)
    return await accepted_or_ready(service, queued, partial(service.models.follow, queued), response, wait)


@router.get("/versions")
def list_versions(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> VersionPage:
    """List the versions that are kept, the newest first."""
    return service.models.page_versions(name, limit=limit, cursor=cursor)


@router.get("/version-comparison")
def compare_versions(name: str, service: ServiceDep, version: Numbers = None) -> VersionComparison:
    """Score versions on the same latest rows, which none of them learnt from."""
    max_cells = service.settings.max_forest_cells
    return judging.compare_versions(service.datasets, service.models, name, version or (), max_cells)


@router.get("/versions/{version}")
def get_version(name: str, version: Number, service: ServiceDep) -> Model:
    """Describe one version."""
    return service.models.inspect(name, version)


@router.post("/versions/{version}/promote")
def promote_version(name: str, version: Number, service: ServiceDep) -> Model:
    """Make a version the live one, at once. This is also the rollback."""
    return service.models.promote(name, version)


@router.delete("/versions/{version}", status_code=204)
def delete_version(name: str, version: Number, service: ServiceDep) -> None:
    """Delete a version that is not live."""
    service.models.delete_version(name, version)
