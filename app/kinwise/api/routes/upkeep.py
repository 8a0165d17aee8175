"""Routes that show how a model's data has changed."""

from typing import Annotated

from fastapi import APIRouter, Query

from kinwise.api.deps import Cursor, Limit, ServiceDep, Where
from kinwise.api.routes.asking import At
from kinwise.api.versions import VERSIONED
from kinwise.services.paging import page_of
from kinwise.services.queries.drift import drift
from kinwise.services.queries.recommend.drift import recommender_drift
from kinwise.services.queries.serving.served_model import ServedModel, shown_key
from kinwise_schemas.common import Page
from kinwise_schemas.upkeep import DeletedRow, Drift

router = APIRouter(prefix="/v1/models/{name}", tags=["models"], dependencies=VERSIONED)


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
