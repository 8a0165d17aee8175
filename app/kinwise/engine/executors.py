"""Work that may leave this machine. With no cluster, as on a cluster's own workers, it runs on the threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kinwise.engine.threads import checkpoint, parallel_map

S = TypeVar("S")
P = TypeVar("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Batch:
    """Tasks 0 to `count` − 1. Task i is `work(shared, piece(i))`."""

    work: Callable[[Any, Any], Any]
    shared: object
    count: int
    piece: Callable[[int], object]
    on_done: Callable[[], None]
    results: dict[int, Any] = field(default_factory=dict)

    def finish(self, task: int, result: object) -> None:
        self.results[task] = result
        self.on_done()

    def unfinished(self) -> list[int]:
        return [task for task in range(self.count) if task not in self.results]


# Finishes as many of a batch's tasks as it can.
Cluster = Callable[[Batch], None]

_clusters: list[Cluster] = []


@contextmanager
def using_cluster(cluster: Cluster) -> Iterator[None]:
    """Offer the large work of every thread in this process to `cluster`."""
    _clusters.append(cluster)
    try:
        yield
    finally:
        _clusters.remove(cluster)


def distribute(
    work: Callable[[S, P], R],
    shared: S,
    items: Sequence[Any],
    *,
    large: bool,
    cut: Callable[[Any], P] = lambda item: item,
    on_done: Callable[[], None] = lambda: None,
) -> list[R]:
    """`work(shared, cut(item))` for each item, in order: on the cluster if the work is `large`, else on the threads.

    `work` is a module-level function that changes nothing, since it may run twice. Its arguments and its result
    can be pickled. `shared` travels once for all the items. `cut` runs here, just before its piece is needed, and
    `on_done` runs here once for each item.
    """
    batch = Batch(work, shared, len(items), lambda task: cut(items[task]), on_done)
    if large and len(items) > 1 and _clusters:
        _clusters[-1](batch)
    parallel_map(lambda task: batch.finish(task, work(shared, cut(items[task]))), batch.unfinished())
    return [batch.results[task] for task in range(len(items))]


def in_turn(
    work: Callable[[S, P], R], shared: S, items: Sequence[Any], *, large: bool, cut: Callable[[Any], P]
) -> Iterator[R]:
    """As `distribute`, for pieces so large that this machine should hold only one at a time."""
    batch = Batch(work, shared, len(items), lambda task: cut(items[task]), lambda: None)
    if large and len(items) > 1 and _clusters:
        _clusters[-1](batch)
    for task, item in enumerate(items):
        checkpoint()
        yield batch.results.pop(task) if task in batch.results else work(shared, cut(item))
