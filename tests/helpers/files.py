"""Files in each format that Kinwise reads, as bytes."""

import csv
import io
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def send(shop, files, schema=None):
    """Upload files, given by their full names."""
    parts = [("files", item) for item in files.items()] + ([("schema", ("s", schema))] if schema else [])
    return shop.client.post("/v1/datasets", data={"name": shop.name}, files=parts)


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(columns, **options):
    data = io.BytesIO()
    pq.write_table(pa.table(columns), data, **options)
    return data.getvalue()


def workbook(**sheets):
    """A sheet is a list of rows, or its cells by address."""
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(content, dict):
            for address, value in content.items():
                sheet[address] = value
        else:
            for row in content:
                sheet.append(row)
    book.save(data)
    return data.getvalue()


def sqlite(script):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(script)
        return database.serialize()


def duckdb_file(script):
    with TemporaryDirectory() as folder:
        with duckdb.connect(f"{folder}/x.duckdb", config={"storage_compatibility_version": "latest"}) as database:
            database.execute(script)
        return Path(folder, "x.duckdb").read_bytes()


def duckdb_parquet(query):
    """A query's rows as DuckDB writes them to Parquet."""
    with TemporaryDirectory() as folder, duckdb.connect() as database:
        database.execute(f"COPY ({query}) TO '{folder}/x.parquet'")
        return Path(folder, "x.parquet").read_bytes()
