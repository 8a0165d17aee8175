"""Calling the REST API."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import httpx2

from kinwise.client import DEFAULT_URL
from kinwise.client.waiting import interruptibly
from kinwise.errors import KinwiseError
from kinwise_schemas.queries import WARNINGS_HEADER

# Only connecting is timed: a large upload's answer may rightly take long.
CONNECT_SECONDS = 10
# A model, and what it is asked; but not what makes or manages its versions.
_ASKS_A_MODEL = re.compile(r"models/[^/]+(/(?!retrain$|versions\b|version-comparison$).+)?")
PARQUET = "application/vnd.apache.parquet"

Report = Callable[[str, int, int | None], None]
"""Is told what is being done, how much is done, and of how much if that is known."""


class Refused(KinwiseError):
    """A problem from the service, whose other members are `fields`, or the lack of any proper answer."""

    def __init__(self, detail: str, *, code: str, **fields: Any) -> None:
        super().__init__(detail, code=code, **fields)
        self.status = fields.get("status", 503)


class Connection:
    """An interrupt abandons the request. An upload or a download then stops, as its caller closes the file."""

    def __init__(self, http: httpx2.Client, version: int | None = None) -> None:
        self._http, self._version = http, version

    def at_version(self, version: int | None) -> "Connection":
        """The same connection, on which this version of a model answers every query. With None, the live one does."""
        return Connection(self._http, version)

    def _build(self, method: str, path: str, request: dict[str, Any]) -> httpx2.Request:
        outgoing = self._http.build_request(method, f"v1/{path}", **request)
        if self._version is not None and _ASKS_A_MODEL.fullmatch(path):
            outgoing.url = outgoing.url.copy_set_param("version", self._version)
        return outgoing

    def call(self, method: str, path: str, *, report: Report | None = None, **request: Any) -> Any:
        """The reply's JSON. `path` is below `/v1`, and `request` is as httpx takes it."""
        outgoing = self._build(method, path, request)
        if report:
            outgoing.stream = _ProgressStream(outgoing, report)

        def exchange() -> Any:
            with self._answer(outgoing, "application/json") as reply:
                reply.read()
                return None if reply.status_code == 204 else reply.json()

        return interruptibly(exchange)

    def download(self, method: str, path: str, file: IO[bytes], media_type: str, **request: Any) -> list[Any]:
        """Write the reply to `file` as it arrives. Returns its warnings."""

        def exchange() -> list[Any]:
            with self._answer(self._build(method, path, request), media_type) as reply:
                file.writelines(reply.iter_bytes())
                return list(json.loads(reply.headers.get(WARNINGS_HEADER, "[]")))

        return interruptibly(exchange)

    @contextmanager
    def _answer(self, outgoing: httpx2.Request, expected: str) -> Iterator[httpx2.Response]:
        where = self._http.base_url.copy_with(userinfo=b"")
        try:
            with closing(self._http.send(outgoing, stream=True)) as reply:
                media_type = reply.headers.get("content-type", "").partition(";")[0]
                if media_type == "application/problem+json":
                    reply.read()
                    raise Refused(**reply.json())
                if reply.status_code != 204 and not (reply.is_success and media_type == expected):
                    raise Refused(
                        f"{where} answered {reply.status_code} {reply.reason_phrase}, and not as Kinwise does. "
                        "Check the address, and any proxy on the way.",
                        code="unexpected_answer",
                        status=reply.status_code,
                    )
                yield reply
        except httpx2.RequestError as error:
            raise Refused(
                f"No answer from {where} ({error}). Check the address, and that `kinwise serve` runs there.",
                code="no_answer",
            ) from error


@contextmanager
def connect(
    url: str = DEFAULT_URL, *, api_key: str | None = None, data_dir: Path | None = None
) -> Iterator[Connection]:
    """Connect to the server at `url`, or with `data_dir`, run a service in this process until the block is left."""
    if data_dir is not None:
        from kinwise.client.in_process import serving

        with serving(data_dir) as transport, httpx2.Client(base_url=DEFAULT_URL, transport=transport) as http:
            yield Connection(http)
        return
    headers = {b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key else {}
    try:
        address = httpx2.URL(url if "://" in url else f"http://{url}")
    except httpx2.InvalidURL as error:
        detail = f"The service's URL is not valid. Write it like {DEFAULT_URL}."
        raise Refused(detail, code="bad_url", status=422) from error
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    # A proxy that the environment names cannot reach this machine's loopback.
    remote = address.host not in ("127.0.0.1", "localhost", "::1")
    with httpx2.Client(base_url=address, headers=headers, timeout=timeout, trust_env=remote) as http:
        yield Connection(http)


class _ProgressStream(httpx2.SyncByteStream):
    def __init__(self, request: httpx2.Request, report: Report) -> None:
        self._chunks = cast(Iterable[bytes], request.stream)
        self._size = int(request.headers.get("content-length", 0)) or None
        self._report = report

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        for chunk in self._chunks:
            yield chunk
            sent += len(chunk)
            self._report("Uploading", sent, self._size)
        self._report("Waiting for the service", 0, None)
