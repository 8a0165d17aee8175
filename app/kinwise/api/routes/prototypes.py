"""Routes for prototypes, their members, and the names of segments."""

from typing import Annotated

from fastapi import APIRouter, Query

from kinwise.api.deps import Cursor, Limit, ServiceDep, Where
from kinwise.api.routes.asking import At, KeyParts
from kinwise.api.versions import VERSIONED
from kinwise.services.models.segments import SegmentNames
from kinwise.services.queries import prototypes
from kinwise_schemas.common import Page
from kinwise_schemas.prototypes import LISTED_WEIGHTS, Member, Prototype, PrototypePage
from kinwise_schemas.segments import Renaming, Segment

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"], dependencies=VERSIONED)
Weights = Annotated[
    int, Query(ge=0, le=100_000, description="How many of each prototype's weights, the largest first.")
]


@router.get("/prototypes")
def list_prototypes(
    name: str, service: ServiceDep, limit: Limit, cursor: Cursor, weights: Weights = LISTED_WEIGHTS
) -> PrototypePage:
    """List the real rows that stand for the others, the largest region first."""
    with service.served.open(name) as served:
        names = SegmentNames(service.catalog, service.models).of(name, served.model)
        return prototypes.prototypes(served, names, limit=limit, cursor=cursor, weights=weights)


@router.get("/prototype")
def get_prototype(name: str, key: KeyParts, service: ServiceDep, at: At = None) -> Prototype:
    """Describe one prototype, with all its weights."""
    with service.served.open(name) as served:
        names = SegmentNames(service.catalog, service.models).of(name, served.model)
        return prototypes.prototype(served, names, key, at=at)


@router.patch("/segments/{label}")
def rename_segment(name: str, label: str, request: Renaming, service: ServiceDep) -> Segment:
    """Give a segment a name, which it keeps through retraining for as long as it persists."""
    return SegmentNames(service.catalog, service.models).rename(name, label, request.name)


@router.get("/members")
def list_members_of_prototype(
    name: str, key: KeyParts, service: ServiceDep, where: Where, limit: Limit, cursor: Cursor, at: At = None
) -> Page[Member]:
    """List one prototype's training examples."""
    with service.served.open(name) as served:
        return prototypes.members(served, key, at=at, where=where, limit=limit, cursor=cursor)
