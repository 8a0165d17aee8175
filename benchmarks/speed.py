"""The parts of the speed benchmark. Each gives the table of its name in `docs/benchmarks.md`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import bounded, financial, kernel, loading, scale


@dataclass(frozen=True)
class Options:
    data: Path
    threads: int
    quick: bool = False
    featuretools: bool = False


PARTS: dict[str, Callable[[Options], str]] = {
    "load": lambda given: loading.run(given.data, given.threads),
    "financial": lambda given: financial.run(given.data, given.threads),
    "kernel": lambda given: kernel.run(),
    "scale": lambda given: scale.run(given.threads, given.quick),
    "bounded": lambda given: bounded.run(given.threads, given.quick),
}
