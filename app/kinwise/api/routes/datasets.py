"""Routes for datasets."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response

from kinwise.api.deps import Cursor, Limit, ServiceDep, Where
from kinwise.api.routes.downloads import download
from kinwise.api.routes.uploads import (
    DATASET_BODY,
    ROWS_BODY,
    SCHEMA_BODY,
    SYNC_BODY,
    TABLE_BODY,
    FileDialect,
    NewDatasetForm,
    RowsOrFile,
    SchemaBody,
    SyncForm,
    TableFile,
)
from kinwise.errors import InvalidInput
from kinwise.services.paging import page_of
from kinwise_schemas.common import Page
from kinwise_schemas.datasets import Dataset, DeleteRows, Digests, RowPage, RowsChanged, SchemaPatch, Synced
from kinwise_schemas.models import Model

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

# A `time_column` that is left out must stay left out: null means something else.
AS_DECLARED: dict[str, Any] = {"response_model_exclude_unset": True}
CREATED: dict[int | str, dict[str, Any]] = {201: {"model": Dataset, "description": "It is new."}}
_BYTES = "application/octet-stream"
# A proxy that compresses replies marks their tags as weak.
_TAG = re.compile(r'(?:W/)?"?([0-9]{1,18})"?')


def _seen_version(
    if_match: Annotated[str | None, Header(description="The `ETag` that was read. A newer schema is a 409.")] = None,
) -> int | None:
    if if_match is None or if_match == "*":
        return None
    if not (found := _TAG.fullmatch(if_match)):
        detail = f'If-Match is {if_match[:80]!r}, but should be the `ETag` of the schema that was read, such as "3".'
        raise InvalidInput(detail, code="invalid_value", field="If-Match")
    return int(found[1])


Seen = Annotated[int | None, Depends(_seen_version)]


def _tagged(dataset: Dataset, response: Response) -> Dataset:
    response.headers["ETag"] = f'"{dataset.version}"'
    return dataset


@router.post(
    "",
    status_code=201,
    responses={200: {"model": Dataset, "description": "A dry run."}},
    openapi_extra=DATASET_BODY,
    **AS_DECLARED,
)
def create_dataset(
    form: NewDatasetForm,
    service: ServiceDep,
    response: Response,
    dry_run: Annotated[bool, Query(description="Describe the dataset, but store nothing.")] = False,
) -> Dataset:
    """Make a dataset of the tables in the files. What the schema leaves out is inferred."""
    response.status_code = 200 if dry_run else 201
    dataset = service.datasets.load(form.name, form.source, dialects=form.dialects, dry_run=dry_run)
    return dataset if dry_run else _tagged(dataset, response)


@router.get("", **AS_DECLARED)
def list_datasets(service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Dataset]:
    """List datasets by name."""
    return service.datasets.page(limit=limit, cursor=cursor)


@router.get("/{name}", **AS_DECLARED)
def get_dataset(name: str, service: ServiceDep, response: Response) -> Dataset:
    """Describe a dataset."""
    return _tagged(service.datasets.get(name), response)


@router.delete("/{name}", status_code=204)
def delete_dataset(
    name: str, service: ServiceDep, cascade: Annotated[bool, Query(description="Delete its models too.")] = False
) -> None:
    """Delete a dataset."""
    service.datasets.delete(name, cascade)


@router.post("/{name}/sync", responses={201: {"model": Synced, "description": "It is new."}}, openapi_extra=SYNC_BODY)
def sync_dataset(
    name: str,
    source: SyncForm,
    service: ServiceDep,
    response: Response,
    force: Annotated[
        bool, Query(description="Even if that empties or drops a table, ends a key or breaks a model.")
    ] = False,
    dry_run: Annotated[bool, Query(description="Count the changes, but store nothing.")] = False,
) -> Synced:
    """Make a dataset hold what the files do, as one new version or none. One that does not exist is made."""
    synced = service.datasets.sync(name, source, force=force, dry_run=dry_run)
    response.status_code = 201 if synced.created and not dry_run else 200
    return synced


@router.get("/{name}/digests")
def get_digests(name: str, service: ServiceDep) -> Digests:
    """Give each table's digest, by which a client tells the tables that differ from its own."""
    return service.datasets.digests(name)


