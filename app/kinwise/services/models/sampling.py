"""How many examples a model learns from: all, unless they are very many and more would teach it nothing."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Floats, Indices
from kinwise.errors import TooLarge
from kinwise.examples.budget import FEWEST_SAMPLED, cells_per_root
from kinwise.examples.fetch.key_names import hashes_of
from kinwise.examples.study import Fetched, Study
from kinwise.learn.learning_curve import last_doubling
from kinwise.services.jobs.live_job import Report
from kinwise_schemas.common import Notice
from kinwise_schemas.models import Doubling, Sample

# Examples that reach more values than this, which is about 1 GB, are learnt from only as far as the curve rises.
AMPLE_CELLS = 64_000_000
# A sample has at least this many examples of each class, or all that there are.
_EACH_CLASS = 5


def sized(study: Study, report: Report) -> tuple[Study, Fetched]:
    """The study of the examples to learn from, and what they reach.

    A sample is doubled until its last doubling has gained nothing, or it has all the examples, or no more fit.
    """
    samples = _Samples(study)
    halvings, fetched = samples.first(ample=study.question.target is not None)
    curve: list[Doubling] = []
    while halvings and study.question.target is not None:
        positions = samples.positions(halvings)
        report(None, f"Measuring the learning curve on {len(positions):,} examples")
        found = last_doubling(study.question.algorithm, fetched[0], study.params, samples.draws[positions])
        curve += [Doubling(**vars(found))] if found else []
        if found and found.is_flat:
            return replace(study.take(positions), sample=Sample(of=len(study.keys), curve=curve)), fetched
        del fetched
        try:
            fetched = samples.fetch(halvings - 1)
        except TooLarge:
            fetched = samples.fetch(halvings)
            break
        halvings -= 1
    if not halvings:
        return study, fetched
    some, (training, warnings) = study.take(samples.positions(halvings)), fetched
    detail = (
        f"It learnt from {len(some.keys):,} of {len(study.keys):,} examples, since twice as many do not fit"
        f"{', though more might still teach it something' * bool(curve)}. To use more, `ignore` some tables or "
        "columns, give a `window`, or raise KINWISE_MAX_FOREST_CELLS."
    )
    warnings = [*warnings, Notice(code="sample_limited", detail=detail)]
    return replace(some, sample=Sample(of=len(study.keys), curve=curve)), (training, warnings)


def glimpse(study: Study) -> Fetched:
    """The examples or, of very many, the sample that training would start with."""
    return _Samples(study).first(ample=True)[1]


class _Samples:
    """All the examples, half of them, a quarter and so on. Each sample holds the smaller ones, and whole root rows."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._most_halvings = max((len(study.keys) // FEWEST_SAMPLED).bit_length() - 1, 0)
        self.draws = _draws(study) if self._most_halvings else np.zeros(0)

    def positions(self, halvings: int) -> Indices:
        count = len(self.draws) >> halvings
        return np.flatnonzero(self.draws <= np.partition(self.draws, count - 1)[count - 1])

    def fetch(self, halvings: int) -> Fetched:
        return (self._study.take(self.positions(halvings)) if halvings else self._study).fetch()

    def first(self, *, ample: bool) -> tuple[int, Fetched]:
        """The largest that fits, and that is no more than `ample` if that is asked; with its number of halvings."""
        study, halvings = self._study, 0
        if ample and self._most_halvings:
            cells = cells_per_root(study.tables.layout, study.plan.root) * len(np.unique(self.draws))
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
    draws = hashes_of([*keys, pa.repeat(f"seed {study.question.seed} of the sample", count)])
    if study.classes:
        order = np.lexsort((draws, study.targets))
        ranks = np.arange(count) - study.targets[order].searchsorted(study.targets[order])
        draws[np.isin(draws, draws[order[ranks < _EACH_CLASS]])] -= draws.max() + 1
    return draws
