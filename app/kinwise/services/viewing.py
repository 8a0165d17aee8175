"""Opening a view of a model, and keeping what queries have read for as long as its dataset stays the same."""

from collections.abc import Iterator
from contextlib import contextmanager

from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.future_view import FutureView
from kinwise.services.models import Models
from kinwise.services.views import Everyone, Memory, View

_CACHED_MODELS = 8


class Views:
    def __init__(self, datasets: Datasets, models: Models, max_cells: int) -> None:
        self._datasets, self._models, self._max_cells = datasets, models, max_cells
        self._memories: Cache[str, Memory] = Cache(_CACHED_MODELS)
        models.on_discard.append(self._memories.drop)

    def remembered(self, name: str) -> Everyone | None:
        """The model's examples, if they are in memory and nothing was written since. It never waits."""
        if (ready := self._models.ready(name)) is None or (memory := self._memories.peek(ready[0])) is None:
            return None
        return memory.everyone.value if memory.stamp and memory.stamp == self._datasets.stamp(ready[1]) else None

    @contextmanager
    def open(self, name: str) -> Iterator[View]:
        uid, dataset, model = self._models.load(name)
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
            yield (FutureView if model.plan.future else View)(name, model, snapshot, memory, self._max_cells)
