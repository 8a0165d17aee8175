"""Settings, each of which is also a `KINWISE_*` environment variable."""

import os
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

_MOST_CELLS = 250_000_000
# With all that is worked out from it, and beside DuckDB's own share, a value takes about this many bytes.
_CELL_BYTES = 40


@cache
def _machine() -> tuple[int, int]:
    """The cores and the bytes of memory, within any cgroup's limits. DuckDB finds both, and takes 80 % of the bytes."""
    # Most commands need no settings, and start sooner without it.
    import duckdb

    with duckdb.connect() as connection:
        query = "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
        [(cores, memory)] = connection.execute(query).fetchall()
    return cores, memory * 5 // 4


def _cores() -> int:
    return min(_machine()[0], len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else _machine()[0]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KINWISE_", env_ignore_empty=True)

    host: str = Field(
        default="127.0.0.1",
        description="The address to listen on. One beyond loopback needs an API key or `--allow-open`.",
    )
    port: int = Field(default=8000, ge=0, le=65535, description="The port. 0 takes a free one.")
    data_dir: Path = Field(
        default=Path("kinwise-data"), description="The data directory, which is made if it is absent."
    )
    allow_open: bool = Field(default=False, description="Serve other machines with no API key.")
    api_key: str | None = Field(default=None, description="The key that may do anything.")
    read_key: str | None = Field(
        default=None, description="The key that may only read and query. Set alone, it makes the service read-only."
    )
    cors_origins: Annotated[list[str], NoDecode] = Field(
        default=[], description="Origins whose pages may call the service, separated by commas."
    )
    allowed_hosts: Annotated[list[str], NoDecode] = Field(
        default=[],
        description="Names besides loopback's that a service with no key answers to, separated by commas, or `*`.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least that is logged."
    )
    log_format: Literal["text", "json"] = Field(default="text", description="How a log line is written.")
    threads: int = Field(
        default_factory=_cores,
        ge=1,
        description="Threads for computing and SQL: by default, the cores that the CPU affinity and any cgroup quota "
        "allow. No result depends on it.",
    )
    sql_memory_bytes: int | None = Field(
        default=None,
        ge=16 << 20,
        description="What DuckDB holds before it spills to disk: by default a quarter of the machine's or the "
        "container's memory, up to 2 GiB, or 1 GiB for each thread if that is more.",
    )
    dask_scheduler: str | None = Field(
        default=None,
        description="A Dask scheduler for large work, as `tls://10.0.0.5:8786`. It needs TLS unless it is on loopback.",
    )
    encoder_dir: Path | None = Field(
        default=None, description="A folder that holds the sentence encoder. With it, nothing is downloaded."
    )
    job_workers: int = Field(default=2, ge=1, description="The jobs that run at a time.")
    max_queued_jobs: int = Field(default=64, ge=1, description="The jobs that may wait for a worker (`queue_full`).")
    kept_versions: int = Field(default=5, ge=1, description="The versions that are kept of each model.")
    kept_runs: int = Field(default=400, ge=1, description="The runs that are kept of each model.")
    max_forest_cells: int = Field(
        default_factory=lambda: min(_machine()[1] // _CELL_BYTES, _MOST_CELLS),
        ge=1,
        description="The values that one training or query may hold: rows times columns, over all related tables. By "
        "default, one for each 40 bytes of the machine's or the container's memory, up to 250 million.",
    )
    max_upload_bytes: int = Field(
        default=16 << 30, ge=1, description="The size of any request's body (`upload_too_large`)."
    )
    max_json_bytes: int = Field(
        default=256 << 20,
        ge=1,
        description="What is parsed at once: a JSON body, a schema, or one object in a JSON file (`json_too_large`).",
    )
    max_unpacked_bytes: int = Field(
        default=64 << 30,
        ge=1,
        description="What one request's files unpack to (`unpacked_too_large`). Each layer counts: a Parquet "
        "file in a zip, and then its cells.",
    )
    max_unpack_ratio: int = Field(
        default=200,
        ge=1,
        description="Past 1 GiB, how many times their own size the files may unpack to (`unpacked_too_large`).",
    )
    max_tables: int = Field(default=2_000, ge=1, description="A dataset's tables (`too_many_tables`).")
    max_columns: int = Field(default=10_000, ge=1, description="A table's columns (`too_many_columns`).")
    max_cell_length: int = Field(default=16 << 20, ge=1, description="A cell's characters (`cell_too_long`).")
    max_sheet_cells: int = Field(
        default=100_000_000,
        ge=1,
        description="Rows times columns over all sheets of an xlsx file, held in memory (`workbook_too_large`).",
    )
    max_nesting: int = Field(
        default=64,
        ge=1,
        le=200,
        description="Levels of JSON in files and bodies, up to 200 (`too_deep`). Archives nest 8 deep at most.",
    )

    @field_validator("log_level", "log_format", mode="before")
    @classmethod
    def _lower(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("cors_origins", "allowed_hosts", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def is_loopback(host: str) -> bool:
    """Whether a host's name or address is this machine's own. No name is looked up."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
