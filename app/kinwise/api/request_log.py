"""Every request gets an id, one log line, and a place in the metrics.

asgi-correlation-id would save five lines here, but `logs.py`, and so every service, would import Starlette with it.
"""

import logging
import re
from http import HTTPMethod
from secrets import token_hex
from time import perf_counter
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.api.metrics import Metrics
from kinwise.api.problems import reply_to
from kinwise.logs import request_id

log = logging.getLogger(__name__)

SANE_ID = re.compile(r"[A-Za-z0-9_.:=+/-]{1,128}")
POLLED = ("/healthz", "/metrics")
# A client chooses the path, and must not be able to flood the log.
LOGGED_PATH_LENGTH = 300
# As in nginx: the request was given up before any reply.
ABANDONED = 499


class RequestLog:
    """Logs and counts each request. It goes outside all other middleware, so that it sees their refusals too."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        identity = given if SANE_ID.fullmatch(given) else token_hex(8)
        # Never reset: a request has a task of its own, in which the web server logs a fault after this call.
        request_id.set(identity)
        status, start = None, perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", identity.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            # Starlette's own reply would be sent from outside this middleware, with no id.
            if status is None:
                await reply_to(error)(scope, receive, send_with_id)
            raise
        finally:
            self._record(scope, status or ABANDONED, perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
        route = getattr(scope.get("route"), "path_format", "unrouted")
        self._metrics.count(method, route, status, seconds)
        level = logging.ERROR if status >= 500 else logging.DEBUG if route in POLLED else logging.INFO
        if log.isEnabledFor(level):
            path, ms = quote(scope["path"][:LOGGED_PATH_LENGTH], errors="replace"), round(seconds * 1000, 1)
            fields = {"method": method, "route": route, "path": path, "status": status, "ms": ms}
            log.log(level, "%s %s %d %.1f ms", method, path, status, ms, extra={"fields": fields})
