"""Limits on request bodies, and strict JSON under any content type, so that a plain `curl -d` works."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from re import Pattern
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.params import Form
from fastapi.routing import APIRoute
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.api.problems import reply_to
from kinwise.errors import KinwiseError, TooLarge
from kinwise.services.datasets import Limits
from kinwise.services.datasets.schema_text import decode_schema, is_ddl
from kinwise.services.json_text import parse_json

SQL = "application/sql"
# A shorter body is checked sooner than a thread could take it.
_SHORT_BYTES = 1 << 16
_PARSED = "kinwise.parsed_body"


def _stated_size(scope: Scope) -> int:
    length = Headers(scope=scope).get("content-length", "")
    return int(length) if length.isdecimal() else 0


@dataclass
class BodySize:
    """Refuses a body by its stated length before reading it, and a chunked one as soon as it passes the limit.

    Starlette's `RequestBodyLimitMiddleware` answers in plain text, where clients expect a problem with its remedy.
    """

    app: ASGIApp
    limits: Limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self.limits.check_upload(received)
            return message

        async def within_limit(message: Message) -> None:
            # The framework turns a fault in reading a form into an answer of its own.
            if received <= self.limits.upload_bytes:
                await send(message)

        try:
            self.limits.check_upload(_stated_size(scope))
            await self.app(scope, counting, within_limit)
            self.limits.check_upload(received)
        except TooLarge as error:
            await reply_to(error)(scope, receive, send)


class _ParsedRequest(Request):
    async def json(self) -> Any:
        return self.scope[_PARSED]


class ParsedOnce(APIRoute):
    """A route for large bodies. It gets the value that `JsonBodies` parsed, and the text is not kept."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_parsed(request: Request) -> Response:
            return await handle(_ParsedRequest(request.scope, request.receive))

        return handle_parsed


@dataclass
class JsonBodies:
    """Checks the body of each request to a route that declares a JSON body, and labels it as JSON.

    A route whose OpenAPI lists `SQL` too gets a body of DDL as bytes.
    """

    app: ASGIApp
    routers: Sequence[APIRouter]
    limits: Limits

    @cached_property
    def _routes(self) -> list[tuple[str, Pattern[str], APIRoute]]:
        """The routers' own. FastAPI builds the application's copies only as requests reach them, which is slow."""
        return [
            (method, route.path_regex, route)
            for router in self.routers
            for route in router.routes
            if isinstance(route, APIRoute)
            if route.body_field and not isinstance(route.body_field.field_info, Form)
            for method in route.methods or ()
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        routes = self._routes if scope["type"] == "http" else []
        found = [route for method, path, route in routes if scope["method"] == method and path.match(scope["path"])]
        if not found:
            return await self.app(scope, receive, send)
        try:
            body = await self._read(Request(scope, receive))
            if len(body) < _SHORT_BYTES:
                body, content_type = self._checked(scope, body, found)
            else:
                body, content_type = await run_in_threadpool(self._checked, scope, body, found)
        except ClientDisconnect:
            return None
        except KinwiseError as error:
            return await reply_to(error)(scope, receive, send)
        MutableHeaders(scope=scope)["content-type"] = content_type
        return await self.app(scope, _replaying(body, receive), send)

    def _checked(self, scope: Scope, body: bytes, routes: list[APIRoute]) -> tuple[bytes, str]:
        """The body to hand on, and its content type."""
        if any(map(_takes_sql, routes)):
            text = decode_schema(body)
            body = text.encode()
            if is_ddl(text):
                return body, SQL
        if body:
            parsed = parse_json(body, "The body", self.limits, holds_rows=any(map(_takes_rows, routes)))
            if all(isinstance(route, ParsedOnce) for route in routes):
                # FastAPI asks for the value only if there is some text.
                scope[_PARSED], body = parsed, b"0"
        return body, "application/json"

    async def _read(self, request: Request) -> bytes:
        self.limits.check_json("The body", _stated_size(request.scope))
        body = BytesIO()
        async for chunk in request.stream():
            body.write(chunk)
            self.limits.check_json("The body", body.tell())
        return body.getvalue()


def _takes_rows(route: APIRoute) -> bool:
    """Whether a body lists rows or their keys. These stay plain values, whereas a schema's objects become models."""
    fields = getattr(route.body_field and route.body_field.field_info.annotation, "model_fields", {})
    return not {"keys", "example", "examples"}.isdisjoint(fields)


def _takes_sql(route: APIRoute) -> bool:
    return SQL in (route.openapi_extra or {}).get("requestBody", {}).get("content", {})


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
