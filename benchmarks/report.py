"""A benchmark's figures as a Markdown table, and that table's place in the docs."""

import os
import platform
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from benchmarks.errors import BenchmarkError

DOCS = Path(__file__).resolve().parents[1] / "docs"
# What `table` puts below a table.
_NOTE = re.compile(r"Measured with (?P<threads>\d+) threads? on (?P<machine>.+?, Python \S+)\.(?: |\n\n|$)")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, threads: int) -> str:
    """The table, with the hardware and the number of threads below it."""
    return f"{_markdown(headings, rows)}\n\nMeasured with {threads} thread{'s' * (threads != 1)} on {hardware()}."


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
    """Replace what lies between the page's two `<!-- name -->` markers.

    The text's notes of hardware move to the page's own table of it, between two `<!-- hardware -->` markers.
    """
    content = page.read_text(encoding="utf-8")
    above, _, below = _split(page, content, name)
    content = f"{above}{_NOTE.sub('', text).strip()}{below}"
    if note := _NOTE.search(text):
        above, listed, below = _split(page, content, "hardware")
        content = f"{above}{_list_hardware(listed, name, note['machine'], note['threads'])}{below}"
    page.write_text(content, encoding="utf-8")


def _split(page: Path, content: str, name: str) -> tuple[str, str, str]:
    """What comes before, between and after a pair of markers. The markers stay with the outer two."""
    marker = f"<!-- {name} -->"
    parts = content.split(marker)
    if len(parts) != 3:
        raise BenchmarkError(f"{page} must hold {marker} twice, before and after the table, not {len(parts) - 1}.")
    return f"{parts[0]}{marker}\n", parts[1], f"\n{marker}{parts[2]}"


def _list_hardware(listed: str, name: str, machine: str, threads: str) -> str:
    """The table of hardware, with `name` under this machine alone."""
    measured = {
        each: (known, count)
        for known, tables in re.findall(r"^\| (.+) \| (`.+) \|$", listed, re.MULTILINE)
        for each, count in re.findall(r"`(.+?)` \((\d+)\)", tables)
    }
    machines = defaultdict(list)
    for each, (known, count) in (measured | {name: (machine, threads)}).items():
        machines[known].append(f"`{each}` ({count})")
    return _markdown(
        ["measured on", "tables (threads)"], [[known, ", ".join(names)] for known, names in machines.items()]
    )


def _markdown(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in [headings, ["---"] * len(headings), *rows])
