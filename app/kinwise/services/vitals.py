"""How the service is doing, for monitoring."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from kinwise import __version__
from kinwise.services.service import Service
from kinwise.storage.catalog import DatasetRecord, JobRecord, ModelRecord


@dataclass
class Vitals(Collector):
    """Reads the catalog and the disk at each scrape. Ended jobs are counted since the data directory was made."""

    service: Service

    def collect(self) -> Iterator[Metric]:
        by_status = select(JobRecord.kind, JobRecord.status, func.count()).group_by(JobRecord.kind, JobRecord.status)
        with self.service.catalog.transaction() as session:
            jobs = session.execute(by_status).all()
            datasets = session.scalars(select(func.count(DatasetRecord.name))).one()
            models = session.scalars(select(func.count(ModelRecord.name.distinct()))).one()
        build = GaugeMetricFamily("kinwise_build_info", "The version that runs.", labels=["version"])
        build.add_metric([__version__], 1)
        yield build
        ended = CounterMetricFamily("kinwise_jobs", "Jobs that have ended.", labels=["kind", "outcome"])
        live = {"queued": 0, "running": 0}
        for kind, status, count in jobs:
            if status in live:
                live[status] += count
            else:
                ended.add_metric([kind, status], count)
        yield ended
        yield GaugeMetricFamily("kinwise_jobs_queued", "Jobs that wait for a worker.", live["queued"])
        yield GaugeMetricFamily("kinwise_jobs_running", "Jobs that run.", live["running"])
        yield GaugeMetricFamily("kinwise_datasets", "Datasets stored.", datasets)
        yield GaugeMetricFamily("kinwise_models", "Models, whatever their status.", models)
        free = shutil.disk_usage(self.service.settings.data_dir).free
        yield GaugeMetricFamily("kinwise_disk_free_bytes", "Room left for the data directory.", free)
