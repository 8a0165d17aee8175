"""Who may ask what: API keys, and the hosts and origins that a browser may use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hmac import compare_digest

from fastapi import FastAPI
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.api.problems import reply_to
from kinwise.errors import Forbidden, KinwiseError, Unauthorized
from kinwise.settings import Settings, is_loopback

ACCESS_HEADER = "Kinwise-Access"
KEYED = ("/v1", "/metrics")
HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?")
QUERIES = re.compile(r"/v1/(model-plans|models/[^/]+/(predict|recommend|audience|similar|distances))")


def guard(app: FastAPI, settings: Settings) -> None:
    """Add the checks of keys, origins and hosts. They go outside the middleware that reads a body."""
    origins = [origin.rstrip("/").lower() for origin in settings.cors_origins]
    app.add_middleware(Gate, partial(_check_key, settings))
    # Outside the keys, because a browser's preflight carries none.
    app.add_middleware(
        CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
    )
    app.add_middleware(Gate, partial(_check_origin, origins))
    keyed = settings.api_key or settings.read_key
    if not keyed and (settings.allowed_hosts or not settings.allow_open) and "*" not in settings.allowed_hosts:
        hosts = set(filter(None, map(_host_name, [settings.host, *settings.allowed_hosts])))
        app.add_middleware(Gate, partial(_check_host, hosts))


@dataclass
class Gate:
    """Middleware that answers with the error that `check` raises, or adds the headers that it returns to the reply."""

    app: ASGIApp
    check: Callable[[Scope, Headers], dict[str, str] | None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            added = self.check(scope, Headers(scope=scope)) if scope["type"] == "http" else None
        except KinwiseError as error:
            await reply_to(error)(scope, receive, send)
        else:
            await self.app(scope, receive, partial(_send_with, added, send) if added else send)


async def _send_with(headers: dict[str, str], send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        # The list may be that of a cached reply, which the next caller gets too.
        message = {**message, "headers": list(message.get("headers", ()))}
        MutableHeaders(scope=message).update(headers)
    await send(message)


def _check_host(listed: set[str], _: Scope, headers: Headers) -> None:
    """Refuse a foreign `Host`: a site can point its own name at loopback, and its pages then pass as our own."""
    # A browser always sends one.
    host = headers.get("host", "localhost")
    name = _host_name(host)
    if not (name in listed or name.endswith(".localhost") or is_loopback(name)):
        raise Forbidden(
            f"With no API key, this service does not answer to the host {host!r}. Call it as localhost, "
            "list that name in KINWISE_ALLOWED_HOSTS, or set KINWISE_API_KEY.",
            code="host_not_allowed",
            host=host,
        )


def _host_name(host: str) -> str:
    """A host without its port or brackets, or "" if it is malformed."""
    found = HOST.fullmatch(host.lower())
    return found[1] or found[2] if found else ""


def _check_origin(listed: list[str], _: Scope, headers: Headers) -> None:
    """Refuse a page of a foreign origin. CORS alone only hides the reply, and the page could still post a form."""
    origin = headers.get("origin")
    if origin is None or origin in listed or "*" in listed:
        return
    if origin.partition("://")[2] != headers.get("host"):
        raise Forbidden(
            f"Pages from {origin!r} may not call this service. List that origin in KINWISE_CORS_ORIGINS.",
            code="origin_not_allowed",
            origin=origin,
        )


def _check_key(settings: Settings, scope: Scope, headers: Headers) -> dict[str, str] | None:
    """Once either key is set, require one for /metrics and every route under /v1. Replies to the read key say so."""
    method, path = scope["method"], scope["path"]
    if not (settings.api_key or settings.read_key) or not path.startswith(KEYED):
        return None
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthorized("This service needs a key. Send `Authorization: Bearer KEY`.", code="missing_api_key")
    may_write, may_read = _matches(token, settings.api_key), _matches(token, settings.read_key)
    if not (may_write or may_read):
        raise Unauthorized("That key is not this service's. Check it, and send it again.", code="wrong_api_key")
    if not (may_write or method in ("GET", "HEAD") or (method == "POST" and QUERIES.fullmatch(path))):
        raise Forbidden(f"The read key may only read and query. {method} {path} needs the API key.", code="read_only")
    return None if may_write else {ACCESS_HEADER: "read"}


def _matches(token: str, key: str | None) -> bool:
    # Headers are decoded as Latin-1, so this gives back the bytes that were sent.
    return bool(key) and compare_digest(token.strip().encode("latin-1"), (key or "").encode())
