"""Bringing the catalog of an earlier release up to date."""

from importlib.resources import files
from pathlib import Path

# Tells Alembic of DuckDB. The dialect does so itself only if Alembic is imported before it connects.
import duckdb_sqlalchemy.alembic_impl  # noqa: F401
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from kinwise.errors import Conflict


def migrate(connection: Connection, path: Path) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("kinwise_migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise Conflict(
            f"The catalog {path} was written by a newer Kinwise ({error}). Upgrade Kinwise to open it.",
            code="newer_format",
        ) from error
