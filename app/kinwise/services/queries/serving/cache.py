"""Serving a model, and caching what queries have read for as long as its dataset stays the same."""

from collections.abc import Iterator
from contextlib import contextmanager

from kinwise.errors import Conflict
from kinwise.model.recommender import Recommender
from kinwise.services.cache import Cache
from kinwise.services.datasets import Datasets
from kinwise.services.models.registry import Models
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import Memory, ServedModel
from kinwise.services.queries.serving.served_recommender import ServedRecommender
from kinwise.tables.snapshots import NO_DATASET

# A service is rarely asked about more models at a time, and each may hold all its rows.
_CACHED_MODELS = 8


class ServedModels:
    """Holds a `Memory` for each of the models last used. Together they hold at most `max_cells` stored values."""

    def __init__(self, datasets: Datasets, models: Models, max_cells: int) -> None:
        self._datasets, self._models, self._max_cells = datasets, models, max_cells
        self._memories: Cache[str, Memory] = Cache(_CACHED_MODELS, lambda _, memory: memory.cells, max_cells)
        models.on_discard.append(self._memories.drop)

    def peek(self, name: str) -> Batch | None:
        """Return all of a model's rows, if they are cached and nothing was written since. It never waits."""
        if (ready := self._models.ready(name)) is None or (memory := self._memories.peek(ready[0])) is None:
            return None
        roster = memory.rosters.peek(None) if memory.stamp and memory.stamp == self._datasets.stamp(ready[1]) else None
        return None if roster is None else roster.whole.value

    @contextmanager
    def open(self, name: str, version: int | None = None) -> Iterator[ServedModel]:
        """Yield a model that predicts or compares examples. Every such query refuses a recommender here."""
        with self.open_any(name, version) as served:
            if not isinstance(served, ServedModel):
                raise Conflict(
                    f"Model {name!r} is a recommender: it lists items, and neither predicts nor compares examples. "
                    f"Ask it with POST /v1/models/{name}/recommend, or `kinwise recommend {name}`.",
                    code="is_recommender",
                    model=name,
                )
            yield served

    @contextmanager
    def recommender(self, name: str, version: int | None = None) -> Iterator[ServedRecommender]:
        with self.open_any(name, version) as served:
            if not isinstance(served, ServedRecommender):
                raise Conflict(
                    f"Model {name!r} is no recommender. Train one with a `target` such as "
                    '{"path": ["line", "product"], "aggregate": "list", "within": "30d"}.',
                    code="not_a_recommender",
                    model=name,
                )
            yield served

    @contextmanager
    def open_any(self, name: str, version: int | None = None) -> Iterator[ServedModel | ServedRecommender]:
        """Yield a ready model with a snapshot of its dataset. One imported without a dataset gets a blank one."""
        uid, dataset, model = self._models.load(name, version)
        # Taken first: a write that the snapshot misses then changes it.
        stamp = self._datasets.stamp(dataset)
        try:
            with self._datasets.blank() if dataset == NO_DATASET else self._datasets.read(dataset) as snapshot:
                seen = snapshot.uid, snapshot.version

                def fresh() -> Memory:
                    return Memory(seen, model.plan.misfit(snapshot.layout))

                if (memory := self._memories.get(uid, fresh)).version != seen:
                    memory = memory.followed_by(fresh(), snapshot.layout)
                    self._memories.drop(uid)
                    self._memories.put(uid, memory)
                memory.stamp = stamp
                if isinstance(model, Recommender):
                    yield ServedRecommender(name, model, snapshot, memory, self._max_cells)
                else:
                    yield ServedModel(name, model, snapshot, memory, self._max_cells)
        finally:
            # If this version was discarded meanwhile, nobody else would drop what the query has put back.
            if not self._models.holds(name, uid):
                self._memories.drop(uid)
            self._memories.trim()
