"""Strict JSON, accepted whatever its content type, so that a plain `curl -d` works."""

from functools import cached_property
from re import Pattern

from fastapi import FastAPI, Request
from fastapi.params import Form
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.api.body_size import stated_size
from kinwise.api.problems import reply_to
from kinwise.errors import KinwiseError
from kinwise.services.datasets import Limits
from kinwise.services.json_text import parse_json
from kinwise.services.schema_text import decode_schema, is_ddl

SQL = "application/sql"


class JsonBodies:
    """Checks the body of each request to a route that declares a JSON body, and labels it as JSON.

    A route whose OpenAPI lists `SQL` too gets a body of DDL as bytes.
    """

    def __init__(self, app: ASGIApp, api: FastAPI, limits: Limits) -> None:
        self._limits = limits
        self._app = app
        self._api = api

    @cached_property
    def _routes(self) -> list[tuple[str, Pattern[str], bool]]:
        return [
            (method, compile_path(route.path or "")[0], _takes_sql(route.original_route))
            for route in iter_route_contexts(self._api.routes)
            if isinstance(route.original_route, APIRoute)
            if route.body_field and not isinstance(route.body_field.field_info, Form)
            for method in route.methods or ()
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        routes = self._routes if scope["type"] == "http" else []
        takes_sql = [sql for method, path, sql in routes if scope["method"] == method and path.match(scope["path"])]
        if not takes_sql:
            return await self._app(scope, receive, send)
        try:
            body, content_type = await self._read(Request(scope, receive)), "application/json"
            if any(takes_sql):
                text = decode_schema(body)
                body, content_type = text.encode(), SQL if is_ddl(text) else content_type
            if body and content_type != SQL:
                self._limits.check_depth("The body", parse_json(body))
        except ClientDisconnect:
            return None
        except KinwiseError as error:
            return await reply_to(error)(scope, receive, send)
        MutableHeaders(scope=scope)["content-type"] = content_type
        return await self._app(scope, _replaying(body, receive), send)

    async def _read(self, request: Request) -> bytes:
        self._limits.check_json("The body", stated_size(request.scope))
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            self._limits.check_json("The body", len(body))
        return bytes(body)


def _takes_sql(route: APIRoute) -> bool:
    return SQL in (route.openapi_extra or {}).get("requestBody", {}).get("content", {})


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
