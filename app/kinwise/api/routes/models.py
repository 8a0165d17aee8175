"""Routes that plan, train, describe and delete models."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from kinwise.api.deps import Cursor, Limit, ServiceDep, Wait
from kinwise.api.routes.waiting import accepted_or_ready, ready_within_wait
from kinwise.api.versions import VERSIONED
from kinwise_schemas.common import Page
from kinwise_schemas.models import Model, ModelPlan, ModelRequest, PlanRequest

router = APIRouter(prefix="/v1", tags=["models"])


@router.post("/model-plans")
def plan_model(request: PlanRequest, service: ServiceDep) -> ModelPlan:
    """Show what a model would see, and its warnings, without training it."""
    return service.trainings.plan(request)


@router.post("/models", status_code=202, responses=ready_within_wait(Model))
async def create_model(
    request: ModelRequest,
    service: ServiceDep,
    response: Response,
    wait: Wait,
    replace: Annotated[bool, Query(description="Make it a new version, which is live once it is ready.")] = False,
) -> Model:
    """Train a model, as a job."""
    queued = await run_in_threadpool(service.trainings.start, request, replace=replace)
    return await accepted_or_ready(service, queued, partial(service.models.follow, queued), response, wait)


@router.get("/models")
def list_models(service: ServiceDep, limit: Limit, cursor: Cursor, dataset: str | None = None) -> Page[Model]:
    """List models by name."""
    return service.models.page(limit=limit, cursor=cursor, dataset=dataset)


@router.get("/models/{name}", dependencies=VERSIONED)
def get_model(name: str, service: ServiceDep) -> Model:
    """Describe a model: its live version, or another."""
    return service.models.inspect(name)


@router.delete("/models/{name}", status_code=204)
def delete_model(name: str, service: ServiceDep) -> None:
    """Delete a model with all its versions, and stop its training."""
    service.models.delete(name)
