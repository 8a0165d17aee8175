"""Opening a view of a model, and keeping what queries have read for as long as its dataset stays the same."""

from collections.abc import Iterator
from contextlib import contextmanager

from kinwise.model.trained import Trained
from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.models.registry import Models
from kinwise.services.queries.views.future import FutureView
from kinwise.services.queries.views.view import Everyone, Memory, View
from kinwise.tables.snapshots import NO_DATASET, Snapshot

_CACHED_MODELS = 8


def _no_tables() -> Memory:
    return Memory((NO_DATASET, 0), "it has no tables")


class Views:
    def __init__(self, datasets: Datasets, models: Models, max_cells: int) -> None:
        self._datasets, self._models, self._max_cells = datasets, models, max_cells
        self._memories: Cache[str, Memory] = Cache(_CACHED_MODELS, lambda _, memory: memory.cells, max_cells)
        models.on_discard.append(self._memories.drop)

    def remembered(self, name: str) -> Everyone | None:
        """The model's examples, if they are in memory and nothing was written since. It never waits."""
        if (ready := self._models.ready(name)) is None or (memory := self._memories.peek(ready[0])) is None:
            return None
        return memory.everyone.value if memory.stamp and memory.stamp == self._datasets.stamp(ready[1]) else None

    @contextmanager
    def alone(self, name: str, model: Trained, memory: Memory | None = None) -> Iterator[View]:
        """A view with no dataset, which reads whole examples only."""
        with self._datasets.blank() as snapshot:
            yield self._view(name, model, snapshot, memory or _no_tables())

    def _view(self, name: str, model: Trained, snapshot: Snapshot, memory: Memory) -> View:
        return (FutureView if model.plan.future else View)(name, model, snapshot, memory, self._max_cells)

    @contextmanager
    def open(self, name: str) -> Iterator[View]:
        uid, dataset, model = self._models.load(name)
        try:
            with self._open(name, uid, dataset, model) as view:
                yield view
        finally:
            # If this version was discarded meanwhile, nobody else would drop what the query has put back.
            if self._models.ready(name) != (uid, dataset):
                self._memories.drop(uid)
            self._memories.trim()

    @contextmanager
    def _open(self, name: str, uid: str, dataset: str, model: Trained) -> Iterator[View]:
        if dataset == NO_DATASET:
            with self.alone(name, model, self._memories.get(uid, _no_tables)) as view:
                yield view
            return
        # Taken first: a write that the snapshot misses then changes it.
        stamp = self._datasets.stamp(dataset)
        with self._datasets.read(dataset) as snapshot:
            version = snapshot.uid, snapshot.version

            def fresh() -> Memory:
                return Memory(version, model.plan.misfit(snapshot.layout))

            if (memory := self._memories.get(uid, fresh)).version != version:
                memory = fresh()
                self._memories.drop(uid)
                self._memories.put(uid, memory)
            memory.stamp = stamp
            yield self._view(name, model, snapshot, memory)
