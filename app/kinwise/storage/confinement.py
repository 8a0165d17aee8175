"""What a DuckDB instance may touch."""

from collections.abc import Sequence
from pathlib import Path

from kinwise.storage.sql import Cursor, literals


def confine(connection: Cursor, directories: Sequence[Path]) -> None:
    """Forbid a connection's instance to open files outside `directories`, load code, or change a setting."""
    # Connections to one file share an instance.
    if connection.execute("SELECT current_setting('lock_configuration')").fetchone() == (True,):
        return
    for setting in (
        "autoinstall_known_extensions = false",
        "autoload_known_extensions = false",
        "python_enable_replacements = false",
        f"allowed_directories = [{literals([str(directory) for directory in directories])}]",
        "TimeZone = 'UTC'",
        "enable_external_access = false",
        "lock_configuration = true",
    ):
        connection.execute(f"SET GLOBAL {setting}")