@router.get("/{name}/tables/{table:path}/digests", response_class=Response, responses={200: {"content": {_BYTES: {}}}})
def get_row_digests(
    name: str,
    table: str,
    service: ServiceDep,
    base: Annotated[str | None, Query(description="From the dataset's digests. A newer version is a 409.")] = None,
) -> Response:
    """Give the 16-byte digest of each of a table's rows, end to end and in ascending order."""
    return download(
        lambda file: service.datasets.write_digests(name, table, file, base),
        service.datasets.scratch,
        filename="digests",
        media_type=_BYTES,
    )


@router.get("/{name}/schema", **AS_DECLARED)
def get_schema(name: str, service: ServiceDep, response: Response) -> Dataset:
    """Read the schema, filled in. `PUT` and `PATCH` accept it back, and its `ETag` as `If-Match`."""
    return _tagged(service.datasets.get(name), response)


@router.put("/{name}/schema", responses=CREATED, openapi_extra=SCHEMA_BODY, **AS_DECLARED)
def put_schema(name: str, schema: SchemaBody, service: ServiceDep, response: Response, seen: Seen) -> Dataset:
    """Replace the schema, as JSON or SQL DDL. Under a new name, make an empty dataset to be filled table by table."""
    dataset, created = service.datasets.put_schema(name, schema, seen)
    response.status_code = 201 if created else 200
    return _tagged(dataset, response)


@router.patch("/{name}/schema", **AS_DECLARED)
def patch_schema(name: str, patch: SchemaPatch, service: ServiceDep, response: Response, seen: Seen) -> Dataset:
    """Correct what the body names. Other declarations stand, and what is not declared is still inferred."""
    return _tagged(service.datasets.patch_schema(name, patch, seen), response)


@router.put("/{name}/tables/{table:path}", responses=CREATED, openapi_extra=TABLE_BODY, **AS_DECLARED)
def put_table(
    name: str,
    table: str,
    file: TableFile,
    dialect: FileDialect,
    service: ServiceDep,
    response: Response,
    force: Annotated[bool, Query(description="Even if that ends a key or breaks a model.")] = False,
) -> Dataset:
    """Create or replace a table from one file. It keeps its keys, and the `encoding`, `delimiter` or `header_row`."""
    dataset, created = service.datasets.put_table(name, table, file, dialect=dialect, force=force)
    response.status_code = 201 if created else 200
    return _tagged(dataset, response)


@router.delete("/{name}/tables/{table:path}", status_code=204)
def delete_table(
    name: str,
    table: str,
    service: ServiceDep,
    force: Annotated[bool, Query(description="Even if that breaks a model.")] = False,
) -> None:
    """Delete a table, and the foreign keys from it and to it."""
    service.datasets.delete_table(name, table, force=force)


@router.get("/{name}/tables/{table:path}/models")
def list_readers(name: str, table: str, service: ServiceDep, limit: Limit, cursor: Cursor) -> Page[Model]:
    """List the ready models that read a table, whose answers a change to it may change."""
    names = page_of(service.datasets.readers(name, table), limit, cursor)
    return Page(items=[service.models.get(each) for each in names.items], total=names.total, next=names.next)


@router.get("/{name}/tables/{table:path}/rows")
def list_rows(
    name: str,
    table: str,
    service: ServiceDep,
    where: Where,
    limit: Limit,
    cursor: Cursor,
    sort: Annotated[str | None, Query(description="`column`, or `-column` for the largest first.")] = None,
) -> RowPage:
    """Page through a table's rows, by default in their order of arrival."""
    return service.datasets.rows(name, table, where=where, sort=sort, limit=limit, cursor=cursor)


@router.post("/{name}/tables/{table:path}/rows", openapi_extra=ROWS_BODY)
def upsert_rows(name: str, table: str, rows: RowsOrFile, dialect: FileDialect, service: ServiceDep) -> RowsChanged:
    """Add rows, or update them by key. In an update, a column left out keeps its value, and null empties it."""
    return service.datasets.upsert(name, table, rows, dialect)


@router.post("/{name}/tables/{table:path}/rows/delete")
def delete_rows(name: str, table: str, request: DeleteRows, service: ServiceDep) -> RowsChanged:
    """Delete rows by key. If one key is unknown, none is deleted."""
    return service.datasets.delete_rows(name, table, request.keys)
