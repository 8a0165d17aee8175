"""How many examples a model learns from: all, unless they are very many and more would teach it nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Floats, Indices
from kinwise.errors import TooLarge
from kinwise.examples.budget import FEWEST_SAMPLED, cells_per_root, learning_cells
from kinwise.examples.fetch.key_names import hashes_of
from kinwise.examples.study import Fetched, Study
from kinwise.learn.learning_curve import last_doubling
from kinwise.services.jobs.live_job import Report
from kinwise.tables.keys import canonical_keys, keys_to_arrow
from kinwise.tables.rows import all_keys
from kinwise.tables.snapshots import Snapshot
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Doubling, Question, Sample

# Examples that take more cells than this, which is about 2 GB, are learnt from only as far as the curve rises.
AMPLE_CELLS = 80_000_000
# A sample has at least this many examples of each class, or all that there are.
_EACH_CLASS = 5
# Of examples that are too many to list, this many times fewer than could be are drawn. That leaves room to learn.
_UNLISTED = 4


def listed(examine: Callable[[Question], Study], snapshot: Snapshot, question: Question) -> Study:
    """The question's study; or, if its rows at all its cut-offs are too many even to list, that of some rows."""
    try:
        return examine(question)
    except TooLarge as error:
        if (wanted := error.fields.get("most", 0) // _UNLISTED) < FEWEST_SAMPLED:
            raise
        examples = error.fields["examples"]
    table = snapshot.layout.table(question.root)
    keys = canonical_keys(table, question.train_keys) if question.train_keys else all_keys(snapshot, table)[1]
    lowest = np.argsort(_hashed(keys_to_arrow(table, keys), question.seed))[: max(len(keys) * wanted // examples, 1)]
    study = examine(question.model_copy(update={"train_keys": [keys[at] for at in lowest.tolist()]}))
    return replace(study, question=question, sample=Sample(of=examples, curve=[]))


def sized(study: Study, report: Report) -> tuple[Study, Fetched]:
    """The study of the examples to learn from, and what they reach.

    A sample is doubled until its last doubling has gained nothing, or it has all the examples, or no more fit.
    """
    samples, has_target = _Samples(study), study.question.target is not None
    halvings, fetched = samples.first(ample=has_target)
    sample = Sample(of=study.sample.of if study.sample else len(study.keys), curve=[])

    def is_flat() -> bool:
        return bool(sample.curve) and sample.curve[-1].is_flat

    while has_target and len(fetched[0]) < sample.of:
        report(None, f"Measuring the learning curve on {len(fetched[0]):,} examples")
        draws = samples.draws[samples.positions(halvings)]
        if found := last_doubling(study.question.algorithm, fetched[0], study.params, draws):
            sample.curve.append(Doubling(**vars(found)))
        if is_flat() or not halvings:
            break
        del fetched
        try:
            fetched, halvings = samples.fetch(halvings - 1), halvings - 1
        except TooLarge:
            fetched = samples.fetch(halvings)
            break
    training, warnings = fetched
    if len(training) == sample.of:
        return study, fetched
    if not is_flat():
        detail = (
            f"It learnt from {len(training):,} of {sample.of:,} examples, since twice as many do not fit"
            f"{', though more might still teach it something' * has_target}. To use more, `ignore` some tables or "
            "columns, give a `window`, or raise KINWISE_MAX_FOREST_CELLS."
        )
        warnings.append(Notice(code="sample_limited", detail=detail))
    return replace(study.take(samples.positions(halvings)), sample=sample), fetched


def glimpse(study: Study) -> Fetched:
    """The examples or, of very many, the sample that training would start with."""
    return _Samples(study).first(ample=True)[1]


class _Samples:
    """All the examples, half of them, a quarter and so on. Each sample holds the smaller ones, and whole root rows."""

    def __init__(self, study: Study) -> None:
        self._study, self._learning = study, learning_cells(study.plan.root.node())
        self._most_halvings = max((len(study.keys) // FEWEST_SAMPLED).bit_length() - 1, 0)

    @cached_property
    def draws(self) -> Floats:
        return _draws(self._study)

    def positions(self, halvings: int) -> Indices:
        count = len(self.draws) >> halvings
        return np.flatnonzero(self.draws <= np.partition(self.draws, count - 1)[count - 1])

    def fetch(self, halvings: int) -> Fetched:
        """A sample that could be halved must leave room for learning. The smallest need only be read."""
        study = self._study.take(self.positions(halvings)) if halvings else self._study
        if halvings < self._most_halvings:
            left = study.tables.max_cells - len(study.keys) * self._learning
            study = replace(study, tables=replace(study.tables, max_cells=max(left, 0)))
        return study.fetch()

    def first(self, *, ample: bool) -> tuple[int, Fetched]:
        """The largest that fits, and that is no more than `ample` if that is asked; with its number of halvings."""
        study, halvings = self._study, 0
        if ample and self._most_halvings:
            cells = cells_per_root(study.tables.layout, study.plan.root) * len(set(study.keys))
            cells += len(study.keys) * self._learning
            halvings = min(int(cells // min(AMPLE_CELLS, study.tables.max_cells)).bit_length(), self._most_halvings)
        while True:
            try:
                return halvings, self.fetch(halvings)
            except TooLarge:
                if (halvings := halvings + 1) > self._most_halvings:
                    raise


def _draws(study: Study) -> Floats:
    """A random number for each example, the same for all those of one row. The lowest are in a sample.

    It follows from the row's key, so that new rows leave the others in the sample, or out of it.
    """
    table, count = study.tables.layout.table(study.question.root), len(study.keys)
    keys = [study.roots[f"v{column.slot}"] for column in table.key_columns]
    if not table.primary_key:
        # `_row` follows the order of the file, and the order of the examples does not.
        keys = [pa.array(np.cumsum(np.diff(keys[0].to_numpy(), prepend=0) != 0))]
    draws = _hashed(keys, study.question.seed)
    if study.classes:
        order = np.lexsort((draws, study.targets))
        ranks = np.arange(count) - study.targets[order].searchsorted(study.targets[order])
        draws[np.isin(draws, draws[order[ranks < _EACH_CLASS]])] -= draws.max() + 1
    return draws


def _hashed(keys: Sequence[pa.Array | pa.ChunkedArray], seed: int) -> Floats:
    return hashes_of([*keys, pa.repeat(f"seed {seed} of the sample", len(keys[0]))])
