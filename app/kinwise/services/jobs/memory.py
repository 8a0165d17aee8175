"""Handing freed memory back to the system."""

import ctypes
import platform

import pyarrow as pa

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def give_back_memory() -> None:
    """Allocators keep what each thread has freed, so without this the process stays as large as its largest jobs."""
    pa.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
