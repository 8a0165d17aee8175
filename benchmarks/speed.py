"""The parts of the speed benchmark. Each gives the table of its name in `docs/benchmarks.md`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import (
    appends,
    bodies,
    bounded,
    chamfer,
    cluster,
    files,
    financial,
    flights,
    kernel,
    large,
    latency,
    loading,
    scale,
    shapes,
    startup,
)


@dataclass(frozen=True)
class Options:
    data: Path
    threads: int
    quick: bool = False
    featuretools: bool = False


@dataclass(frozen=True)
class Part:
    """`table_of` is given the figures and the threads. A part with no target measures its table at once."""

    measure: Callable[[Options], Any]
    table_of: Callable[[Any, int], str] = lambda table, _: table


PARTS = {
    # It comes first: once this process has run a kernel, it holds the compiler's pages in the server's memory too.
    "startup": Part(lambda given: startup.measure(given.data, given.threads), startup.table_of),
    "load": Part(lambda given: loading.run(given.data, given.threads)),
    "shapes": Part(lambda given: shapes.measure(given.threads, given.quick), shapes.table_of),
    "bodies": Part(lambda given: bodies.measure(given.threads, given.quick), bodies.table_of),
    "financial": Part(
        lambda given: financial.measure(given.data, given.threads, given.quick, given.featuretools), financial.table_of
    ),
    "kernel": Part(lambda _: kernel.measure(), lambda found, _: kernel.table_of(found)),
    "chamfer": Part(lambda given: chamfer.run(given.data)),
    "flights": Part(lambda given: flights.measure(given.data, given.threads), flights.table_of),
    "latency": Part(lambda given: latency.run(given.data, given.threads, given.quick)),
    "files": Part(lambda given: files.measure(given.threads, given.quick), files.table_of),
    "appends": Part(lambda given: appends.measure(given.threads, given.quick), appends.table_of),
    "cluster": Part(lambda given: cluster.measure(given.quick), lambda found, _: cluster.table_of(found)),
    "scale": Part(lambda given: scale.run(given.threads, given.quick)),
    "bounded": Part(lambda given: bounded.run(given.threads, given.quick)),
    "large": Part(lambda given: large.measure(given.threads, given.quick), large.table_of),
}
