"""Backing up a service, and restoring one."""

from typing import IO

from kinwise.services.backup_files import restore_backup, write_backup
from kinwise.services.service import Service

__all__ = ["back_up", "restore_backup"]


def back_up(service: Service, file: IO[bytes]) -> None:
    """Write all that the service holds to `file`, while it goes on serving."""
    datasets = service.datasets
    write_backup(file, service.catalog, datasets.shelf, service.settings.data_dir, datasets.scratch)
