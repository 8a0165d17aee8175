"""Routes that ask a recommender."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from kinwise.api.deps import Cursor, FileLimit, Limit, ServiceDep, Where
from kinwise.api.routes.asking import MEDIA_TYPES, At
from kinwise.api.routes.downloads import download
from kinwise.api.routes.warning_header import DOCUMENTED, warning_header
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
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}, **DOCUMENTED}},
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
        return download(
            lambda file: warning_header(export_recommendations(served, file, format, options, file_limit)),
            service.datasets.scratch,
            filename=f"{name}-recommendations.{format}",
            media_type=MEDIA_TYPES[format],
        )
