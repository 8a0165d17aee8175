"""How the service is doing, for monitoring."""

import shutil
from dataclasses import dataclass

from sqlalchemy import func, select

from kinwise.services.service import Service
from kinwise.storage.catalog import DatasetRecord, JobRecord, ModelRecord


@dataclass(frozen=True)
class Vitals:
    jobs_ended: dict[tuple[str, str], int]
    """By kind and outcome, since the data directory was made."""
    jobs_queued: int
    jobs_running: int
    datasets: int
    models: int
    free_bytes: int


def vitals(service: Service) -> Vitals:
    by_status = select(JobRecord.kind, JobRecord.status, func.count()).group_by(JobRecord.kind, JobRecord.status)
    with service.catalog.transaction() as session:
        jobs = {(kind, status): count for kind, status, count in session.execute(by_status)}
        datasets = session.scalars(select(func.count(DatasetRecord.name))).one()
        models = session.scalars(select(func.count(ModelRecord.name.distinct()))).one()

    def take(status: str) -> int:
        return sum(jobs.pop(key) for key in list(jobs) if key[1] == status)

    queued, running = take("queued"), take("running")
    return Vitals(jobs, queued, running, datasets, models, shutil.disk_usage(service.settings.data_dir).free)
