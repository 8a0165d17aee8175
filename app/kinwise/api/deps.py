"""What routes share: the service, the common query parameters, and the refusal of unknown ones."""

from typing import Annotated, get_args, get_origin

from fastapi import Depends, Query, Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError

from kinwise.errors import InvalidInput, suggest
from kinwise.services.json_text import parse_json
from kinwise.services.service import Service
from kinwise_schemas.common import Condition

_CONDITIONS = TypeAdapter(list[Condition])


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _conditions(
    request: Request,
    where: Annotated[
        str | None, Query(description='A JSON list of conditions, as `[{"column": "age", "op": ">", "value": 30}]`.')
    ] = None,
) -> list[Condition]:
    if not where:
        return []
    try:
        return _CONDITIONS.validate_python(parse_json(where, "`where`", (await _service(request)).datasets.limits))
    except ValidationError as error:
        faults = [{**fault, "loc": ("query", "where", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from error


async def _limit(
    limit: Annotated[
        int, Query(ge=1, le=100_000, description="The most items in a page. A file has all, unless this is given.")
    ] = 100,
) -> int:
    return limit


async def _file_limit(request: Request, limit: Annotated[int, Depends(_limit)]) -> int | None:
    """A file has no pages, so it holds every row unless a `limit` is given."""
    return limit if "limit" in request.query_params else None


async def _cursor(cursor: Annotated[str | None, Query(description="The previous page's `next`.")] = None) -> str | None:
    return cursor


async def _wait(
    wait: Annotated[float, Query(ge=0, le=86_400, description="Seconds to wait for the job.")] = 0,
) -> float:
    return wait


ServiceDep = Annotated[Service, Depends(_service)]

# These carry their defaults, so a route declares `limit: Limit` and no more.
Limit = Annotated[int, Depends(_limit)]
FileLimit = Annotated[int | None, Depends(_file_limit)]
Cursor = Annotated[str | None, Depends(_cursor)]
Where = Annotated[list[Condition], Depends(_conditions)]
Wait = Annotated[float, Depends(_wait)]


async def check_parameters(request: Request) -> None:
    """Refuse unknown and repeated URL parameters, so that a mistyped `where` does not answer with every row.

    Pages are left alone, since browsers and links add parameters of their own.
    """
    route: APIRoute = request.scope["route"]
    if not request.query_params or not route.include_in_schema:
        return
    declared = (field for field in get_flat_params(route.dependant) if isinstance(field.field_info, params.Query))
    known = {field.alias: field.field_info.annotation for field in declared}
    for name in request.query_params:
        if name not in known:
            remedy = suggest(name, known) if known else "This route takes none."
            detail = f"There is no URL parameter {name[:80]!r}. {remedy}"
            raise InvalidInput(detail, code="unknown_parameter", field=name[:80])
        if len(request.query_params.getlist(name)) > 1 and not _is_list(known[name]):
            remedy = "Put all conditions in one list." if name == "where" else "Give it once."
            detail = f"The URL parameter {name!r} is given more than once. {remedy}"
            raise InvalidInput(detail, code="repeated_parameter", field=name)


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))
