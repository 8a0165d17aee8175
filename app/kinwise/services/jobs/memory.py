"""Handing freed memory back to the system."""

import ctypes
import platform
import re
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_MADV_PAGEOUT, _M_ARENA_MAX = 21, -8
# The code and constants of Numba's compiler, in a process's list of mappings.
_COMPILER = re.compile(rb"^(\w+)-(\w+) r-.*/libllvmlite[^/\n]*$", re.MULTILINE)


def share_heaps(threads: int) -> None:
    """Keep to a heap for each computing thread, and one more. Call it before other threads start.

    glibc would have eight for each core. It never trims the end of one, so each creeps up to the largest work it saw.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, threads + 1)


def give_back_memory() -> None:
    """Allocators keep what each thread has freed, so without this the process stays as large as its largest jobs."""
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
        _page_out_compiler(_GLIBC)


def _page_out_compiler(libc: ctypes.CDLL) -> None:
    """Loading kernels reads 70 MB of LLVM, which running them does not need. Linux reads it again if it is used.

    It is only advice, and pages that another process has mapped stay.
    """
    with suppress(OSError):
        for found in _COMPILER.finditer(Path("/proc/self/maps").read_bytes()):
            start, end = (int(address, 16) for address in found.groups())
            libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_PAGEOUT)
