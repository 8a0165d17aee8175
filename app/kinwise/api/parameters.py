"""Refusing URL parameters that a route would pass over: a mistyped `where` must not answer with every row."""

from typing import get_args, get_origin

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute

from kinwise.errors import InvalidInput, suggest


async def check_parameters(request: Request) -> None:
    """A dependency of every route. Pages are left alone, since browsers and links add parameters of their own."""
    route: APIRoute = request.scope["route"]
    if not request.query_params or not route.include_in_schema:
        return
    declared = (field for field in get_flat_params(route.dependant) if isinstance(field.field_info, Query))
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
