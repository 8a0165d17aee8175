"""Routes that compare rows."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from kinwise.api.deps import Cursor, FileLimit, Limit, ServiceDep, Where
from kinwise.api.routes.asking import At, answer
from kinwise.api.routes.downloads import ROWS_IN_A_FILE, download_rows
from kinwise.api.versions import VERSIONED
from kinwise.exports import Format
from kinwise.services.queries import outliers, similar
from kinwise_schemas.similar import (
    MIN_SIMILARITY,
    MOST_KEYS,
    DistancesReply,
    DistancesRequest,
    DuplicatePage,
    OutlierPage,
    SimilarBatchReply,
    SimilarReply,
    SimilarRequest,
)

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"], dependencies=VERSIONED)


@router.post("/similar")
async def find_similar(name: str, request: SimilarRequest, service: ServiceDep) -> SimilarReply | SimilarBatchReply:
    """List the rows most like one example, like each of `keys`, or like several together; nearest first."""
    return await answer(service, name, similar.similar, request)


@router.get("/neighbors", response_class=Response, responses=ROWS_IN_A_FILE)
def export_neighbors(
    name: str,
    service: ServiceDep,
    where: Where,
    k: Annotated[int, Query(ge=1, le=MOST_KEYS, description="The neighbours of each row.")] = 10,
    format: Format = "csv",
    at: At = None,
) -> Response:
    """Give every root row's nearest rows in one file. `where` is about the neighbours."""
    with service.served.open(name) as opened:
        served = opened.at(at)
        return download_rows(
            service,
            f"{name}-neighbors",
            format,
            lambda file: similar.export_neighbors(served, file, format, k=k, where=where),
        )


@router.get("/duplicates", response_model=DuplicatePage, responses=ROWS_IN_A_FILE)
def list_duplicates(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    min_similarity: Annotated[float, Query(ge=0, le=1, description="None under 0.1 is listed.")] = MIN_SIMILARITY,
    column: Annotated[list[str] | None, Query(description="Compare only this column. Repeat it for more.")] = None,
    format: Literal["json", "csv", "parquet"] = "json",
) -> Any:
    """List the pairs of root rows that are probably one record, the likeliest first. Either row may pass `where`."""
    with service.served.open(name) as served:
        listing = service.duplicates.listing(served, where=where, least=min_similarity, names=column or ())
        if format == "json":
            return listing.page(limit, cursor)
        return download_rows(
            service, f"{name}-duplicates", format, lambda file: listing.export(file, format), file_limit
        )


@router.get("/outliers", response_model=OutlierPage, responses=ROWS_IN_A_FILE)
def list_outliers(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    format: Literal["json", "csv", "parquet"] = "json",
    at: At = None,
) -> Any:
    """List the root's rows, the most unusual first, each with what is unusual about it."""
    with service.served.open(name) as opened:
        served = opened.at(at)
        if format == "json":
            return outliers.page_outliers(served, where=where, limit=limit, cursor=cursor)
        return download_rows(
            service,
            f"{name}-outliers",
            format,
            lambda file: outliers.export_outliers(served, file, format, where=where),
            file_limit,
        )


@router.post("/distances")
def measure_distances(name: str, request: DistancesRequest, service: ServiceDep) -> DistancesReply:
    """Measure each row of `a` against each row of `b`."""
    with service.served.open(name) as served:
        return similar.distances(served, request)
