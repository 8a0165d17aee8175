"""Libraries that are slow to import, and that only some work needs."""

import threading
from importlib import import_module
from typing import Any

# Two threads that enter one library by different modules can be handed a half-imported one.
_importing = threading.RLock()


class Deferred:
    """Stands for a module, which is imported when one of its names is first read.

    >>> Deferred("statistics").median([1, 2, 9])
    2
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        # Tools that search a module, such as doctest, ask each of its values for private names.
        if name.startswith("_"):
            raise AttributeError(name)
        with _importing:
            value = getattr(import_module(self._name), name)
        setattr(self, name, value)
        return value
