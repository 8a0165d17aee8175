"""The application in this process, behind an HTTP client, with no socket."""

import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from threadpoolctl import threadpool_limits

from kinwise.api.app import create_app
from kinwise.settings import Settings


@dataclass
class _SharedService:
    transport: httpx2.BaseTransport
    parts: ExitStack
    users: int = 0


_running: dict[Path, _SharedService] = {}
_lock = threading.Lock()


@contextmanager
def serving(data_dir: Path) -> Iterator[httpx2.BaseTransport]:
    """A transport to the directory's service. Users in one process share it, as the lock keeps out only others."""
    directory = data_dir.resolve()
    with _lock:
        if directory not in _running:
            _running[directory] = _start(directory)
        running = _running[directory]
        running.users += 1
    try:
        yield running.transport
    finally:
        with _lock:
            running.users -= 1
            if not running.users:
                _running.pop(directory).parts.close()


def _start(directory: Path) -> _SharedService:
    """Start a service with no keys: whoever can open the directory needs none."""
    app = create_app(Settings(data_dir=directory, api_key=None, read_key=None))
    with ExitStack() as parts:
        if not _running:
            # The service takes BLAS's threads away. This gives them back.
            parts.enter_context(threadpool_limits())
        portal = parts.enter_context(start_blocking_portal())
        parts.enter_context(portal.wrap_async_context_manager(app.router.lifespan_context(app)))
        return _SharedService(_BlockingTransport(portal, httpx2.ASGITransport(app)), parts.pop_all())


class _BlockingTransport(httpx2.BaseTransport):
    """Calls the application from blocking code. Unlike Starlette's test client, it streams uploads."""

    def __init__(self, portal: BlockingPortal, transport: httpx2.ASGITransport) -> None:
        self._portal = portal
        self._transport = transport

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return self._portal.call(self._exchange, request)

    async def _exchange(self, request: httpx2.Request) -> httpx2.Response:
        async def body() -> AsyncIterator[bytes]:
            for chunk in cast(Iterable[bytes], request.stream):
                yield chunk

        streamed = httpx2.Request(request.method, request.url, headers=request.headers, content=body())
        reply = await self._transport.handle_async_request(streamed)
        return httpx2.Response(reply.status_code, headers=reply.headers, content=await reply.aread())
