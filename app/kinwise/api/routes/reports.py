"""Routes that report on a model's training."""

from typing import Annotated

from fastapi import APIRouter, Query

from kinwise.api.deps import Cursor, Limit, ServiceDep
from kinwise.services.queries import reports
from kinwise_schemas.common import Page
from kinwise_schemas.overview import Curves, Importance, ModelMap

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"])


@router.get("/importances")
def list_importances(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Importance]:
    """List the columns that held-out predictions depend on, the most important first."""
    with service.served.open(name) as served:
        return reports.importances(served, limit=limit, cursor=cursor)


@router.get("/curves")
def get_curves(
    name: str,
    service: ServiceDep,
    label: Annotated[str | None, Query(alias="class", description="By default `positive`, else the rarest.")] = None,
) -> Curves:
    """Show ROC, precision-recall, lift and calibration points on held-out rows."""
    with service.served.open(name) as served:
        return reports.curves(served, label)


@router.get("/map")
def get_map(name: str, service: ServiceDep) -> ModelMap:
    """Place the training examples and the prototypes in a plane."""
    with service.served.open(name) as served:
        return reports.model_map(served)
