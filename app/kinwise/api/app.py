"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from fastapi import Depends, FastAPI
from fastapi.responses import PlainTextResponse

from kinwise import __version__
from kinwise.api import backups, datasets, evaluations, jobs, models, queries, transfer, upkeep
from kinwise.api.access import guard
from kinwise.api.body_size import BodySize
from kinwise.api.json_body import JsonBodies
from kinwise.api.metrics import Metrics
from kinwise.api.parameters import check_parameters
from kinwise.api.problems import handle_problems
from kinwise.api.request_log import RequestLog
from kinwise.api.spec import Api
from kinwise.services.datasets import Limits
from kinwise.services.service import Service
from kinwise.settings import Settings
from kinwise.web import add_pages

ROUTERS = (
    datasets.router,
    models.router,
    upkeep.router,
    transfer.router,
    queries.router,
    evaluations.router,
    jobs.router,
    backups.router,
)


def create_app(settings: Settings, service: Service | None = None) -> FastAPI:
    """The application opens and closes a service of its own, unless it is lent one."""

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
    limits = Limits.of(settings)
    app.add_middleware(JsonBodies, api=app, limits=limits)
    app.add_middleware(BodySize, limits=limits)
    guard(app, settings)
    app.add_middleware(RequestLog, metrics=metrics)
    return app


async def health() -> dict[str, str]:
    """Answer 200 once the service is ready. Needs no key."""
    return {"status": "ok", "version": __version__}
