"""Compiled loops. Arrays in, arrays out.

Each kernel has one signature and is compiled, or loaded from the cache, when it is first called.
Numba's cache does not notice edits to a callee in another file: keep a kernel and its callees in one module.
"""

import atexit
import pkgutil
import shutil
import tempfile
import threading
from collections.abc import Callable
from functools import cache, update_wrapper
from importlib import import_module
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


_kernels: list["Kernel"] = []
_compiling = threading.RLock()


@cache
def cache_is_kept() -> bool:
    """Whether Numba can write in NUMBA_CACHE_DIR, beside the package or under home. If not, it gets a passing cache."""
    try:
        njit(cache=True)(reads)
    except RuntimeError:
        # A cache is code, so it is never one that another user could have prepared.
        config.CACHE_DIR = tempfile.mkdtemp(prefix="kinwise-kernels-")
        atexit.register(shutil.rmtree, config.CACHE_DIR, ignore_errors=True)
        return False
    return True


class Kernel:
    """A function that runs as machine code, for one list of argument types."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[types.Type, ...]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._arguments = arguments
        self._compiled: Any = None
        _kernels.append(self)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.compiled()(*arguments, **named)

    def compiled(self) -> Any:
        if self._compiled is None:
            with _compiling:
                self._compiled = self._compiled or self._compile()
        return self._compiled

    def _compile(self) -> Any:
        cache_is_kept()
        # Numba looks a callee up in the module, and must find its own kind of function there.
        module = self._function.__globals__
        for name in self._function.__code__.co_names:
            if isinstance(callee := module.get(name), Kernel):
                module[name] = callee.compiled()
        return njit([self._arguments], nogil=True, cache=True, error_model="numpy")(self._function)


def kernel(*arguments: types.Type) -> Callable[[F], F]:
    """Compile a function for these argument types, to run without the GIL."""
    return lambda function: cast("F", Kernel(function, arguments))


def every_kernel() -> list[Kernel]:
    """In the same order in every process."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return sorted(_kernels, key=lambda each: each.__module__)
