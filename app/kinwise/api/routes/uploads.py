"""Request bodies that carry files: multipart forms and raw bytes. Both spool to disk, and close with the request."""

import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError, WrapValidator
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from kinwise.api.bodies import SQL
from kinwise.api.deps import ServiceDep
from kinwise.errors import InvalidInput, suggest
from kinwise.services.datasets import Limits, Source, Upload
from kinwise.services.datasets.schema_text import Ddl, read_schema
from kinwise.services.json_text import RowArray, parse_json
from kinwise_schemas.common import NAME_PATTERN
from kinwise_schemas.datasets import DatasetSchema
from kinwise_schemas.dialects import DELIMITER, Dialect

# Room for a large schema sent as a field, which is held in memory.
_MAX_FIELD_BYTES = 16 << 20
# A smaller body is spared a file on disk.
_IN_MEMORY_BYTES = 1 << 20
_JSON_LINES = ("application/x-ndjson", "application/jsonl")
_TWO_OBJECTS = re.compile(rb"\{.*\}\s*\n\s*\{")

_FILE = {"type": "string", "format": "binary"}
_SCHEMA_FIELD = {"type": "string", "description": "A schema as JSON or SQL DDL, in a field or a file."}
_SOURCE_FIELDS = {
    "files": {"type": "array", "items": _FILE},
    "schema": _SCHEMA_FIELD,
    "source_schema": {"type": "string", "description": "What the source itself declares. A sync follows its changes."},
}
_DIALECTS_FIELD = {
    "type": "string",
    "description": "JSON: by table, its file's `encoding`, `delimiter` and `header_row`. It is laid over the schema.",
}
_DIALECTS = TypeAdapter(dict[str, Dialect])
_SYNC_FIELDS = _SOURCE_FIELDS | {
    "tables": {"type": "array", "items": {"type": "string"}, "description": "Only these. The others stay as they are."},
    "removed": {
        "type": "array",
        "items": _FILE,
        "description": "Named after a table, whose file then has only the rows to add: the digests of those to remove.",
    },
    "base": {"type": "string", "description": "Of the digests that `removed` was worked out from."},
}


def _multipart(*required: str, **fields: Any) -> dict[str, Any]:
    return {"multipart/form-data": {"schema": {"type": "object", "required": [*required], "properties": fields}}}


def _body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


_TABLE_CONTENT = {
    "text/csv": {"schema": _FILE},
    "application/octet-stream": {"schema": _FILE},
    **_multipart("file", file=_FILE),
}
_ROW = {"type": "object", "additionalProperties": {"type": ["string", "number", "boolean", "null"]}}

# FastAPI cannot tell these from the dependencies below, which read the request themselves.
DATASET_BODY = _body(_multipart("name", name={"type": "string"}, **_SOURCE_FIELDS, dialects=_DIALECTS_FIELD))
SYNC_BODY = _body(_multipart("files", **_SYNC_FIELDS))
_NAME = {"type": "string", "pattern": NAME_PATTERN}
IMPORT_BODY = _body(_multipart("file", "name", file=_FILE, name=_NAME, dataset={"type": "string"}))
SCHEMA_BODY = _body({SQL: {"schema": {"type": "string"}}})
TABLE_BODY = _body(_TABLE_CONTENT)
ROWS_BODY = _body({"application/json": {"schema": {"type": "array", "items": _ROW}}, **_TABLE_CONTENT})


@dataclass(frozen=True)
class NewDataset:
    name: str
    source: Source
    dialects: dict[str, Dialect]


async def _new_dataset(request: Request, service: ServiceDep) -> AsyncIterator[NewDataset]:
    async with _form(request, ("name", *_SOURCE_FIELDS, "dialects"), service.datasets.limits) as form:
        if not isinstance(name := _only(form, "name"), str):
            raise InvalidInput(
                "The dataset needs a name. Send a multipart form: -F name=shop -F files=@orders.csv.",
                code="missing_field",
                field="name",
            )
        limits = service.datasets.limits
        yield NewDataset(name, await _source(form, limits), await run_in_threadpool(_dialects, form, limits))


def _dialects(form: FormData, limits: Limits) -> dict[str, Dialect]:
    text = _as_text("dialects", _only(form, "dialects") or "{}")
    limits.check_json("`dialects`", len(text))
    try:
        return _DIALECTS.validate_python(parse_json(text, "`dialects`", limits))
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", "dialects", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from error


async def _dialect(
    encoding: Annotated[str | None, Query(pattern=r"^[ -~]{1,100}$", description="The file's, as `cp1250`.")] = None,
    delimiter: Annotated[str | None, Query(pattern=DELIMITER, description="The character between cells.")] = None,
    header_row: Annotated[int | None, Query(ge=0, description="The header's line, from 1, or 0 for none.")] = None,
) -> Dialect:
    return Dialect(encoding=encoding, delimiter=delimiter, header_row=header_row)


async def _source_to_sync(request: Request, service: ServiceDep) -> AsyncIterator[Source]:
    async with _form(request, _SYNC_FIELDS, service.datasets.limits, per_table=2) as form:
        yield await _source(form, service.datasets.limits)


