"""Checking that dataclasses which were read from a file hold what their annotations say."""

from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np


class Unsound(ValueError):
    """Says what is wrong, in words that quote nothing from the file."""


def typed_parts(whole: object, kind: type) -> list[Any]:
    """Every dataclass in `whole`, once, and after all that it holds. Raises Unsound at a field of the wrong type."""
    parts: dict[int, Any] = {}

    def conforms(value: Any, hint: Any) -> bool:
        if is_dataclass(value) and id(value) not in parts:
            kind_of: Any = type(value)
            for name, declared in _hints(kind_of).items():
                if not conforms(getattr(value, name), declared):
                    raise Unsound(f"{type(value).__name__}.{name} has the wrong type")
            parts[id(value)] = value
        origin, args = _split(hint)
        if hint is Any or isinstance(hint, TypeVar):
            return True
        if origin in (Union, UnionType):
            return any(conforms(value, each) for each in args)
        if origin is Literal:
            return isinstance(value, str) and value in args
        if origin is tuple:
            if not isinstance(value, tuple):
                return False
            hints = args[:1] * len(value) if args[-1] is ... else args
            return len(hints) == len(value) and all(map(conforms, value, hints))
        if origin is dict:
            return isinstance(value, dict) and all(conforms(item, args[1]) for item in value.values())
        if origin is np.ndarray:
            return isinstance(value, np.ndarray) and value.ndim > 0 and value.dtype.kind in _array_kinds(args[1])
        if getattr(origin, "_is_protocol", False):
            return is_dataclass(value) and all(hasattr(value, name) for name in vars(origin) if name[0] != "_")
        return isinstance(value, int | float if origin is float else origin)

    if not conforms(whole, kind):
        raise Unsound("it holds no model")
    return list(parts.values())


@cache
def _hints(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind)


@cache
def _split(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(hint) or hint, get_args(hint)


def _array_kinds(dtype: Any) -> str:
    """Whole numbers serve as floats. Kernels refuse another width themselves."""
    kind: str = np.dtype(get_args(dtype)[0]).kind
    return "fi" if kind == "f" else kind
