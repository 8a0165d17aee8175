"""Figures for Prometheus. Of what a client chooses, only stored models' names are labels, so the series are bounded."""

from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

from kinwise.api.deps import ServiceDep
from kinwise.services.vitals import Vitals

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)


class Metrics:
    """The counters of one application, in a registry of its own."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        labels = ("method", "route", "status")
        self._requests = Counter("kinwise_http_requests", "Requests answered.", labels, registry=registry)
        self._seconds = Histogram(
            "kinwise_http_request_duration_seconds",
            "Time to the last byte.",
            labels,
            registry=registry,
            buckets=BUCKETS,
        )
        ProcessCollector(registry=registry)

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route, status).observe(seconds)

    def get_metrics(self, service: ServiceDep) -> PlainTextResponse:
        """Requests, jobs, stored things, disk, memory, track records and drift, in Prometheus's text format."""
        text = generate_latest(self._registry) + generate_latest(Vitals(service))
        return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