async def _source(form: FormData, limits: Limits) -> Source:
    async def schema(field: str) -> DatasetSchema | Ddl | None:
        part = _only(form, field)
        text = await part.read(limits.json_bytes + 1) if isinstance(part, UploadFile) else part
        limits.check_json("The schema", len(text or ""))
        return await run_in_threadpool(read_schema, text, limits) if text else None

    files, removed = ([_as_file(field, part) for part in form.getlist(field)] for field in ("files", "removed"))
    tables, base = [_as_text("tables", part) for part in form.getlist("tables")], _only(form, "base")
    schemas = await schema("schema"), await schema("source_schema")
    by_table = {part.filename: part for part in removed}
    return Source(files, *schemas, tables, by_table, _as_text("base", base) if base else None)


@dataclass(frozen=True)
class NewImport:
    name: str
    file: IO[bytes]
    dataset: str | None


async def _new_import(request: Request, service: ServiceDep) -> AsyncIterator[NewImport]:
    async with _form(request, ("file", "name", "dataset"), service.datasets.limits) as form:
        name, dataset = _only(form, "name"), _only(form, "dataset")
        if not isinstance(name, str) or not re.fullmatch(NAME_PATTERN, name):
            raise InvalidInput(
                "The model needs a name of up to 64 letters, digits, `_`, `.` and `-` that starts with a letter or "
                "digit. Send a multipart form: -F name=risk -F file=@risk.kinwise.",
                code="missing_field" if name is None else "invalid_value",
                field="name",
            )
        dataset = _as_text("dataset", dataset) if dataset else None
        yield NewImport(name, _as_file("file", _only(form, "file")).file, dataset)


async def _table_file(request: Request, service: ServiceDep) -> AsyncIterator[Upload]:
    if _content_type(request) == "multipart/form-data":
        async with _form(request, ("file",), service.datasets.limits) as form:
            yield _as_file("file", _only(form, "file"))
        return
    with SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(service.datasets.scratch)) as file:
        try:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
        except ClientDisconnect as error:
            raise InvalidInput("The upload was cut short. Send it again.", code="incomplete_upload") from error
        file.seek(0)
        yield Upload("body.jsonl" if _content_type(request) in _JSON_LINES else "body", file)


def _whole_file(request: Request, upload: Annotated[Upload, Depends(_table_file)]) -> Upload:
    """The uploaded file, unless `curl -d` has stripped its line ends."""
    head = _peek(upload.file)
    is_one_line = head.isascii() and b"\n" not in head and b"\r" not in head and 0 < len(head) < _IN_MEMORY_BYTES
    is_one_line = is_one_line and not head.lstrip().startswith((b"[", b"{"))
    if is_one_line and _content_type(request) == "application/x-www-form-urlencoded":
        raise InvalidInput(
            "The body has no line ends: `curl -d` strips them. Use --data-binary @file, or -F file=@file.",
            code="invalid_csv",
        )
    return upload


def _rows(request: Request, upload: Annotated[Upload, Depends(_table_file)], service: ServiceDep) -> RowArray | Upload:
    """The body as JSON rows, or else as a file. JSON is known by its start, as `curl -d` does not label it."""
    head, content_type = _peek(upload.file).removeprefix(BOM_UTF8).lstrip(), _content_type(request)
    is_json = content_type == "application/json" or (head.startswith((b"[", b"{")) and content_type != "text/csv")
    is_file = upload.filename.lower().endswith((".json", ".jsonl", ".ndjson")) or _TWO_OBJECTS.match(head)
    if is_file or not is_json:
        return _whole_file(request, upload)
    service.datasets.limits.check_json("The body", upload.size())
    upload.file.seek(0)
    return RowArray(upload.file.read(), service.datasets.limits)


NewDatasetForm = Annotated[NewDataset, Depends(_new_dataset)]
SyncForm = Annotated[Source, Depends(_source_to_sync)]
ImportForm = Annotated[NewImport, Depends(_new_import)]
FileDialect = Annotated[Dialect, Depends(_dialect)]
TableFile = Annotated[Upload, Depends(_whole_file)]
RowsOrFile = Annotated[RowArray | Upload, Depends(_rows)]
# DDL arrives as bytes, and JSON as what it was parsed to.
SchemaBody = Annotated[
    DatasetSchema,
    WrapValidator(lambda body, validate: read_schema(body) if isinstance(body, bytes) else validate(body)),
]


def _content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _peek(file: IO[bytes]) -> bytes:
    head = file.read(_IN_MEMORY_BYTES)
    file.seek(0)
    return head


@asynccontextmanager
async def _form(
    request: Request, fields: Collection[str], limits: Limits, per_table: int = 1
) -> AsyncIterator[FormData]:
    try:
        form = await request.form(max_files=per_table * limits.tables + 2, max_part_size=_MAX_FIELD_BYTES)
    except (HTTPException, ClientDisconnect, ValueError) as error:
        reason = getattr(error, "detail", "It is malformed or cut short.")
        if reason.startswith("Too many files"):
            limits.check_tables(limits.tables + 1)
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


def _as_text(field: str, part: UploadFile | str) -> str:
    if isinstance(part, UploadFile):
        raise InvalidInput(f"The form's {field!r} must be a name, not a file.", code="invalid_value", field=field)
    return part


def _as_file(field: str, part: UploadFile | str | None) -> Upload:
    if not isinstance(part, UploadFile):
        raise InvalidInput(
            f"The form's {field!r} must be a file. With curl, put @ before its path: -F {field}=@orders.csv.",
            code="invalid_value",
            field=field,
        )
    return Upload(part.filename or "", part.file)
