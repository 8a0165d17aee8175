"""What routes share: the service, and the common query parameters."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError

from kinwise.services.json_text import parse_json
from kinwise.services.service import Service
from kinwise_schemas.common import Condition

_CONDITIONS = TypeAdapter(list[Condition])


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _conditions(
    where: Annotated[
        str | None, Query(description='A JSON list of conditions, as `[{"column": "age", "op": ">", "value": 30}]`.')
    ] = None,
) -> list[Condition]:
    try:
        return _CONDITIONS.validate_python(parse_json(where, "`where`")) if where else []
    except ValidationError as error:
        faults = [{**fault, "loc": ("query", "where", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from error


async def _limit(limit: Annotated[int, Query(ge=1, le=100_000, description="The most items in a page.")] = 100) -> int:
    return limit


async def _cursor(cursor: Annotated[str | None, Query(description="The previous page's `next`.")] = None) -> str | None:
    return cursor


async def _wait(
    wait: Annotated[float, Query(ge=0, le=86_400, description="Seconds to wait for the job.")] = 0,
) -> float:
    return wait


ServiceDep = Annotated[Service, Depends(_service)]

# These carry their defaults, so a route declares `limit: Limit` and no more.
Limit = Annotated[int, Depends(_limit)]
Cursor = Annotated[str | None, Depends(_cursor)]
Where = Annotated[list[Condition], Depends(_conditions)]
Wait = Annotated[float, Depends(_wait)]
