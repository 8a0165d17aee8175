"""The first reasons of many examples, as the columns of a file or a run."""

import numpy as np
import pyarrow as pa

from kinwise.engine.arrays import Indices, blocks
from kinwise.engine.features.scores import Score, TokenWeights
from kinwise.engine.features.tokens import Bag
from kinwise.engine.threads import parallel_map
from kinwise.model.trained import Trained
from kinwise.services.queries.reasons import Explained, explained
from kinwise.services.queries.serving.batch import Batch

REASONS = 3
NAMES = pa.list_(pa.string())
# No table's name has it.
SEPARATOR = "\x1f"
_BLOCK = 4096  # The examples whose reasons one thread holds as Python's objects.


def name_of(table: str, key: str) -> str:
    """`key` has its parts joined by a comma and a space, as reasons give it."""
    return f"{table}{SEPARATOR}{key}"


def reason_columns(model: Trained, batch: Batch, outputs: Indices) -> pa.Table:
    """Return `reason1`, `effect1`, `named1`, `reason2` and so on, as a run stores them.

    The `key_names` are to be in the forest's memory, since threads cannot share the tables.
    """
    named_tables = [_tables_named(model, term) for term in model.reasoner.terms.terms]

    def names(each: Explained, n: int) -> list[str]:
        if not (tables := named_tables[each.terms[n]]):
            return []
        # The value of a pair of columns has both, and `sealed` drops whichever is no key.
        value = str(each.told[n].value)
        return [name_of(table, key) for table in tables for key in each.told[n].words or {value, *value.split(", ")}]

    def lines(block: slice) -> pa.Table:
        part, columns = batch.take(np.arange(block.start, block.stop)), {}
        found = list(explained(model, None, part, outputs[block], REASONS, with_rows=False))
        for n in range(REASONS):
            told = [each if n < len(each.told) else None for each in found]
            columns[f"reason{n + 1}"] = pa.array([each and each.told[n].text for each in told], pa.string())
            columns[f"effect{n + 1}"] = pa.array([each and each.effects[n] for each in told], pa.float64())
            columns[f"named{n + 1}"] = pa.array([each and names(each, n) for each in told], NAMES)
        return pa.table(columns)

    return pa.concat_tables(parallel_map(lines, blocks(len(batch), _BLOCK) or [slice(0, 0)]))


def keyed_bags(score: Score) -> list[Bag]:
    """Return those of a score's bags whose tokens are keys."""
    return [bag for bag in (score.scorer.bag, score.scorer.bag.paired) if bag and bag.reads == "key"]


def _tables_named(model: Trained, term: object) -> list[str]:
    """The tables whose rows a term's reasons name by key."""
    if not (isinstance(term, Score) and isinstance(term.scorer, TokenWeights)):
        return []
    return [bag.node_in(model.labels.root).identifiers[bag.column].table for bag in keyed_bags(term)]
