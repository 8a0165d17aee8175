"""Answering with a file."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from fastapi.responses import StreamingResponse

from kinwise.api.routes.warning_header import DOCUMENTED, warning_header
from kinwise.exports import Format, limited, stamped
from kinwise.services.models.pin import current_pin
from kinwise.services.service import Service
from kinwise_schemas.common import Notice

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
ROWS_IN_A_FILE: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}, **DOCUMENTED}
}


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{filename}"'}


def download(
    write: Callable[[IO[bytes]], dict[str, str] | None],
    scratch: Path,
    *,
    filename: str,
    media_type: str,
    limit: int | None = None,
) -> StreamingResponse:
    """Answer with the file that `write` fills. It may return more headers. A model's rows get its version.

    A file of rows holds the first `limit`.

    The file is whole before the reply starts, so a failure, such as a full disk, is a problem and not a cut line.
    """
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile(dir=scratch))
        with stamped(current_pin().answered), limited(limit):
            headers = (write(file) or {}) | attachment(filename)
        headers |= {"Content-Length": str(file.seek(0, os.SEEK_END))}
        file.seek(0)
        sending = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with sending:
            while chunk := file.read(1 << 20):
                yield chunk

    return StreamingResponse(chunks(), media_type=media_type, headers=headers)


def download_rows(
    service: Service,
    stem: str,
    form: Format,
    write: Callable[[IO[bytes]], Sequence[Notice] | None],
    limit: int | None = None,
) -> StreamingResponse:
    """Answer with a file of rows. The warnings that `write` returns go in a header."""
    return download(
        lambda file: warning_header(write(file) or ()),
        service.datasets.scratch,
        filename=f"{stem}.{form}",
        media_type=MEDIA_TYPES[form],
        limit=limit,
    )
