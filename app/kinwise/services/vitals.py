"""How the service is doing, for monitoring."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from kinwise import __version__
from kinwise.services.runs.records import latest_runs
from kinwise.services.service import Service
from kinwise.storage.catalog import DatasetRecord, JobRecord, ModelRecord
from kinwise_schemas.runs import TrackedRun

# By the end of its name, what each says and how it is read from a run.
_Gauges = dict[str, tuple[str, Callable[[TrackedRun], float | None]]]
_OF_LATEST: _Gauges = {
    "run_timestamp_seconds": ("When the latest run was made.", lambda run: run.created_at.timestamp()),
    "run_at_seconds": ("The latest run's `at`.", lambda run: _seconds(run.at)),
    "run_rows": ("The rows that the latest run scored.", lambda run: run.rows),
    "run_version": ("The version that made the latest run.", lambda run: run.version),
    "drift_moved": ("Attributes that had moved at the latest run.", lambda run: run.drift.moved if run.drift else None),
    "drift_attributes": ("Attributes that were compared.", lambda run: run.drift.attributes if run.drift else None),
    "drift_psi": ("The largest PSI of those that had moved.", lambda run: run.drift.largest_psi if run.drift else None),
}
_OF_JUDGED: _Gauges = {
    "judged_at_seconds": ("The `at` of the latest run that is a fair test.", lambda run: _seconds(run.at)),
    "judged_version": ("The version that made that run.", lambda run: run.version),
    "judged_outcomes": ("The rows that it is judged on.", lambda run: run.outcomes),
    "predicted_rate": ("Its mean probability or estimate.", lambda run: run.predicted_rate),
    "actual_rate": ("The same, as it came out.", lambda run: run.actual_rate),
}


@dataclass
class Vitals(Collector):
    """Reads the catalog and the disk at each scrape, and measures nothing: a model's figures are stored with its runs.

    Ended jobs are counted since the data directory was made.
    """

    service: Service

    def collect(self) -> Iterator[Metric]:
        by_status = select(JobRecord.kind, JobRecord.status, func.count()).group_by(JobRecord.kind, JobRecord.status)
        with self.service.catalog.transaction() as session:
            jobs = session.execute(by_status).all()
            datasets = session.scalars(select(func.count(DatasetRecord.name))).one()
            models = session.scalars(select(func.count(ModelRecord.name.distinct()))).one()
            latest, judged = latest_runs(session, judged=False), latest_runs(session, judged=True)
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
        yield from _gauges(_OF_LATEST, latest)
        yield from _gauges(_OF_JUDGED, judged)
        for side in ("promised", "realised"):
            family = GaugeMetricFamily(f"kinwise_model_{side}", f"That run's `{side}`.", labels=["model", "metric"])
            for model, run in judged.items():
                for metric, value in (getattr(run, side) or {}).items():
                    if value is not None:
                        family.add_metric([model, metric], value)
            yield family


def _gauges(gauges: _Gauges, runs: dict[str, TrackedRun]) -> Iterator[Metric]:
    for name, (meaning, read) in gauges.items():
        family = GaugeMetricFamily(f"kinwise_model_{name}", meaning, labels=["model"])
        for model, run in runs.items():
            if (value := read(run)) is not None:
                family.add_metric([model], value)
        yield family


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()
