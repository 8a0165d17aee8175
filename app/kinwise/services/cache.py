"""Keeping the few most recently used of things that are slow to make."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Lazy(Generic[V]):
    """A value that one thread makes while the others that want it wait. A failure is not kept."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.value: V | None = None

    def get(self, make: Callable[[], V]) -> V:
        with self._lock:
            if self.value is None:
                self.value = make()
            return self.value


class Cache(Generic[K, V]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._slots: OrderedDict[K, Lazy[V]] = OrderedDict()

    def get(self, key: K, make: Callable[[], V]) -> V:
        with self._lock:
            slot = self._slots.setdefault(key, Lazy())
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        return slot.get(make)

    def peek(self, key: K) -> V | None:
        """The value if it has been made. It waits for no maker."""
        with self._lock:
            if key not in self._slots:
                return None
            self._slots.move_to_end(key)
            return self._slots[key].value

    def put(self, key: K, value: V) -> None:
        self.get(key, lambda: value)

    def drop(self, key: K) -> None:
        with self._lock:
            self._slots.pop(key, None)
