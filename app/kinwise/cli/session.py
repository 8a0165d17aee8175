"""Reaching the service, wherever it is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinwise.cli.command import read_settings
from kinwise.cli.options import Asking, Destination
from kinwise.cli.show.terminal import progress
from kinwise.client import DEFAULT_URL
from kinwise.client.connection import Connection, Refused, Report, connect
from kinwise.errors import InvalidInput


def local_directory(destination: Destination) -> Path | None:
    """The data directory to work in, or None for a server.

    A server's own environment has KINWISE_DATA_DIR too, so that counts only where no server answers.
    """
    if destination.data_dir or destination.url or not (named := os.environ.get("KINWISE_DATA_DIR")):
        return destination.data_dir
    try:
        with connect(DEFAULT_URL, api_key=destination.api_key) as connection:
            connection.call("GET", "jobs", params={"limit": 1})
    except Refused as error:
        if error.code in ("no_answer", "unexpected_answer"):
            return Path(named)
    return None


def require_data(directory: Path) -> None:
    if not (directory / "catalog.duckdb").is_file():
        raise InvalidInput(
            f"{directory} is not a data directory: check --data-dir, or start one with `kinwise load`.",
            code="bad_data_dir",
        )


@contextmanager
def connected(destination: Destination, *, may_create: bool = False) -> Iterator[tuple[Connection, Report]]:
    """A connection, and a progress bar that lasts as long."""
    if directory := local_directory(destination):
        read_settings()
        if not may_create:
            require_data(directory)
    url = destination.url or DEFAULT_URL
    try:
        with progress() as report, connect(url, api_key=destination.api_key, data_dir=directory) as connection:
            report("Working", 0, None)
            yield connection.at_version(destination.version if isinstance(destination, Asking) else None), report
    except Refused as error:
        if error.code != "no_answer" or destination.url:
            raise
        raise Refused(
            f"No server answers at {url}. Start one with `kinwise serve` (for another address, give --url), "
            "or work without one: add --data-dir DIR.",
            code=error.code,
        ) from error
