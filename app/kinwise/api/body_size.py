"""The limit on the size of any request's body."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinwise.api.problems import reply_to
from kinwise.errors import TooLarge
from kinwise.services.datasets import Limits


def stated_size(scope: Scope) -> int:
    length = Headers(scope=scope).get("content-length", "")
    return int(length) if length.isdecimal() else 0


class BodySize:
    """Refuses a body by its stated length before reading it, and a chunked one as soon as it passes the limit."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app = app
        self._limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._limits.check_upload(received)
            return message

        async def within_limit(message: Message) -> None:
            # The framework turns a fault in reading a form into an answer of its own.
            if received <= self._limits.upload_bytes:
                await send(message)

        try:
            self._limits.check_upload(stated_size(scope))
            await self._app(scope, counting, within_limit)
            self._limits.check_upload(received)
        except TooLarge as error:
            await reply_to(error)(scope, receive, send)
