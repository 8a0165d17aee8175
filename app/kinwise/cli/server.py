"""Running the service: its socket, and the web server on it."""

import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import ip_address

import uvicorn

from kinwise.api.app import create_app
from kinwise.client.waiting import result_of
from kinwise.errors import InvalidInput
from kinwise.services.jobs.memory import share_heaps
from kinwise.services.service import Service
from kinwise.settings import Settings

# How long open requests may take to finish once the server is told to stop.
GRACE_SECONDS = 3
# A request gives up the interpreter at each read and write, and a busy job then keeps it this long. Python's default
# is ten times as much.
_SWITCH_SECONDS = 0.0005


@dataclass(frozen=True)
class RunningServer:
    url: str
    serving: Future[None]

    def wait(self) -> None:
        """Block until interrupted, or raise what stopped the web server."""
        result_of(self.serving)


@contextmanager
def running(settings: Settings, *, prepare: Callable[[Service], None] | None = None) -> Iterator[RunningServer]:
    """Serve on a thread until the block is left. `prepare` runs before any request is answered."""
    share_heaps(settings.threads)
    with _listen(settings) as listener, Service(settings) as service, ThreadPoolExecutor(1, "http") as thread:
        if prepare:
            prepare(service)
        sys.setswitchinterval(_SWITCH_SECONDS)
        app = create_app(settings, service)
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=GRACE_SECONDS)
        server = uvicorn.Server(config)
        # Starlette spools a form's files to the temporary directory, and the system's is often small, or in memory.
        usual, tempfile.tempdir = tempfile.tempdir, str(service.datasets.scratch)
        try:
            yield RunningServer(_url(listener), thread.submit(server.run, [listener]))
        finally:
            tempfile.tempdir = usual
            server.should_exit = True
            # Event streams and `?wait=` end with their jobs, so their clients get an answer and not a cut line.
            service.jobs.cancel_all()


def require_guarded(settings: Settings, address: str) -> None:
    """Refuse to serve an address beyond loopback to anyone who asks, unless that is what is wanted."""
    if not (ip_address(address).is_loopback or settings.api_key or settings.allow_open):
        raise InvalidInput(
            f"The host {settings.host!r} is open to other machines: set KINWISE_API_KEY, or pass --allow-open.",
            code="open_host",
        )


def _listen(settings: Settings) -> socket.socket:
    where = f"{settings.host} port {settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise InvalidInput(f"The host {settings.host!r} is unknown: choose another --host.", code="bad_host") from error
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    require_guarded(settings, str(address[0]))
    try:
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        # Python adds the address to the reason. `os.strerror` does not know the socket errors of Windows.
        reason = str(error.strerror).partition(" (while")[0].lower()
        detail = f"Cannot listen on {where} ({reason}): choose another --port or --host."
        raise InvalidInput(detail, code="cannot_listen") from error
    # asyncio sets this only on sockets that it made. Without it, each reply on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if listener.family == socket.AF_INET6 else f"http://{host}:{port}"
