"""The one DuckDB instance that holds users' tables."""

import shutil
from pathlib import Path

import duckdb

from kinwise.store.sql import Cursor, literal, literals


class Database:
    """It can touch no file outside `directory` (datasets) and `scratch` (uploads and spills), and loads no code."""

    def __init__(self, data_dir: Path, threads: int) -> None:
        self.directory = data_dir.resolve() / "datasets"
        self.scratch = data_dir.resolve() / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        for directory in (self.directory, self.scratch):
            directory.mkdir(parents=True, exist_ok=True)
        self._connection = duckdb.connect(
            config={
                "threads": threads,
                "temp_directory": str(self.scratch / "spill"),
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                # Write a loaded table out as it comes, and hand the memory back afterwards.
                "write_buffer_row_group_count": 1,
                "allocator_background_threads": True,
                "allocator_flush_threshold": "16MiB",
                "allocator_bulk_deallocation_flush_threshold": "16MiB",
            }
        )
        for setting in (
            f"allowed_directories = [{literals([str(self.directory), str(self.scratch)])}]",
            "TimeZone = 'UTC'",
            "enable_external_access = false",
            "lock_configuration = true",
        ):
            self._connection.execute(f"SET GLOBAL {setting}")

    def cursor(self) -> Cursor:
        """A connection for one thread. Closing it rolls back its transaction and drops its temporary tables."""
        return self._connection.cursor()

    def attach(self, uid: str) -> None:
        """Open a dataset's file under `alias(uid)`, making it if there is none."""
        # Left to itself, DuckDB writes its oldest format, which compresses text far more slowly.
        options = "" if self.path(uid).exists() else "(STORAGE_VERSION 'v1.5.0')"
        with self.cursor() as cursor:
            cursor.execute(f"ATTACH IF NOT EXISTS {literal(str(self.path(uid)))} AS {alias(uid)} {options}")

    def remove(self, uid: str) -> None:
        with self.cursor() as cursor:
            cursor.execute(f"DETACH DATABASE IF EXISTS {alias(uid)}")
        for path in self.directory.glob(f"{uid}.duckdb*"):
            path.unlink()

    def sweep(self, keep: set[str]) -> None:
        """Delete the files of other datasets than these, which a crash left behind."""
        for path in self.directory.glob("*.duckdb*"):
            if path.name.partition(".")[0] not in keep and path.is_file():
                path.unlink()

    def path(self, uid: str) -> Path:
        return self.directory / f"{uid}.duckdb"

    def close(self) -> None:
        self._connection.close()


def alias(uid: str) -> str:
    return f"d_{uid}"
