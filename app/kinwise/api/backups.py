"""The route that backs up the whole service."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from kinwise.api.deps import ServiceDep
from kinwise.services.backups import back_up

router = APIRouter(prefix="/v1/backups", tags=["service"])

_ZIP = "application/zip"
_ARCHIVE = {"description": "The archive.", "content": {_ZIP: {"schema": {"type": "string", "format": "binary"}}}}


@router.post("", response_class=StreamingResponse, responses={200: _ARCHIVE})
def create_backup(service: ServiceDep) -> StreamingResponse:
    """Download all that the service holds, as one archive for `kinwise restore`. The read key is not enough."""
    # The archive is whole before the reply starts, so a failure is a problem and not a cut line.
    with ExitStack() as stack:
        file = stack.enter_context(TemporaryFile(dir=service.datasets.scratch))
        back_up(service, file)
        headers = {"Content-Length": str(file.tell()), "Content-Disposition": 'attachment; filename="kinwise.zip"'}
        file.seek(0)
        sending = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with sending:
            while chunk := file.read(1 << 20):
                yield chunk

    return StreamingResponse(chunks(), media_type=_ZIP, headers=headers)
