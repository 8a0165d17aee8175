"""A benchmark's figures as a Markdown table, and that table's place in the docs."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from benchmarks.errors import BenchmarkError

DOCS = Path(__file__).resolve().parents[1] / "docs"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, threads: int) -> str:
    """The table, with the hardware and the number of threads below it."""
    lines = [headings, ["---"] * len(headings), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    return f"{body}\n\nMeasured with {threads} thread{'s' * (threads != 1)} on {hardware()}."


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.2f} ms"


def progress(line: str) -> None:
    """Say how a long run is going, apart from its tables."""
    print(line, file=sys.stderr, flush=True)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = named[1].strip() if named else platform.machine()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor} ({cores} cores, {memory:.0f} GiB), {platform.system()}, Python {platform.python_version()}"


def write_table(page: Path, name: str, text: str) -> None:
    """Replace what lies between the page's two `<!-- name -->` markers."""
    marker = f"<!-- {name} -->"
    parts = page.read_text(encoding="utf-8").split(marker)
    if len(parts) != 3:
        raise BenchmarkError(f"{page} must hold {marker} twice, before and after the table, not {len(parts) - 1}.")
    page.write_text(marker.join([parts[0], f"\n{text}\n", parts[2]]), encoding="utf-8")
