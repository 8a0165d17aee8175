"""Routes that compare rows."""

from fastapi import APIRouter

from kinwise.api.deps import ServiceDep
from kinwise.api.routes.asking import answer
from kinwise.services.queries import similar
from kinwise_schemas.similar import DistancesReply, DistancesRequest, SimilarReply, SimilarRequest

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"])


@router.post("/similar")
async def find_similar(name: str, request: SimilarRequest, service: ServiceDep) -> SimilarReply:
    """List the rows most like one example, nearest first."""
    return await answer(service, name, similar.similar, request)


@router.post("/distances")
def measure_distances(name: str, request: DistancesRequest, service: ServiceDep) -> DistancesReply:
    """Measure each row of `a` against each row of `b`."""
    with service.served.open(name) as served:
        return similar.distances(served, request)
