"""Routes that keep a model up to date with its data."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from kinwise.api.deps import Cursor, Limit, ServiceDep, Wait, Where
from kinwise.api.routes.asking import At
from kinwise.api.routes.waiting import accepted_or_ready, ready_within_wait
from kinwise.services.paging import page_of
from kinwise.services.queries.drift import drift
from kinwise.services.queries.recommend.drift import recommender_drift
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise_schemas.common import Page
from kinwise_schemas.models import Model
from kinwise_schemas.upkeep import DeletedRow, Drift

router = APIRouter(prefix="/v1/models/{name}", tags=["models"])


@router.post("/retrain", status_code=202, responses=ready_within_wait(Model))
async def retrain_model(name: str, service: ServiceDep, response: Response, wait: Wait) -> Model:
    """Train the same request on today's data, as a job. The old version serves until the new one is ready."""
    queued = await run_in_threadpool(service.trainings.retrain, name)
    return await accepted_or_ready(service, queued, partial(service.models.follow, queued), response, wait)


@router.get("/drift")
def get_drift(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    cursor: Cursor,
    new: Annotated[bool, Query(description="Only the rows that were not trained on.")] = False,
    at: At = None,
) -> Drift:
    """List the attributes by how far they have moved from training, the most moved first."""
    with service.served.open_any(name) as served:
        if isinstance(served, ServedModel):
            return drift(served.at(at), where=where, new=new, limit=limit, cursor=cursor)
        return recommender_drift(served.at(at), where=where, new=new, limit=limit, cursor=cursor)


@router.get("/deleted-rows")
def list_deleted_rows(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[DeletedRow]:
    """List the training rows that the model still holds, and the root table no longer does."""
    deleted = service.models.deleted(name)
    keys = page_of(deleted.keys, limit, cursor)
    items = [DeletedRow(key=shown_key(key), prototype=key in deleted.prototypes) for key in keys.items]
    return Page(items=items, total=keys.total, next=keys.next)
