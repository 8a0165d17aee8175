"""A process's peak memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.errors import BenchmarkError


def peak_rss(pid: int) -> int:
    """The most bytes that a living process has had resident since its program started."""
    # Sampling would miss short peaks, and `getrusage` counts what the parent held when it forked.
    status = Path(f"/proc/{pid}/status")
    for line in status.read_text().splitlines() if status.exists() else ():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) * 1024
    raise BenchmarkError(f"Cannot read the peak memory of process {pid}: that needs Linux, and a living process.")


def family_rss(pid: int) -> int:
    """The bytes that a process and all its descendants have resident now, or 0 if one of them has just ended."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return sum(process.memory_info().rss for process in [parent, *parent.children(recursive=True)])
    return 0


def reset_peak(pid: int) -> int:
    """Start a child process's peak anew, from the bytes that it has resident now. Returns those."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return peak_rss(pid)
