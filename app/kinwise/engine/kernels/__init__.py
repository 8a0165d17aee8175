"""Compiled loops. Arrays in, arrays out.

Each kernel has one signature and is compiled, or loaded from the cache, when it is first called. Numba itself is
imported only then, so these modules take their decorators from here, and name their types by NumPy's.
Numba's cache does not notice edits to a callee in another file: keep a kernel and its callees in one module.
"""

import atexit
import pkgutil
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial, update_wrapper
from importlib import import_module
from types import CodeType
from typing import Any, TypeVar, cast

import numpy as np

from kinwise.engine.deferred import Deferred

numba = Deferred("numba")
extending = Deferred("numba.extending")

F = TypeVar("F", bound=Callable[..., Any])

# Stands for a missing value in encoded rows. Unlike NaN, it is at 0 from itself.
MISSING = 1e30
# Encoded values stay far below this, so a larger gap means that exactly one side is missing.
MISSING_GAP = 1e20


@dataclass(frozen=True)
class Array:
    dtype: type[np.generic]
    dimensions: int
    readonly: bool


def reads(dtype: type[np.generic], dimensions: int = 1) -> Array:
    """A contiguous argument that a kernel only reads. It accepts writable arrays too."""
    return Array(dtype, dimensions, readonly=True)


def writes(dtype: type[np.generic], dimensions: int = 1) -> Array:
    return Array(dtype, dimensions, readonly=False)


INDICES = reads(np.int64)
FLAGS = reads(np.bool_)
SINGLES = reads(np.float32)
FLOATS = reads(np.float64)
MATRIX = reads(np.float32, 2)

_compiling = threading.RLock()
_elsewhere: list[Callable[["Pending"], None]] = []


class Pending:
    """A function that is handed to one of Numba's decorators when it is first needed."""

    def __init__(self, function: Callable[..., Any], decorate: Callable[[Any], Any]) -> None:
        update_wrapper(self, function)
        self.name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._function = function
        self._decorate = decorate
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.compiled()(*arguments, **named)

    def compiled(self) -> Any:
        if self._compiled is None:
            for wait in list(_elsewhere):
                wait(self)
            with _compiling:
                self._compiled = self._compiled or self._compile()
        return self._compiled

    def _compile(self) -> Any:
        # Numba looks a callee up in the module, and must find its own kind of function there.
        module = self._function.__globals__
        for name in _names(self._function.__code__):
            if isinstance(called := module.get(name), Pending):
                module[name] = called.compiled()
        return self._decorate(self._function)


@contextmanager
def compiled_elsewhere(wait: Callable[[Pending], None]) -> Iterator[None]:
    """Call `wait` before a function's first use. If the cache has it by then, it is loaded and not compiled here."""
    _elsewhere.append(wait)
    try:
        yield
    finally:
        _elsewhere.remove(wait)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


_kernels: list[Pending] = []


def kernel(*arguments: Array | type[np.generic]) -> Callable[[F], F]:
    """Compile a function for these argument types, to run without the GIL."""

    def decorate(function: Callable[..., Any]) -> Any:
        cache_is_kept()
        return numba.njit([tuple(map(_numba_type, arguments))], nogil=True, cache=True, error_model="numpy")(function)

    def register(function: F) -> F:
        _kernels.append(Pending(function, decorate))
        return cast("F", _kernels[-1])

    return register


def callee(**options: Any) -> Callable[[F], F]:
    """Compile a function into the kernels that call it, with these options of `numba.njit`."""
    return cast("Callable[[F], F]", partial(Pending, decorate=lambda plain: numba.njit(**options)(plain)))


def intrinsic(function: Callable[..., Any]) -> Pending:
    """Numba's decorator for a callee that writes its own LLVM code."""
    return Pending(function, lambda plain: extending.intrinsic(plain))


def _numba_type(argument: Array | type[np.generic]) -> Any:
    if isinstance(argument, Array):
        return numba.types.Array(_numba_type(argument.dtype), argument.dimensions, "C", readonly=argument.readonly)
    return numba.from_dtype(np.dtype(argument))


def every_kernel() -> list[Pending]:
    """In the same order in every process."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return sorted(_kernels, key=lambda each: each.__module__)


@cache
def cache_is_kept() -> bool:
    """Whether Numba can write in NUMBA_CACHE_DIR, beside the package or under home. If not, it gets a passing cache."""
    try:
        numba.njit(cache=True)(reads)
    except RuntimeError:
        # A cache is code, so it is never one that another user could have prepared.
        numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="kinwise-kernels-")
        atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)
        return False
    return True
