"""Uses each dependency, for `make lowest`: the demo, every kind of source, a model's answers, and the extras."""

import csv
import gzip
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, chdir, closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from kinwise import Client

BIN = Path(sys.executable).parent
HEADER = ("id", "town", "amount", "status")
ROWS = [
    (n, ("Besançon", "Orléans", "Sète")[n % 3], n % 50 + 0.5, "paid" if n % 50 < 25 else "late") for n in range(2000)
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
DDL = "CREATE TABLE sale (id INTEGER PRIMARY KEY, town VARCHAR(20) NOT NULL, amount DOUBLE PRECISION, status TEXT);"
SOURCES = {
    "ddl": ["sale.csv.gz", "--schema", "sale.sql"],
    "workbook": ["sale.xlsx"],
    "sqlite": ["sale.db"],
    "url": ["sqlite:///sale.db"],
    "parquet": ["sale.parquet"],
}
QUESTION = "--dataset", "ddl", "--target", "status"


def write_sources(folder: Path) -> None:
    (folder / "sale.sql").write_text(DDL, encoding="utf-8")
    with gzip.open(folder / "sale.csv.gz", "wt", encoding="cp1252", newline="") as file:
        csv.writer(file).writerows([HEADER, *ROWS])
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("sale")
    for row in (HEADER, *ROWS):
        sheet.append(row)
    workbook.save(folder / "sale.xlsx")
    with closing(sqlite3.connect(folder / "sale.db")) as database, database:
        database.execute(DDL)
        database.executemany("INSERT INTO sale VALUES (?, ?, ?, ?)", ROWS)
    pq.write_table(pa.Table.from_pylist(RECORDS), folder / "sale.parquet")


def kinwise(*arguments: str) -> None:
    subprocess.run([BIN / "kinwise", *arguments], stdout=subprocess.DEVNULL, check=True)


def check_sources() -> None:
    for name, source in SOURCES.items():
        kinwise("load", name, *source, "--data-dir", "data")
    with Client(data_dir="data", frames="arrow") as client:
        if wrong := [name for name in SOURCES if client.rows(name, "sale", sort="id").to_pylist() != RECORDS]:
            sys.exit(f"These sources give other rows than were written: {', '.join(wrong)}.")


def check_answers() -> None:
    kinwise("train", "late", *QUESTION, "--data-dir", "data")
    kinwise("predict", "late", "3", "--explain", "--data-dir", "data")
    kinwise("predict", "late", "--output", "scored.parquet", "--data-dir", "data")
    kinwise("duplicates", "late", "--data-dir", "data")
    kinwise("backup", "backup.zip", "--data-dir", "data")


def check_cluster() -> None:
    """A server does the work itself when its cluster fails, so the worker is asked whether it did any."""
    from distributed import Client as Dask

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    address = f"tcp://127.0.0.1:{port}"
    scheduler = "--host", "127.0.0.1", "--port", port, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as running:
        for command in (
            [BIN / "dask", "scheduler", *scheduler],
            [BIN / "kinwise", "worker", address, "--", "--no-nanny"],
        ):
            running.callback(running.enter_context(subprocess.Popen(command)).kill)
        dask = running.enter_context(Dask(address, timeout=120))
        dask.wait_for_workers(1, timeout=120)
        os.environ["KINWISE_DASK_SCHEDULER"] = address
        kinwise("evaluate", *QUESTION, "--algorithm", "knn", "--data-dir", "data")
        if not any(dask.run(lambda dask_worker: dask_worker.state.executed_count).values()):
            sys.exit("The Dask worker ran no task.")


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith("KINWISE_")]:
        del os.environ[variable]
    os.environ["DASK_LOGGING__DISTRIBUTED"] = "error"
    with TemporaryDirectory(prefix="kinwise-lowest-") as temporary, chdir(temporary):
        kinwise("--help")
        kinwise("demo")
        write_sources(Path(temporary))
        check_sources()
        check_answers()
        check_cluster()
    # Using these takes a PostgreSQL, a download or an assistant.
    for module in ("psycopg", "huggingface_hub", "onnxruntime", "tokenizers", "kinwise.cli.assistant.server"):
        import_module(module)
    print("Kinwise works with the lowest versions that it allows.")
