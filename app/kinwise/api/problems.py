"""Every error is answered as RFC 9457 `application/problem+json`."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kinwise.api.validation import invalid_request
from kinwise.errors import KinwiseError, QueueFull, Unauthorized
from kinwise.logs import request_id
from kinwise.services.problems import SHORTAGE_ERRORS, problem, problem_of, shortage_of
from kinwise_schemas.common import Problem

PROBLEM_JSON = "application/problem+json"
_HEADERS: dict[type, dict[str, str]] = {Unauthorized: {"WWW-Authenticate": "Bearer"}, QueueFull: {"Retry-After": "5"}}


def handle_problems(app: FastAPI) -> None:
    app.exception_handler(KinwiseError)(_on_error)
    for kind in SHORTAGE_ERRORS:
        app.exception_handler(kind)(_on_shortage)
    app.exception_handler(RequestValidationError)(_on_invalid_request)
    app.exception_handler(HTTPException)(_on_http_error)
    app.exception_handler(ClientDisconnect)(_on_disconnect)
    # Starlette raises the exception again after this handler has answered, and the server logs it.
    app.exception_handler(Exception)(_on_error)


def reply_to(error: Exception) -> Response:
    return _reply(problem_of(error), _HEADERS.get(type(error)))


def _reply(failure: Problem, headers: Mapping[str, str] | None = None) -> Response:
    if failure.status >= 500:
        failure = failure.model_copy(update={"request_id": request_id.get()})
    return Response(failure.model_dump_json(), failure.status, headers, PROBLEM_JSON)


async def _on_error(_: Request, error: Exception) -> Response:
    return reply_to(error)


async def _on_shortage(_: Request, error: Exception) -> Response:
    """Answer a lack of disk or memory as such, wherever it is met. Any other error of these kinds is a bug."""
    if shortage_of(error) is None:
        raise error
    return reply_to(error)


async def _on_invalid_request(request: Request, error: RequestValidationError) -> Response:
    return reply_to(invalid_request(request, error.errors()))


async def _on_disconnect(*_: object) -> Response:
    return _reply(problem(422, "unreadable_body", "The connection closed before the whole body arrived."))


async def _on_http_error(request: Request, error: HTTPException) -> Response:
    """Reword the framework's own refusals: of a path, a method, or a body that it cannot parse."""
    path = request.scope["path"]
    match error.status_code:
        case 400:
            detail = f"The body cannot be read: {error.detail.rstrip('.')}. Send files as `curl -F` does."
            failure = problem(422, "unreadable_body", detail)
        case 404:
            failure = problem(404, "unknown_route", f"There is no route {path!r}. GET /openapi.json lists them.")
        case 405:
            detail = f"{path!r} does not take {request.method}. GET /openapi.json lists the methods of each route."
            failure = problem(405, "method_not_allowed", detail)
        case status:
            failure = problem(status, HTTPStatus(status).name.lower(), error.detail)
    return _reply(failure, error.headers)
