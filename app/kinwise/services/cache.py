"""Keeping the few most recently used of things that are slow to make.

cachetools 8 cannot do this job: it weighs a value only as it is stored, though ours grow, and refuses one over budget.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Lazy(Generic[V]):
    """A value that one thread makes while the others that want it wait. A failure is not kept."""

    def __init__(self, value: V | None = None) -> None:
        self._lock = threading.Lock()
        self.value = value

    def __reduce__(self) -> tuple[type, tuple[V | None]]:
        return Lazy, (self.value,)

    def get(self, make: Callable[[], V]) -> V:
        with self._lock:
            if self.value is None:
                self.value = make()
            return self.value


class Cache(Generic[K, V]):
    """At most `size` values, which together `weigh` at most `budget`. The latest used stays, whatever it weighs."""

    def __init__(self, size: int, weigh: Callable[[K, V], int] = lambda *_: 0, budget: int = 0) -> None:
        self._size, self._weigh, self._budget = size, weigh, budget
        self._lock = threading.Lock()
        self._slots: OrderedDict[K, Lazy[V]] = OrderedDict()

    def get(self, key: K, make: Callable[[], V]) -> V:
        with self._lock:
            slot = self._slots.setdefault(key, Lazy())
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        if (value := slot.value) is None:
            value = slot.get(make)
            self.trim()
        return value

    def trim(self) -> None:
        """Drop the least recently used until the rest fit the budget. Call it when a value has grown."""
        with self._lock:
            made = [(key, self._weigh(key, slot.value)) for key, slot in self._slots.items() if slot.value is not None]
            total = sum(weight for _, weight in made)
            for key, weight in made[:-1]:
                if total > self._budget:
                    del self._slots[key]
                    total -= weight

    def values(self) -> list[V]:
        with self._lock:
            return [slot.value for slot in self._slots.values() if slot.value is not None]

    def peek(self, key: K) -> V | None:
        """Return the value if it has been made. It waits for no maker."""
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
