"""Request bodies that carry files: multipart forms and raw bytes. Both spool to disk, and close with the request."""

from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kinwise.api.json_body import parse_json
from kinwise.errors import InvalidInput, suggest
from kinwise.services.datasets import Upload
from kinwise_schemas.datasets import DatasetSchema

_MAX_FIELD_BYTES = 16 << 20
_IN_MEMORY_BYTES = 1 << 20

_FILE = {"type": "string", "format": "binary"}
_SCHEMA_FIELD = {"type": "string", "description": "A schema as JSON, in a field or a file."}


def _multipart(required: str, **fields: Any) -> dict[str, Any]:
    return {"multipart/form-data": {"schema": {"type": "object", "required": [required], "properties": fields}}}


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


_TABLE_CONTENT = {"text/csv": {"schema": _FILE}, **_multipart("file", file=_FILE)}
_ROW = {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "null"]}}

# FastAPI cannot tell these from the dependencies below, which read the request themselves.
DATASET_BODY = _body(
    _multipart("name", name={"type": "string"}, files={"type": "array", "items": _FILE}, schema=_SCHEMA_FIELD)
)
TABLE_BODY = _body(_TABLE_CONTENT)
ROWS_BODY = _body({"application/json": {"schema": {"type": "array", "items": _ROW}}, **_TABLE_CONTENT})


@dataclass(frozen=True)
class NewDataset:
    name: str
    files: list[Upload]
    schema: DatasetSchema | None


async def _new_dataset(request: Request) -> AsyncIterator[NewDataset]:
    async with _form(request, ("name", "files", "schema")) as form:
        name, schema = _only(form, "name"), _only(form, "schema")
        if not isinstance(name, str):
            raise InvalidInput(
                "The dataset needs a name. Send a multipart form: -F name=shop -F files=@orders.csv.",
                code="missing_field",
                field="name",
            )
        files = [_as_file("files", part) for part in form.getlist("files")]
        text = await schema.read() if isinstance(schema, UploadFile) else schema
        yield NewDataset(name, [Upload(file.filename or "", file.file) for file in files], _schema(text))


async def _table_file(request: Request) -> AsyncIterator[IO[bytes]]:
    if _content_type(request) == "multipart/form-data":
        async with _form(request, ("file",)) as form:
            yield _as_file("file", _only(form, "file")).file
        return
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        try:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
        except ClientDisconnect as error:
            raise InvalidInput("The upload was cut short. Send it again.", code="incomplete_upload") from error
        file.seek(0)
        yield file


def _csv_file(request: Request, file: Annotated[IO[bytes], Depends(_table_file)]) -> IO[bytes]:
    head = _peek(file)
    is_one_line = head.isascii() and b"\n" not in head and b"\r" not in head and 0 < len(head) < _IN_MEMORY_BYTES
    if is_one_line and _content_type(request) == "application/x-www-form-urlencoded":
        raise InvalidInput(
            "The body has no line ends: `curl -d` strips them. Use --data-binary @file, or -F file=@file.",
            code="invalid_csv",
        )
    return file


def _rows(request: Request, file: Annotated[IO[bytes], Depends(_table_file)]) -> list[dict[str, Any]] | IO[bytes]:
    """JSON is known by its first character, since `curl -d` does not label it."""
    is_json = _peek(file).removeprefix(BOM_UTF8).lstrip().startswith((b"[", b"{"))
    if _content_type(request) != "application/json" and (not is_json or _content_type(request) == "text/csv"):
        return _csv_file(request, file)
    rows = parse_json(file.read())
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InvalidInput(
            'The body must be a JSON array of rows, as [{"id": 1}], or a CSV file.', code="invalid_value"
        )
    return rows


NewDatasetForm = Annotated[NewDataset, Depends(_new_dataset)]
TableFile = Annotated[IO[bytes], Depends(_csv_file)]
RowsOrFile = Annotated[list[dict[str, Any]] | IO[bytes], Depends(_rows)]


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _peek(file: IO[bytes]) -> bytes:
    head = file.read(_IN_MEMORY_BYTES)
    file.seek(0)
    return head


@asynccontextmanager
async def _form(request: Request, fields: Collection[str]) -> AsyncIterator[FormData]:
    try:
        form = await request.form(max_part_size=_MAX_FIELD_BYTES)
    except (HTTPException, ClientDisconnect, ValueError) as error:
        reason = error.detail if isinstance(error, HTTPException) else "It is malformed or cut short."
        raise InvalidInput(f"The form cannot be read. {reason}", code="invalid_form") from error
    try:
        for field in form:
            if field not in fields:
                raise InvalidInput(
                    f"The form has no field {field[:80]!r}. {suggest(field[:80], fields)}",
                    code="unknown_field",
                    field=field[:80],
                )
        yield form
    finally:
        await form.close()


def _only(form: FormData, field: str) -> UploadFile | str | None:
    if len(form.getlist(field)) > 1:
        raise InvalidInput(f"The form gives {field!r} more than once. Give it once.", code="invalid_value", field=field)
    return form.get(field)


def _as_file(field: str, part: UploadFile | str | None) -> UploadFile:
    if not isinstance(part, UploadFile):
        raise InvalidInput(
            f"The form's {field!r} must be a file. With curl, put @ before its path: -F {field}=@orders.csv.",
            code="invalid_value",
            field=field,
        )
    return part


def _schema(text: str | bytes | None) -> DatasetSchema | None:
    try:
        return DatasetSchema.model_validate(parse_json(text, "The schema")) if text else None
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "schema"
        if fault["type"] == "extra_forbidden":
            raise InvalidInput(f"A schema has no field {field!r}.", code="unknown_field", field=field) from error
        code = "missing_field" if fault["type"] == "missing" else "invalid_value"
        detail = f"In the schema, {field!r} cannot be {repr(fault['input'])[:80]}. {fault['msg']}."
        if code == "missing_field":
            detail = f"In the schema, {field!r} is required."
        raise InvalidInput(detail, code=code, field=field) from error
