"""The web application: its routes, its middleware and its OpenAPI document."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.responses import PlainTextResponse

from kinwise import __version__
from kinwise.api.access import KEYED, guard
from kinwise.api.bodies import BodySize, JsonBodies
from kinwise.api.deps import check_parameters
from kinwise.api.metrics import Metrics
from kinwise.api.problems import PROBLEM_JSON, handle_problems
from kinwise.api.request_log import RequestLog
from kinwise.api.routes import (
    backups,
    datasets,
    evaluations,
    jobs,
    models,
    predictions,
    prototypes,
    recommendations,
    reports,
    runs,
    similar,
    transfer,
    upkeep,
    versions,
)
from kinwise.api.versions import NamingVersions, document_versions
from kinwise.services.datasets import Limits
from kinwise.services.service import Service
from kinwise.settings import Settings
from kinwise.web import add_pages
from kinwise_schemas.common import Problem

ROUTERS = (
    datasets.router,
    models.router,
    versions.router,
    upkeep.router,
    runs.router,
    transfer.router,
    predictions.router,
    recommendations.router,
    similar.router,
    prototypes.router,
    reports.router,
    evaluations.router,
    jobs.router,
    backups.router,
)
PROBLEM = {
    "description": "An error, with a stable `code`.",
    "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def create_app(settings: Settings, service: Service | None = None) -> FastAPI:
    """Build the application. It opens and closes a service of its own, unless it is given one."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with nullcontext(service) if service else Service(settings) as app.state.service:
            yield

    app = Api(
        title="Kinwise",
        summary="Predictions, similar records and prototypes, learnt straight from related tables.",
        version=__version__,
        lifespan=lifespan,
        dependencies=[Depends(check_parameters)],
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.get("/healthz", tags=["service"])(health)
    metrics = Metrics()
    app.get("/metrics", tags=["service"], response_class=PlainTextResponse)(metrics.get_metrics)
    for router in ROUTERS:
        app.include_router(router)
    add_pages(app)
    handle_problems(app)
    limits = Limits(settings)
    app.add_middleware(NamingVersions)
    app.add_middleware(JsonBodies, routers=ROUTERS, limits=limits)
    app.add_middleware(BodySize, limits=limits)
    guard(app, settings)
    app.add_middleware(RequestLog, metrics=metrics)
    return app


async def health() -> dict[str, str]:
    """Answer 200 once the service is ready. Needs no key."""
    return {"status": "ok", "version": __version__}


class Api(FastAPI):
    """FastAPI, with an OpenAPI document that describes our errors and keys."""

    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        components = spec["components"]
        components["schemas"].pop("HTTPValidationError", None)
        components["schemas"].pop("ValidationError", None)
        components["schemas"].setdefault("Problem", Problem.model_json_schema())
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in spec["paths"].items():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = PROBLEM
                if path.startswith(KEYED):
                    operation["security"] = [{}, {"key": []}]
        document_versions(spec)
        return spec
