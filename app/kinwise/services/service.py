"""Everything that Kinwise does, over one data directory. Usable with no server."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from sqlalchemy.exc import OperationalError
from threadpoolctl import threadpool_limits

from kinwise.engine.executors import Cluster, using_cluster
from kinwise.engine.features.sentence_files import use_encoder_folder
from kinwise.engine.threads import use_threads
from kinwise.errors import Conflict, InvalidInput
from kinwise.services.datasets import Datasets
from kinwise.services.evaluations.comparisons import Comparisons
from kinwise.services.evaluations.evaluations import Evaluations
from kinwise.services.jobs.queue import Jobs
from kinwise.services.models.dependants import broken_models
from kinwise.services.models.registry import Models
from kinwise.services.queries.duplicates import Duplicates
from kinwise.services.queries.serving.cache import ServedModels
from kinwise.services.runs.registry import Runs
from kinwise.services.upkeep.trainings import Trainings
from kinwise.settings import Settings
from kinwise.storage.catalog import Catalog

# The data directories that this process has open. DuckDB's lock keeps out other processes only.
_open_directories: set[Path] = set()
_opening = threading.Lock()


class Service:
    """Owns the data directory until it is closed. Its parts close in the reverse of the order they open in."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        use_threads(settings.threads)
        use_encoder_folder(settings.encoder_dir)
        # Our own pool fills the cores. Threads inside BLAS would compete with it, and change the last digits.
        threadpool_limits(1, user_api="blas")
        with ExitStack() as parts:
            if settings.dask_scheduler:
                parts.enter_context(using_cluster(_cluster(settings.dask_scheduler)))
            parts.enter_context(_claimed(settings.data_dir))
            parts.enter_context(_locked(settings.data_dir))
            self.catalog = parts.enter_context(closing(_open_catalog(settings.data_dir)))
            self.datasets = parts.enter_context(closing(Datasets(settings, self.catalog)))
            self.jobs = parts.enter_context(closing(Jobs(settings, self.catalog)))
            self.models = Models(settings, self.catalog, self.datasets, self.jobs)
            self.datasets.delete_models = self.models.delete_of_dataset
            self.datasets.forget_models = self.models.forget
            self.datasets.broken_models = partial(broken_models, self.catalog, self.models)
            self.trainings = Trainings(settings, self.catalog, self.datasets, self.jobs, self.models)
            self.served = ServedModels(self.datasets, self.models, settings.max_forest_cells)
            self.runs = Runs(settings, self.catalog, self.datasets, self.jobs, self.models, self.served)
            self.duplicates = Duplicates()
            self.evaluations = Evaluations(settings, self.catalog, self.datasets, self.jobs)
            self.comparisons = Comparisons(settings, self.catalog, self.datasets, self.jobs)
            self._parts = parts.pop_all()

    def close(self) -> None:
        self._parts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _cluster(address: str) -> Cluster:
    if find_spec("distributed") is None:
        raise InvalidInput(
            "KINWISE_DASK_SCHEDULER is set, but Dask is not installed. "
            "Run `pip install '.[cluster]'` in Kinwise's checkout, or unset it.",
            code="missing_extra",
        )
    from kinwise.services.jobs.cluster import DaskCluster

    return DaskCluster(address)


@contextmanager
def _claimed(directory: Path) -> Iterator[None]:
    """Keep a second service of this process out of the directory."""
    path = directory.resolve()
    with _opening:
        if path in _open_directories:
            raise _in_use(directory)
        _open_directories.add(path)
    try:
        yield
    finally:
        _open_directories.remove(path)


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    """Make the directory, and keep other processes out of it also while the catalog's file is being replaced."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(directory, error.strerror) from error
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            # Not every file system can lock a directory.
            with suppress(OSError):
                held.callback(os.close, descriptor := os.open(directory, os.O_RDONLY))
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError as error:
                    raise _in_use(directory) from error
        yield


def _open_catalog(directory: Path) -> Catalog:
    """DuckDB locks the catalog's file, on every system."""
    try:
        return Catalog(directory / "catalog.duckdb")
    except OSError as error:
        raise _unusable(directory, error.strerror) from error
    except OperationalError as error:
        if "Could not set lock" not in str(error.orig):
            raise _unusable(directory, error.orig) from error
        raise _in_use(directory) from error


def _in_use(directory: Path) -> Conflict:
    return Conflict(
        f"Another Kinwise is using the data directory {directory}: stop it, or choose another with --data-dir.",
        code="data_dir_in_use",
    )


def _unusable(directory: Path, reason: object) -> InvalidInput:
    return InvalidInput(
        f"The data directory {directory} cannot be used ({reason}): choose another with --data-dir.",
        code="bad_data_dir",
    )
