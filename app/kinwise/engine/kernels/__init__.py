"""Compiled loops. Arrays in, arrays out.

Each kernel has one signature and is compiled when its module is imported, so no request waits for the compiler.
Numba's cache does not notice edits to a callee in another file: keep a kernel and its callees in one module.
"""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import config, njit, types

F = TypeVar("F", bound=Callable[..., Any])

# Stands for a missing value in encoded rows. Unlike NaN, it is at 0 from itself.
MISSING = 1e30
# Encoded values stay far below this, so a larger gap means that exactly one side is missing.
MISSING_GAP = 1e20


def reads(dtype: types.Type, dimensions: int = 1) -> types.Array:
    """A contiguous argument that a kernel only reads. It accepts writable arrays too."""
    return types.Array(dtype, dimensions, "C", readonly=True)


def writes(dtype: types.Type, dimensions: int = 1) -> types.Array:
    return types.Array(dtype, dimensions, "C")


INDICES = reads(types.int64)
FLAGS = reads(types.boolean)
SINGLES = reads(types.float32)
FLOATS = reads(types.float64)
MATRIX = reads(types.float32, 2)


def _ensure_cache() -> None:
    """Numba refuses to compile if it can write no cache: in NUMBA_CACHE_DIR, beside the package or under home."""
    try:
        njit(cache=True)(reads)
    except RuntimeError:
        # A cache is code, so it is never one that another user could have prepared.
        config.CACHE_DIR = tempfile.mkdtemp(prefix="kinwise-kernels-")
        atexit.register(shutil.rmtree, config.CACHE_DIR, ignore_errors=True)


_ensure_cache()


def kernel(*arguments: types.Type) -> Callable[[F], F]:
    """Compile a function for these argument types, to run without the GIL."""
    return cast("Callable[[F], F]", njit([arguments], nogil=True, cache=True, error_model="numpy"))
