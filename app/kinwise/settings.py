"""Settings, each of which is also a `KINWISE_*` environment variable."""

import os
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


@cache
def _cores() -> int:
    """DuckDB's default heeds a cgroup's CPU quota, but not the process's affinity."""
    # Most commands need no settings, and start sooner without it.
    import duckdb

    with duckdb.connect() as connection:
        [(cores,)] = connection.execute("SELECT current_setting('threads')").fetchall()
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KINWISE_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    data_dir: Path = Path("kinwise-data")
    allow_open: bool = False
    api_key: str | None = None
    read_key: str | None = None
    cors_origins: Annotated[list[str], NoDecode] = []
    allowed_hosts: Annotated[list[str], NoDecode] = []
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    threads: int = Field(default_factory=_cores, ge=1)
    dask_scheduler: str | None = None
    encoder_dir: Path | None = None
    job_workers: int = Field(default=2, ge=1)
    max_queued_jobs: int = Field(default=64, ge=1)
    kept_versions: int = Field(default=5, ge=1)
    kept_runs: int = Field(default=400, ge=1, description="The runs that are kept of each model.")
    max_forest_cells: int = Field(default=250_000_000, ge=1)
    max_upload_bytes: int = Field(default=16 << 30, ge=1)
    max_json_bytes: int = Field(default=256 << 20, ge=1)
    max_unpacked_bytes: int = Field(default=64 << 30, ge=1)
    max_unpack_ratio: int = Field(default=200, ge=1)
    max_tables: int = Field(default=2_000, ge=1)
    max_columns: int = Field(default=10_000, ge=1)
    max_cell_length: int = Field(default=16 << 20, ge=1)
    max_sheet_cells: int = Field(default=100_000_000, ge=1)
    max_nesting: int = Field(default=64, ge=1, le=200)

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
