"""Routes that predict."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from kinwise.api.bodies import ParsedOnce
from kinwise.api.deps import Cursor, FileLimit, Limit, ServiceDep, Where
from kinwise.api.routes.asking import At, KeyParts, answer
from kinwise.api.routes.downloads import ROWS_IN_A_FILE, download_rows
from kinwise.api.routes.warning_header import DOCUMENTED, warning_header
from kinwise.api.versions import VERSIONED
from kinwise.services.queries import listing, predictions
from kinwise_schemas.queries import Example, PredictionPage, PredictReply, PredictRequest

router = APIRouter(prefix="/v1/models/{name}", tags=["queries"], dependencies=VERSIONED, route_class=ParsedOnce)


@router.post("/predict", response_model=PredictReply)
async def predict(name: str, request: PredictRequest, service: ServiceDep) -> PredictReply | Response:
    """Predict stored rows by key, or examples sent inline; with other values or related rows, or with explanations."""
    if known := predictions.cached_reply(service.served.peek(name), request):
        return known
    return Response(await answer(service, name, predictions.predict_as_json, request), media_type="application/json")


@router.get(
    "/predictions",
    response_model=PredictionPage,
    responses=ROWS_IN_A_FILE,
)
def list_predictions(
    name: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    file_limit: FileLimit,
    cursor: Cursor,
    sort: Annotated[str | None, Query(description="A column, or `-column` for the largest first.")] = None,
    format: Literal["json", "csv", "parquet"] = "json",
    at: At = None,
    explain: Annotated[bool, Query(description="An `explanation` for each row; in a file, its three reasons.")] = False,
) -> Any:
    """Predict every root row. As `csv` or `parquet`, all rows come in one file, or the first `limit`."""
    with service.served.open(name) as opened:
        served = opened.at(at)
        if format == "json":
            return listing.page_predictions(served, where=where, sort=sort, limit=limit, cursor=cursor, explain=explain)
        return download_rows(
            service,
            f"{name}-predictions",
            format,
            lambda file: listing.export_predictions(served, file, format, where=where, sort=sort, explain=explain),
            file_limit,
        )


@router.get("/examples", responses={200: DOCUMENTED})
def get_example(name: str, key: KeyParts, service: ServiceDep, response: Response, at: At = None) -> Example:
    """Show a nested example as the model sees it. Predicting it equals predicting its key."""
    with service.served.open(name) as served:
        example, warnings = predictions.example(served.at(at), key)
    response.headers.update(warning_header(warnings))
    return example
