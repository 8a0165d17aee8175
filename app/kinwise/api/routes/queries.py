"""Routes that query a ready model."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from kinwise.api.deps import Cursor, Limit, ServiceDep, Where
from kinwise.api.routes.downloads import download
from kinwise.api.routes.warning_header import DOCUMENTED, warning_header
from kinwise.services.queries import listing, predictions, prototypes, reports, similar
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.service import Service
from kinwise_schemas.common import Page
from kinwise_schemas.overview import Curves, Importance, ModelMap
from kinwise_schemas.queries import (
    DistancesReply,
    DistancesRequest,
    Example,
    Member,
    PredictionPage,
    PredictReply,
    PredictRequest,
    Prototype,
    SimilarReply,
    SimilarRequest,
)

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"])

Q = TypeVar("Q")
R = TypeVar("R")
KeyParts = Annotated[list[str], Query(description="A root row's key. Repeat it for a composite key.")]
At = Annotated[str | None, Query(max_length=64, description="For a question about the future: the cut-off.")]
MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


async def _answer(service: Service, name: str, query: Callable[[ServedModel, Q], R], request: Q) -> R:
    """Run a query in one hop to a thread. A route that is not `async` makes a second hop for its reply."""

    def run() -> R:
        with service.served.open(name) as served:
            return query(served, request)

    return await run_in_threadpool(run)


@router.post("/predict")
async def predict(name: str, request: PredictRequest, service: ServiceDep) -> PredictReply:
    """Predict stored rows by key, or examples sent inline; with other values, or with explanations."""
    known = predictions.cached_reply(service.served.peek(name), request)
    return known or await _answer(service, name, predictions.predict, request)


@router.get(
    "/predictions",
    response_model=PredictionPage,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}, **DOCUMENTED}},
)
def list_predictions(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    cursor: Cursor,
    sort: Annotated[str | None, Query(description="A column, or `-column` for the largest first.")] = None,
    format: Literal["json", "csv", "parquet"] = "json",
    at: At = None,
    explain: Annotated[bool, Query(description="An `explanation` for each row; in a file, its three reasons.")] = False,
) -> Any:
    """Predict every root row. As `csv` or `parquet`, all rows come in one file."""
    with service.served.open(name) as opened:
        served = opened.at(at)
        if format == "json":
            return listing.page_predictions(served, where=where, sort=sort, limit=limit, cursor=cursor, explain=explain)
        return download(
            lambda file: warning_header(
                listing.export_predictions(served, file, format, where=where, sort=sort, explain=explain)
            ),
            service.datasets.scratch,
            filename=f"{name}-predictions.{format}",
            media_type=MEDIA_TYPES[format],
        )


@router.get("/examples", responses={200: DOCUMENTED})
def get_example(name: str, key: KeyParts, service: ServiceDep, response: Response, at: At = None) -> Example:
    """Show a nested example as the model sees it. Predicting it equals predicting its key."""
    with service.served.open(name) as served:
        example, warnings = predictions.example(served.at(at), key)
    response.headers.update(warning_header(warnings))
    return example


@router.post("/similar")
async def find_similar(name: str, request: SimilarRequest, service: ServiceDep) -> SimilarReply:
    """List the rows most like one example, nearest first."""
    return await _answer(service, name, similar.similar, request)


@router.post("/distances")
def measure_distances(name: str, request: DistancesRequest, service: ServiceDep) -> DistancesReply:
    """Measure each row of `a` against each row of `b`."""
    with service.served.open(name) as served:
        return similar.distances(served, request)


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
