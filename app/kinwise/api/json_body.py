"""Strict JSON, accepted whatever its content type, so that a plain `curl -d` works."""

from codecs import BOM_UTF8
from functools import cached_property
from re import Pattern
from typing import Any

from fastapi import FastAPI, Request
from fastapi.params import Form
from fastapi.routing import APIRoute, iter_route_contexts
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.api.problems import reply_to
from kinwise.errors import InvalidInput


def parse_json(text: str | bytes, subject: str = "The body") -> Any:
    """Refuses what Python's own parser lets through or crashes on: NaN, lone surrogates, and deep nesting."""
    try:
        return from_json(text.removeprefix(BOM_UTF8) if isinstance(text, bytes) else text, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(
            f"{subject} is not valid JSON: {error}. Send UTF-8, with double quotes around names and text, "
            "and null for a missing number.",
            code="invalid_json",
        ) from error


class JsonBodies:
    """Checks the body of each request to a route that declares a JSON body, and labels it as JSON."""

    def __init__(self, app: ASGIApp, api: FastAPI) -> None:
        self._app = app
        self._api = api

    @cached_property
    def _routes(self) -> list[tuple[str, Pattern[str]]]:
        return [
            (method, compile_path(route.path or "")[0])
            for route in iter_route_contexts(self._api.routes)
            if isinstance(route.original_route, APIRoute)
            if route.body_field and not isinstance(route.body_field.field_info, Form)
            for method in route.methods or ()
        ]

    def _takes_json(self, scope: Scope) -> bool:
        return any(scope["method"] == method and path.match(scope["path"]) for method, path in self._routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not self._takes_json(scope):
            return await self._app(scope, receive, send)
        try:
            if body := await Request(scope, receive).body():
                parse_json(body)
        except ClientDisconnect:
            return None
        except InvalidInput as error:
            return await reply_to(error)(scope, receive, send)
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        return await self._app(scope, _replaying(body, receive), send)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
