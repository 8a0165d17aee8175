"""The Python client's calls on datasets."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from kinwise.client.answers import TableShape
from kinwise.client.connection import Refused
from kinwise.client.routes import TOO_MUCH_JSON, path_of
from kinwise.client.session import File, Progress, Session, Where, reporting
from kinwise.client.sources import load_dataset, local_files
from kinwise.client.sync import sync_dataset
from kinwise.client.uploads import is_path, keys_of, scratch, sources_of, upload_of
from kinwise.frames import Frame, is_frame, jsonable, to_arrow
from kinwise_schemas.datasets import Dataset, DatasetSchema, RowsChanged, SchemaPatch, Synced, TableWritten

Schema = Mapping[str, Any] | DatasetSchema | Dataset | File


class DatasetCalls(Session):
    def load(
        self,
        dataset: str,
        tables: Mapping[str, Frame | File] | File | Iterable[File],
        *,
        schema: Schema | None = None,
        dry_run: bool = False,
        progress: Progress = True,
    ) -> Dataset:
        """Make a dataset of frames or files by table name; or of files, folders and a database URL.

        What `schema` leaves out is inferred. A dry run describes the dataset, and stores nothing.
        """
        with scratch() as folder, reporting(progress) as report:
            sources = sources_of(tables, schema, folder)
            reply = load_dataset(self._connection, dataset, sources, dry_run=dry_run, report=report)
        return Dataset.model_validate(reply)

    def sync(
        self,
        dataset: str,
        source: Mapping[str, Frame | File] | File | Iterable[File],
        *,
        tables: Sequence[str] = (),
        db_schema: str | None = None,
        schema: Schema | None = None,
        force: bool = False,
        dry_run: bool = False,
        progress: Progress = True,
    ) -> Synced:
        """Bring a dataset level with a source that `load` takes, as one new version or none. A new one is loaded.

        With `tables`, the others stay as they are. Only with `force` may it empty or drop a table, or break a model.
        """
        with scratch() as folder, reporting(progress) as report:
            sources = sources_of(source, schema, folder).choosing(
                [tables] if isinstance(tables, str) else tables, db_schema
            )
            reply = sync_dataset(self._connection, dataset, sources, force=force, dry_run=dry_run, report=report)
        return Synced.model_validate(reply)

    def write_table(
        self,
        rows: Frame | File | pa.RecordBatchReader,
        url: str,
        table: str,
        *,
        db_schema: str | None = None,
        force: bool = False,
    ) -> TableWritten:
        """Write a frame, a Parquet file or Arrow batches to a database, in one transaction.

        Only with `force` does it replace a table that Kinwise did not write.
        """
        from kinwise.client.database.output import OutputTable

        with local_files():
            given = rows if is_path(rows) or isinstance(rows, pa.RecordBatchReader) else to_arrow(rows)
            return OutputTable(url, table, db_schema=db_schema, force=force).write(given)

    def datasets(self) -> list[Dataset]:
        """All datasets, by name."""
        return list(map(Dataset.model_validate, self._all_pages("datasets")["items"]))

    def dataset(self, dataset: str) -> Dataset:
        """Describe a dataset: its tables, kinds, keys and warnings."""
        return Dataset.model_validate(self.request("GET", path_of("datasets", dataset)))

    def set_schema(self, dataset: str, schema: Schema) -> Dataset:
        """Replace all that was declared: with an edited description, a schema, or a JSON or SQL file of one."""
        path = path_of("datasets", dataset, "schema")
        if not isinstance(schema, Mapping | DatasetSchema | Dataset):
            with local_files():
                text = Path(schema).read_bytes()
            # As SQL, the service takes bytes, and tells DDL from JSON itself.
            reply = self._connection.call("PUT", path, content=text, headers={"Content-Type": "application/sql"})
            return Dataset.model_validate(reply)
        return Dataset.model_validate(self.request("PUT", path, json=schema))

    def patch_schema(self, dataset: str, patch: Mapping[str, Any] | SchemaPatch | Dataset) -> Dataset:
        """Correct what the patch names, and leave the rest. With a `version`, a schema that is newer is a conflict."""
        return Dataset.model_validate(self.request("PATCH", path_of("datasets", dataset, "schema"), json=patch))

    def set_table(self, dataset: str, table: str, rows: Frame | File, *, force: bool = False) -> Dataset:
        """Add a table, or replace all its rows. Only with `force` may that end a key or break a model."""
        path = path_of("datasets", dataset, "tables", table)
        with upload_of(table, rows) as form:
            return Dataset.model_validate(self._connection.call("PUT", path, files=form, params={"force": force}))

    def delete_table(self, dataset: str, table: str, *, force: bool = False) -> None:
        """Delete a table, and its foreign keys. Only with `force` may that break a model."""
        self.request("DELETE", path_of("datasets", dataset, "tables", table), params={"force": force})

    def rows(
        self, dataset: str, table: str, *, where: Where = (), sort: str | None = None, limit: int | None = None
    ) -> Frame:
        """All the rows that meet the conditions, or the first `limit`. `sort` is a column, or `-column`."""
        rows = self._all_pages(path_of("datasets", dataset, "tables", table, "rows"), limit, where=where, sort=sort)
        shape = TableShape.of(self.request("GET", path_of("datasets", dataset))["tables"].get(table))
        return self._frame(pa.table(shape.rows(rows["items"])))

    def upsert(self, dataset: str, table: str, rows: Frame | File | Sequence[Mapping[str, Any]]) -> RowsChanged:
        """Add rows, or update them by key. A column that is left out keeps its value."""
        path = path_of("datasets", dataset, "tables", table, "rows")
        if not (is_path(rows) or is_frame(rows)):
            try:
                return RowsChanged.model_validate(self.request("POST", path, json=rows))
            except Refused as error:
                if error.code not in TOO_MUCH_JSON or not isinstance(rows, Sequence):
                    raise
            with scratch() as folder:
                with (folder / "rows.jsonl").open("w", encoding="utf-8") as file:
                    file.writelines(f"{json.dumps(jsonable(row))}\n" for row in rows)
                return self.upsert(dataset, table, folder / "rows.jsonl")
        with upload_of(table, rows) as form:
            return RowsChanged.model_validate(self._connection.call("POST", path, files=form))

    def delete_rows(self, dataset: str, table: str, keys: Any) -> RowsChanged:
        """Delete rows by key. If one key is unknown, none is deleted."""
        path = path_of("datasets", dataset, "tables", table, "rows", "delete")
        listed = keys_of(keys)
        try:
            return RowsChanged.model_validate(self.request("POST", path, json={"keys": listed}))
        except Refused as error:
            if error.code not in TOO_MUCH_JSON:
                raise
            detail = (
                f"Table {table!r}: {len(listed):,} keys are too many for one deletion, so no row was deleted. "
                "Delete fewer at a time, or replace the table with `set_table`."
            )
            raise Refused(detail, code=error.code, **error.fields) from None

    def delete_dataset(self, dataset: str, *, cascade: bool = False) -> None:
        """Delete a dataset. With `cascade`, its models go too."""
        self.request("DELETE", path_of("datasets", dataset), params={"cascade": cascade})
