"""Compiled loops. Arrays in, arrays out.

Each kernel has one signature and is compiled when its module is imported, so no request waits for the compiler.
Numba's cache does not notice edits to a callee in another file: keep a kernel and its callees in one module.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types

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
FLOATS = reads(types.float64)
MATRIX = reads(types.float32, 2)


def kernel(*arguments: types.Type) -> Callable[[F], F]:
    """Compile a function for these argument types, to run without the GIL."""
    return cast("Callable[[F], F]", njit([arguments], nogil=True, cache=True, error_model="numpy"))
