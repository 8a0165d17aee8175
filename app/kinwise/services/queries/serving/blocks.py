"""Going through a roster's examples a block at a time, so that memory does not grow with their number."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile
from typing import TypeVar

import numpy as np

from kinwise.engine.arrays import Indices, blocks, sample
from kinwise.engine.executors import in_turn
from kinwise.errors import TooLarge
from kinwise.examples.budget import cells_per_root
from kinwise.examples.fetch.dealing import Dealt
from kinwise.model.trained import Trained
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.reader import read_listed, read_whole
from kinwise.services.queries.serving.roster import Roster
from kinwise.services.queries.serving.served_model import ServedModel

R = TypeVar("R")

# A block's stored values and examples, at most.
BLOCK_CELLS = 24_000_000
BLOCK_EXAMPLES = 65_536
# A cluster gets this many blocks at a time, and their results are held until all are back.
_ROUND = 16


def fitting(served: ServedModel) -> int:
    """Return about how many examples reach a block's worth of values."""
    cells = min(BLOCK_CELLS, served.max_cells // 4)
    return max(int(cells / cells_per_root(served.tables.layout, served.model.plan.root)), 1)


def _block_size(served: ServedModel) -> int:
    return min(fitting(served), BLOCK_EXAMPLES)


def is_small(served: ServedModel, roster: Roster) -> bool:
    """Return whether all the examples are one block, which is then kept."""
    return len(roster) <= _block_size(served)


def read_some(served: ServedModel, roster: Roster, positions: Indices, most: int | None = None) -> Batch:
    """Return these examples or, if they are more than are read at once, a sample of them."""
    if not is_small(served, roster):
        positions = sample(positions, min(fitting(served), most or len(roster)), np.random.default_rng(0))
    return read_part(served, roster, positions)


def read_part(served: ServedModel, roster: Roster, positions: Indices) -> Batch:
    """Return a few of the examples."""
    if (whole := _kept(served, roster, positions)) is None:
        return read_listed(served, roster, positions, served.tables)
    return whole if np.array_equal(positions, np.arange(len(whole))) else whole.take(positions)


def _kept(served: ServedModel, roster: Roster, positions: Indices) -> Batch | None:
    """Return all the examples, if they are one block and either cached or not many more than these."""
    if not is_small(served, roster) or (roster.whole.value is None and 2 * len(positions) < len(roster)):
        return None
    try:
        return read_whole(served, roster)
    except TooLarge:
        return None


def over_blocks(
    served: ServedModel,
    roster: Roster,
    positions: Indices,
    work: Callable[[Trained, Batch], R],
    *,
    prepare: Callable[[Batch], None] = lambda _: None,
    travels: bool = False,
) -> Iterator[tuple[Indices, R]]:
    """Yield some of the positions, in their order, with the `work` on their examples; at least once.

    Work that `travels` may go to a cluster, so it sees neither the model's training examples nor the tables: what it
    needs of those, `prepare` leaves in the forest's memory. A block that reaches too much is halved.
    """
    if _kept(served, roster, positions) is not None or not len(positions):
        prepare(batch := read_part(served, roster, positions))
        yield positions, work(served.model, batch)
        return
    model = replace(served.model, keys=(), cases=None, held_out=None, prototypes=None) if travels else served.model
    count = -(-len(positions) // _block_size(served))
    parts = np.array_split(positions, count)
    with TemporaryFile(dir=served.snapshot.scratch) as file:
        dealt = Dealt(served.tables, served.model.plan.root, [roster.numbers[part] for part in parts], file)

        def read(block: int, part: Indices) -> Batch | None:
            try:
                with dealt.tables(block) as tables:
                    batch = read_listed(served, roster, part, tables)
            except TooLarge:
                if len(part) == 1:
                    raise
                return None
            prepare(batch)
            return replace(batch, reached=replace(batch.reached, tables=None, below=[])) if travels else batch

        def completed(block: int, part: Indices, found: list[R]) -> Iterator[tuple[Indices, R]]:
            if found:
                yield part, found.pop()
                return
            for half in np.array_split(part, 2):
                yield from completed(block, half, _if_read((work, model), read(block, half)))

        for some in blocks(count, _ROUND):
            turn = range(count)[some]
            results = in_turn(_if_read, (work, model), turn, large=travels, cut=lambda n: read(n, parts[n]))
            for block in turn:
                yield from completed(block, parts[block], next(results))


def _if_read(shared: tuple[Callable[[Trained, Batch], R], Trained], batch: Batch | None) -> list[R]:
    work, model = shared
    return [] if batch is None else [work(model, batch)]
