"""Routes for evaluations and comparisons."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from kinwise.api.deps import Cursor, Limit, ServiceDep, Wait
from kinwise.api.routes.waiting import accepted_or_ready, ready_within_wait
from kinwise_schemas.common import Page
from kinwise_schemas.evaluations import Comparison, ComparisonRequest, Evaluation, EvaluationRequest, FoldPrediction

router = APIRouter(prefix="/v1", tags=["evaluations"])


@router.post("/evaluations", status_code=202, responses=ready_within_wait(Evaluation))
async def create_evaluation(
    request: EvaluationRequest, service: ServiceDep, response: Response, wait: Wait
) -> Evaluation:
    """Cross-validate a way to learn, as a job."""
    queued = await run_in_threadpool(service.evaluations.start, request)
    follow = partial(service.evaluations.get, queued.id)
    return await accepted_or_ready(service, queued, follow, response, wait)


@router.get("/evaluations")
def list_evaluations(service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Evaluation]:
    """List evaluations, the newest first."""
    return service.evaluations.page(limit=limit, cursor=cursor)


@router.get("/evaluations/{id}")
def get_evaluation(id: str, service: ServiceDep) -> Evaluation:
    """Read an evaluation's metrics, baseline, folds and confusion."""
    return service.evaluations.get(id)


@router.get("/evaluations/{id}/predictions")
def list_fold_predictions(id: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[FoldPrediction]:
    """List the out-of-fold predictions."""
    return service.evaluations.predictions(id, limit=limit, cursor=cursor)


@router.delete("/evaluations/{id}", status_code=204)
def delete_evaluation(id: str, service: ServiceDep) -> None:
    """Delete an evaluation, and stop its job."""
    service.evaluations.delete(id)


@router.post("/comparisons", status_code=202, responses=ready_within_wait(Comparison))
async def create_comparison(
    request: ComparisonRequest, service: ServiceDep, response: Response, wait: Wait
) -> Comparison:
    """Cross-validate several candidates on the same folds, and test each pair, as a job."""
    queued = await run_in_threadpool(service.comparisons.start, request)
    follow = partial(service.comparisons.get, queued.id)
    return await accepted_or_ready(service, queued, follow, response, wait)


@router.get("/comparisons")
def list_comparisons(service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Comparison]:
    """List comparisons, the newest first."""
    return service.comparisons.page(limit=limit, cursor=cursor)


@router.get("/comparisons/{id}")
def get_comparison(id: str, service: ServiceDep) -> Comparison:
    """Read each candidate's scores, and the test of each pair."""
    return service.comparisons.get(id)


@router.delete("/comparisons/{id}", status_code=204)
def delete_comparison(id: str, service: ServiceDep) -> None:
    """Delete a comparison, and stop its job."""
    service.comparisons.delete(id)
