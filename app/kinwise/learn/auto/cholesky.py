"""Inverting positive definite matrices in place, by LAPACK.

SciPy's own wrappers hold the GIL, which would stall queries and other folds; ctypes releases it.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinwise.engine.deferred import Deferred

extending = Deferred("numba.extending")

Matrix = NDArray[np.floating]


@cache
def _routine(name: str, arguments: int, library: str = "lapack") -> Any:
    address = extending.get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _run(name: str, matrix: Matrix, *options: bytes) -> bool:
    """Call a routine in place. LAPACK reads by columns, so its lower triangle is our upper one."""
    assert matrix.flags.c_contiguous
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    routine = _routine(("s" if matrix.dtype == np.float32 else "d") + name, 5 + len(options))
    routine(b"L", *options, size, matrix.ctypes.data, size, ctypes.byref(status))
    return status.value == 0


def factor(matrix: Matrix) -> bool:
    """Put U, with U'U = matrix, into the upper triangle. False if the matrix is not positive definite."""
    return _run("potrf", matrix)


def invert_factor(matrix: Matrix) -> None:
    """Put U⁻¹ in the place of U."""
    _run("trtri", matrix, b"N")


def times_triangle(rows: NDArray[np.float32], triangle: NDArray[np.float32]) -> None:
    """Put rows @ triangle in the place of `rows`, which lie column by column. The triangle is the upper one."""
    assert rows.flags.f_contiguous
    assert triangle.flags.c_contiguous
    count, size = (ctypes.byref(ctypes.c_int(each)) for each in rows.shape)
    one, multiply = ctypes.byref(ctypes.c_float(1)), _routine("strmm", 11, "blas")
    multiply(b"R", b"L", b"T", b"N", count, size, one, triangle.ctypes.data, size, rows.ctypes.data, count)


def square_factor(matrix: Matrix) -> None:
    """Put the upper triangle of U⁻¹U⁻ᵀ, which is that of the first matrix's inverse, in the place of U⁻¹."""
    _run("lauum", matrix)
