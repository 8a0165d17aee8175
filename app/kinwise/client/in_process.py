"""The application in this process, behind an HTTP client, with no socket."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal

from kinwise.api.app import create_app
from kinwise.settings import Settings


@contextmanager
def serving(data_dir: Path) -> Iterator[httpx2.BaseTransport]:
    """Whoever can open the directory needs no key."""
    app = create_app(Settings(data_dir=data_dir, api_key=None, read_key=None))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(app.router.lifespan_context(app)):
        yield _Blocking(portal, httpx2.ASGITransport(app))


class _Blocking(httpx2.BaseTransport):
    """Starlette's test client would hold a whole upload in memory. This passes it on piece by piece."""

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
