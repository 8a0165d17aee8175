"""Routes that ask a recommender."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from kinwise.api.deps import Cursor, FileLimit, Limit, ServiceDep, Where
from kinwise.api.routes.asking import At
from kinwise.api.routes.downloads import ROWS_IN_A_FILE, download_rows
from kinwise.api.versions import VERSIONED
from kinwise.services.queries.recommend import lists
from kinwise.services.queries.recommend.export import export_recommendations
from kinwise_schemas.recommendations import (
    LONGEST_LIST,
    AudienceReply,
    AudienceRequest,
    ListOptions,
    RecommendationPage,
    RecommendReply,
    RecommendRequest,
)

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"], dependencies=VERSIONED)


@router.post("/recommend")
def recommend(name: str, request: RecommendRequest, service: ServiceDep) -> RecommendReply:
    """List the items that each of some rows is likeliest to choose. `where` is on the items."""
    with service.served.recommender(name) as served:
        return lists.recommend(served, request)


@router.post("/audience")
def find_audience(name: str, request: AudienceRequest, service: ServiceDep) -> AudienceReply:
    """List the rows that are likeliest to choose each of some items. `where` is on the rows."""
    with service.served.recommender(name) as served:
        return lists.audience(served, request)


@router.get(
    "/recommendations",
    response_model=RecommendationPage,
    responses=ROWS_IN_A_FILE,
)
def list_recommendations(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    k: Annotated[int, Query(ge=1, le=LONGEST_LIST, description="The length of each list.")] = 10,
    format: Literal["json", "csv", "parquet"] = "json",
    at: At = None,
    new_only: Annotated[bool | None, Query(description="Leave out what a row has had.")] = None,
    explain: bool = False,
) -> Any:
    """List items for every root row. A file has all, or the first `limit`. `where` is on the items."""
    options = ListOptions(k=k, at=at, new_only=new_only, where=where, explain=explain)
    with service.served.recommender(name) as served:
        if format == "json":
            return lists.page_recommendations(served, options, limit, cursor)
        return download_rows(
            service,
            f"{name}-recommendations",
            format,
            lambda file: export_recommendations(served, file, format, options, file_limit),
        )
