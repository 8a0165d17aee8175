"""The one DuckDB instance that holds users' tables."""

import shutil
from contextlib import suppress
from pathlib import Path

import duckdb

from kinwise.storage.disk import sync_directory
from kinwise.storage.pool import BufferPool
from kinwise.storage.sql import Cursor, confine, copy_statements, fresh_name, literal

# Left to itself, DuckDB writes its oldest format, which compresses text far more slowly.
_NEW_FILE = "(STORAGE_VERSION 'v1.5.0')"
# Only the disk limits spilling. DuckDB's own limit is the room at the first spill, however much is freed later.
_SPILL_LIMIT = "1000TiB"


class Database:
    """The DuckDB instance. It loads no code, and opens files only in `directory` (datasets) and `scratch`."""

    def __init__(self, data_dir: Path, threads: int, memory: int | None = None) -> None:
        self.directory = data_dir.resolve() / "datasets"
        self.scratch = data_dir.resolve() / "scratch"
        shutil.rmtree(self.scratch, ignore_errors=True)
        for directory in (self.directory, self.scratch):
            directory.mkdir(parents=True, exist_ok=True)
        sync_directory(data_dir)
        self._connection = duckdb.connect(
            config={
                "threads": threads,
                "temp_directory": str(self.scratch / "spill"),
                # Staged files are read a few times, from the system's own cache.
                "enable_external_file_cache": False,
                # Write a loaded table out as it comes, and hand the memory back afterwards.
                "write_buffer_row_group_count": 1,
                "allocator_background_threads": True,
                "allocator_flush_threshold": "16MiB",
                "allocator_bulk_deallocation_flush_threshold": "16MiB",
            }
        )
        # Given with the rest, this setting would be shown, but not used.
        self._connection.execute(f"SET GLOBAL max_temp_directory_size = '{_SPILL_LIMIT}'")
        self._connection.execute("SET GLOBAL allowed_configs = ['memory_limit']")
        confine(self._connection, [self.directory, self.scratch])
        self.pool = BufferPool(self._connection, threads, memory)

    def cursor(self) -> Cursor:
        """A connection for one thread. Closing it rolls back its transaction and drops its temporary tables."""
        return self.pool.cursor()

    def attach(self, uid: str) -> None:
        """Open a dataset's file under `alias(uid)`, making it if there is none."""
        options = "" if self.path(uid).exists() else _NEW_FILE
        with self.cursor() as cursor:
            cursor.execute(f"ATTACH IF NOT EXISTS {literal(str(self.path(uid)))} AS {alias(uid)} {options}")

    def detach(self, name: str) -> None:
        """Close a file. If its last checkpoint fails, DuckDB still lets go, and the log holds every commit."""
        with self.cursor() as cursor, suppress(duckdb.Error):
            cursor.execute(f"DETACH DATABASE IF EXISTS {name}")

    def copy(self, uid: str, target: Path) -> None:
        """Write one version of an attached dataset to a new file in `scratch`, while others go on writing."""
        name = fresh_name("copy")
        try:
            with self.cursor() as cursor:
                cursor.execute(f"ATTACH {literal(str(target))} AS {name} {_NEW_FILE}")
                cursor.begin()
                for statement in copy_statements(alias(uid), name):
                    cursor.execute(statement)
                cursor.commit()
                cursor.execute(f"CHECKPOINT {name}")
        finally:
            self.detach(name)

    def remove(self, uid: str) -> None:
        self.detach(alias(uid))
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
        self.pool.close()
        self._connection.close()


def alias(uid: str) -> str:
    return f"d_{uid}"
