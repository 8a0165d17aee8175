"""What the routes that query a model share."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.service import Service

Q = TypeVar("Q")
R = TypeVar("R")
KeyParts = Annotated[list[str], Query(description="A root row's key. Repeat it for a composite key.")]
At = Annotated[str | None, Query(max_length=64, description="For a question about the future: the cut-off.")]


async def answer(service: Service, name: str, query: Callable[[ServedModel, Q], R], request: Q) -> R:
    """Run a query in one hop to a thread. A route that is not `async` makes a second hop for its reply."""

    def run() -> R:
        with service.served.open(name) as served:
            return query(served, request)

    return await run_in_threadpool(run)
