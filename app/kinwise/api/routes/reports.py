"""Routes that report on a model's training."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from kinwise.api.deps import Cursor, FileLimit, Limit, ServiceDep, Where
from kinwise.api.routes.asking import At
from kinwise.api.routes.downloads import ROWS_IN_A_FILE, download_rows
from kinwise.api.versions import VERSIONED
from kinwise.services.queries import attribute_rows, groups, held_out, reports
from kinwise_schemas.attributes import AttributePage
from kinwise_schemas.common import Page
from kinwise_schemas.held_out import MOST_EDGES, Groups, HeldOutPage
from kinwise_schemas.overview import Curves, Importance, ModelMap

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"], dependencies=VERSIONED)
Label = Annotated[str | None, Query(alias="class", description="By default `positive`, else the rarest.")]


@router.get("/importances")
def list_importances(name: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Importance]:
    """List the columns that held-out predictions depend on, the most important first."""
    with service.served.open(name) as served:
        return reports.importances(served, limit=limit, cursor=cursor)


@router.get("/curves")
def get_curves(name: str, service: ServiceDep, label: Label = None) -> Curves:
    """Show ROC, precision-recall, lift and calibration points on held-out rows."""
    with service.served.open(name) as served:
        return reports.curves(served, label)


@router.get("/held-out", response_model=HeldOutPage, responses=ROWS_IN_A_FILE)
def list_held_out(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    sort: Annotated[str | None, Query(description="A column; `-_error` puts the worst mistakes first.")] = None,
    format: Literal["json", "csv", "parquet"] = "json",
) -> Any:
    """List the out-of-sample predictions behind `metrics`. A file has all, or the first `limit`."""
    with service.served.open(name) as served:
        if format == "json":
            metrics = service.models.get(name).metrics
            return held_out.page_held_out(served, metrics, where=where, sort=sort, limit=limit, cursor=cursor)
        return download_rows(
            service,
            f"{name}-held-out",
            format,
            lambda file: held_out.export_held_out(served, file, format, where=where, sort=sort),
            file_limit,
        )


@router.get("/attributes", response_model=AttributePage, responses=ROWS_IN_A_FILE)
def list_attributes(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    format: Literal["json", "csv", "parquet"] = "json",
    at: At = None,
) -> Any:
    """List what the model sees of each row, in the columns' own units. A file has all, or the first `limit`."""
    with service.served.open(name) as opened:
        served = opened.at(at)
        if format == "json":
            return attribute_rows.page_attributes(served, where=where, limit=limit, cursor=cursor)
        return download_rows(
            service,
            f"{name}-attributes",
            format,
            lambda file: attribute_rows.export_attributes(served, file, format, where=where),
            file_limit,
        )


@router.get("/groups")
def compare_groups(
    name: str,
    service: ServiceDep,
    by: Annotated[str, Query(description="A column, as `gender`, `client.gender` or `account.district.region`.")],
    where: Where,
    limit: Limit,
    cursor: Cursor,
    edges: Annotated[
        list[str] | None, Query(max_length=MOST_EDGES, description="Where to cut numbers or times. Repeat it.")
    ] = None,
    label: Label = None,
) -> Groups:
    """Compare the held-out predictions for each value of a column, which the model need not read."""
    with service.served.open(name) as served:
        metrics = service.models.get(name).metrics
        return groups.groups(
            served, metrics, by, where=where, edges=edges or (), label=label, limit=limit, cursor=cursor
        )


@router.get("/map")
def get_map(name: str, service: ServiceDep) -> ModelMap:
    """Place the training examples and the prototypes in a plane."""
    with service.served.open(name) as served:
        return reports.model_map(served)
