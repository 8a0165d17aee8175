"""Routes for prototypes and their members."""

from fastapi import APIRouter

from kinwise.api.deps import Cursor, Limit, ServiceDep
from kinwise.api.routes.asking import At, KeyParts
from kinwise.services.queries import prototypes
from kinwise_schemas.common import Page
from kinwise_schemas.prototypes import Member, Prototype

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"])


@router.get("/prototypes")
def list_prototypes(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Prototype]:
    """List the real rows that stand for the others, the largest region first."""
    with service.served.open(name) as served:
        return prototypes.prototypes(served, limit=limit, cursor=cursor)


@router.get("/members")
def list_members_of_prototype(
    name: str, key: KeyParts, service: ServiceDep, limit: Limit, cursor: Cursor, at: At = None
) -> Page[Member]:
    """List one prototype's training examples."""
    with service.served.open(name) as served:
        return prototypes.members(served, key, at=at, limit=limit, cursor=cursor)
