"""Who may ask what: API keys, and the hosts and origins that a browser may use."""

import re
from hmac import compare_digest
from ipaddress import ip_address

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from kinwise.api.problems import reply_to
from kinwise.errors import Forbidden, KinwiseError, Unauthorized
from kinwise.settings import Settings

KEYED = ("/v1", "/metrics")
HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?")
QUERIES = re.compile(r"/v1/(model-plans|models/[^/]+/(predict|similar|distances))")


def guard(app: FastAPI, settings: Settings) -> None:
    """Add this last, so that a request is refused before its body is read."""
    origins = [origin.rstrip("/").lower() for origin in settings.cors_origins]
    app.add_middleware(Keys, settings=settings)
    # Outside the keys, because a browser's preflight carries none.
    app.add_middleware(
        CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
    )
    app.add_middleware(Origins, listed=origins)
    keyed = settings.api_key or settings.read_key
    if not keyed and (settings.allowed_hosts or not settings.allow_open) and "*" not in settings.allowed_hosts:
        app.add_middleware(Hosts, listed=[settings.host, *settings.allowed_hosts])


class Gate:
    """Middleware that answers with the error that `check` raises."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def check(self, method: str, path: str, headers: Headers) -> None:
        raise NotImplementedError

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] == "http":
                self.check(scope["method"], scope["path"], Headers(scope=scope))
        except KinwiseError as error:
            await reply_to(error)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


class Hosts(Gate):
    """A site can point its own name at loopback. Its pages are then of the same origin, and only `Host` tells."""

    def __init__(self, app: ASGIApp, listed: list[str]) -> None:
        super().__init__(app)
        self._listed = {"localhost", "127.0.0.1", *filter(None, map(_host_name, listed))}

    def check(self, method: str, path: str, headers: Headers) -> None:
        # A browser always sends one.
        host = headers.get("host", "localhost")
        name = _host_name(host)
        if not (name in self._listed or name.endswith(".localhost") or _is_loopback(name)):
            raise Forbidden(
                f"With no API key, this service does not answer to the host {host!r}. Call it as localhost, "
                "list that name in KINWISE_ALLOWED_HOSTS, or set KINWISE_API_KEY.",
                code="host_not_allowed",
                host=host,
            )


def _host_name(host: str) -> str:
    """Without its port or brackets. Empty if it is malformed."""
    found = HOST.fullmatch(host.lower())
    return found[1] or found[2] if found else ""


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return False


class Origins(Gate):
    """CORS alone only hides the reply: a page could still post a form, so the request itself is refused."""

    def __init__(self, app: ASGIApp, listed: list[str]) -> None:
        super().__init__(app)
        self._listed = listed

    def check(self, method: str, path: str, headers: Headers) -> None:
        origin = headers.get("origin")
        if origin is None or origin in self._listed or "*" in self._listed:
            return
        if origin.partition("://")[2] != headers.get("host"):
            raise Forbidden(
                f"Pages from {origin!r} may not call this service. List that origin in KINWISE_CORS_ORIGINS.",
                code="origin_not_allowed",
                origin=origin,
            )


class Keys(Gate):
    """Once either key is set, /metrics and every route under /v1 need one."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(app)
        self._api_key = settings.api_key
        self._read_key = settings.read_key

    def check(self, method: str, path: str, headers: Headers) -> None:
        if not (self._api_key or self._read_key) or not path.startswith(KEYED):
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized("This service needs a key. Send `Authorization: Bearer KEY`.", code="missing_api_key")
        may_write, may_read = _matches(token, self._api_key), _matches(token, self._read_key)
        if not (may_write or may_read):
            raise Unauthorized("That key is not this service's. Check it, and send it again.", code="wrong_api_key")
        if not (may_write or method in ("GET", "HEAD") or (method == "POST" and QUERIES.fullmatch(path))):
            raise Forbidden(
                f"The read key may only read and query. {method} {path} needs the API key.", code="read_only"
            )


def _matches(token: str, key: str | None) -> bool:
    # Headers are decoded as Latin-1, so this gives back the bytes that were sent.
    return bool(key) and compare_digest(token.strip().encode("latin-1"), (key or "").encode())
