"""The parts of the speed benchmark. Each gives the table of its name in `docs/benchmarks.md`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import bodies, bounded, chamfer, financial, flights, kernel, latency, loading, scale, shapes, startup


@dataclass(frozen=True)
class Options:
    data: Path
    threads: int
    quick: bool = False
    featuretools: bool = False


PARTS: dict[str, Callable[[Options], str]] = {
    "load": lambda given: loading.run(given.data, given.threads),
    "shapes": lambda given: shapes.run(given.threads, given.quick),
    "bodies": lambda given: bodies.run(given.threads, given.quick),
    "financial": lambda given: financial.run(given.data, given.threads, given.quick, given.featuretools),
    "kernel": lambda given: kernel.run(),
    "chamfer": lambda given: chamfer.run(given.data),
    "flights": lambda given: flights.run(given.data, given.threads),
    "latency": lambda given: latency.run(given.data, given.threads, given.quick),
    "scale": lambda given: scale.run(given.threads, given.quick),
    "bounded": lambda given: bounded.run(given.threads, given.quick),
    "startup": lambda given: startup.run(given.threads),
}
