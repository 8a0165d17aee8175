"""Serving a model, and caching what queries have read for as long as its dataset stays the same."""

from collections.abc import Iterator
from contextlib import contextmanager

from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.models.registry import Models
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import Memory, ServedModel
from kinwise.tables.snapshots import NO_DATASET

# A service is rarely asked about more models at a time, and each may hold all its rows.
_CACHED_MODELS = 8


class ServedModels:
    """Holds a `Memory` for each of the models last used. Together they hold at most `max_cells` stored values."""

    def __init__(self, datasets: Datasets, models: Models, max_cells: int) -> None:
        self._datasets, self._models, self._max_cells = datasets, models, max_cells
        self._memories: Cache[str, Memory] = Cache(
            _CACHED_MODELS, lambda _, memory: sum(batch.cells for batch in memory.batches.values()), max_cells
        )
        models.on_discard.append(self._memories.drop)

    def peek(self, name: str) -> Batch | None:
        """Return all of a model's rows, if they are cached and nothing was written since. It never waits."""
        if (ready := self._models.ready(name)) is None or (memory := self._memories.peek(ready[0])) is None:
            return None
        return memory.batches.peek(None) if memory.stamp and memory.stamp == self._datasets.stamp(ready[1]) else None

    @contextmanager
    def open(self, name: str) -> Iterator[ServedModel]:
        """Yield a ready model with a snapshot of its dataset. One imported without a dataset gets a blank one."""
        uid, dataset, model = self._models.load(name)
        # Taken first: a write that the snapshot misses then changes it.
        stamp = self._datasets.stamp(dataset)
        try:
            with self._datasets.blank() if dataset == NO_DATASET else self._datasets.read(dataset) as snapshot:
                version = snapshot.uid, snapshot.version

                def fresh() -> Memory:
                    return Memory(version, model.plan.misfit(snapshot.layout))

                if (memory := self._memories.get(uid, fresh)).version != version:
                    memory = fresh()
                    self._memories.drop(uid)
                    self._memories.put(uid, memory)
                memory.stamp = stamp
                yield ServedModel(name, model, snapshot, memory, self._max_cells)
        finally:
            # If this version was discarded meanwhile, nobody else would drop what the query has put back.
            if self._models.ready(name) != (uid, dataset):
                self._memories.drop(uid)
            self._memories.trim()
