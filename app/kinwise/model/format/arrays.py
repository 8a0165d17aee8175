"""The types of stored arrays and numbers, with the range that their values may have."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

# Targets stay within 1e100. Sums and products of two numbers this large still fit a double.
_LARGEST = 1e150
LARGEST_SINGLE = float(np.finfo(np.float32).max)


def between(array: np.ndarray, low: float, high: float) -> bool:
    """NaN is between no bounds."""
    return not array.size or bool(low <= array.min() and array.max() <= high)


def array_of(*dtypes: type, bounds: tuple[float, float] | None = None) -> AfterValidator:
    """An array of one of these types. Nothing is converted, so a small file never makes large arrays."""
    return AfterValidator(partial(_checked_array, tuple(map(np.dtype, dtypes)), bounds))


def _checked_array(dtypes: tuple[np.dtype, ...], bounds: tuple[float, float] | None, array: np.ndarray) -> np.ndarray:
    if array.dtype not in dtypes:
        raise ValueError(f"should hold {dtypes[0]}")
    if bounds and not between(array, *bounds):
        raise ValueError("holds NaN or a number out of range")
    return array


Flags = Annotated[np.ndarray, array_of(np.bool_)]
Indices = Annotated[np.ndarray, array_of(np.int64)]
Singles = Annotated[np.ndarray, array_of(np.float32, bounds=(-LARGEST_SINGLE, LARGEST_SINGLE))]
Weights = Annotated[np.ndarray, array_of(np.float32, bounds=(0, LARGEST_SINGLE))]
Floats = Annotated[np.ndarray, array_of(np.float64, np.float32, bounds=(-_LARGEST, _LARGEST))]
Shares = Annotated[np.ndarray, array_of(np.float64, bounds=(0, 1))]
# In a column's own units, which have no limit.
Values = Annotated[np.ndarray, array_of(np.float64, bounds=(-np.inf, np.inf))]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Positive = Annotated[float, Field(gt=0, le=_LARGEST)]
