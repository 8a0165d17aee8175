"""Routes that take a model elsewhere: to another server, or to a reader with no access."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from kinwise.api.deps import ServiceDep
from kinwise.api.routes.downloads import attachment, download
from kinwise.api.routes.uploads import IMPORT_BODY, ImportForm
from kinwise.api.versions import VERSIONED
from kinwise.services import report, transfer
from kinwise_schemas.models import Model

router = APIRouter(prefix="/v1", tags=["models"])

_BYTES = "application/octet-stream"


@router.get(
    "/models/{name}/export",
    dependencies=VERSIONED,
    response_class=StreamingResponse,
    responses={200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}},
)
def export_model(name: str, service: ServiceDep) -> StreamingResponse:
    """Download a model as one self-contained file. It holds real rows."""
    content = transfer.export_model(service, name)
    return StreamingResponse(content, media_type=_BYTES, headers=attachment(f"{name}.kinwise"))


@router.get(
    "/models/{name}/report",
    dependencies=VERSIONED,
    response_class=StreamingResponse,
    responses={200: {"content": {"text/html": {"schema": {"type": "string"}}}}},
)
def get_report(
    name: str,
    service: ServiceDep,
    rows: Annotated[bool, Query(description="With false, it names no row and no small group.")] = True,
    by: Annotated[
        list[str] | None,
        Query(max_length=report.MOST_COLUMNS, description="A column to compare groups by. Repeat it for more."),
    ] = None,
) -> StreamingResponse:
    """Download a report on a model, as one self-contained HTML file. By default it holds real rows."""
    page = report.report(service, name, rows=rows, by=by or ())
    return download(
        lambda file: file.writelines([page.encode(errors="replace")]),
        service.datasets.scratch,
        filename=f"{name}-report.html",
        media_type="text/html",
    )


@router.post("/model-imports", status_code=201, openapi_extra=IMPORT_BODY)
def import_model(
    form: ImportForm,
    service: ServiceDep,
    replace: Annotated[bool, Query(description="Become the live version of a model of this name.")] = False,
) -> Model:
    """Import an exported model that you trust. Without a `dataset`, it predicts whole nested examples only."""
    return transfer.import_model(service, form.file, form.name, form.dataset, replace=replace)
