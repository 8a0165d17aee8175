"""The route that backs up the whole service."""

from functools import partial

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from kinwise.api.deps import ServiceDep
from kinwise.api.routes.downloads import download
from kinwise.services.backups import back_up

router = APIRouter(prefix="/v1/backups", tags=["service"])

_ZIP = "application/zip"
_ARCHIVE = {"description": "The archive.", "content": {_ZIP: {"schema": {"type": "string", "format": "binary"}}}}


@router.post("", response_class=StreamingResponse, responses={200: _ARCHIVE})
def create_backup(service: ServiceDep) -> StreamingResponse:
    """Download all that the service holds, as one archive for `kinwise restore`. The read key is not enough."""
    return download(partial(back_up, service), service.datasets.scratch, filename="kinwise.zip", media_type=_ZIP)
