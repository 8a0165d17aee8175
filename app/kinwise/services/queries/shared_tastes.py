"""A taste in real terms: which products, genres or the like two examples both hold, or only one."""

import numpy as np

from kinwise.engine.arrays import Indices
from kinwise.engine.features.scores import Taste
from kinwise.engine.features.tokens import Counts
from kinwise.model.wording.names import listed, quoted
from kinwise.services.queries.serving.batch import Batch
from kinwise.services.queries.serving.served_model import ServedModel
from kinwise.services.queries.tellers import key_names

_NAMED = 3  # The shared things that are named, so that it stays one line.


def shared_taste(served: ServedModel, taste: Taste, query: Batch, neighbours: Batch) -> tuple[str, list[str]]:
    """Return how many things the query holds and, for each neighbour, how many of its own are among them.

    Those that are named count most in both tastes: they are rare, or held often.
    """
    ours, theirs = (taste.bag.counts(each.examples.forest, each.examples.rows) for each in (query, neighbours))
    held, vocabulary = ours.matrix[[0]], taste.vocabulary
    tokens = ours.tokens[held.indices]
    places = np.minimum(np.searchsorted(vocabulary.tokens, tokens), len(vocabulary.tokens) - 1)
    rarity = np.where(vocabulary.tokens[places] == tokens, vocabulary.rarity[places], vocabulary.rarity.max())
    told = []
    for n in range(len(neighbours)):
        other = theirs.matrix[[n]]
        _, a, b = np.intersect1d(tokens, theirs.tokens[other.indices], return_indices=True)
        merits = rarity[a] * (1 + np.log(np.minimum(held.data[a], other.data[b])))
        names = [
            _name(served, taste, query, ours, column)
            for column in held.indices[a[np.argsort(-merits, kind="stable")[:_NAMED]]]
        ]
        such = f"{', such as' if len(a) > _NAMED else ':'} {listed(names)}" if names else ""
        told.append(f"{other.nnz:,} in all, {f'{len(a):,}' if len(a) else 'none'} shared{such}")
    return f"{held.nnz:,} in all", told


def own_tastes(served: ServedModel, taste: Taste, rows: Batch, positions: Indices, neighbours: Indices) -> list[str]:
    """Say which of its things each of some `rows` shares with none of its neighbours; nothing if it shares all.

    Those that it holds most often are named.
    """
    read, places = np.unique(np.column_stack([positions, neighbours]), return_inverse=True)
    counts, told = taste.bag.counts(rows.examples.forest, rows.examples.rows[read]), []
    tokens, times, starts = counts.matrix.indices, counts.matrix.data, counts.matrix.indptr
    for own, *others in places.reshape(len(positions), -1).tolist():
        held = np.arange(starts[own], starts[own + 1])
        theirs = [tokens[starts[other] : starts[other + 1]] for other in others]
        alone = held[~np.isin(tokens[held], np.concatenate(theirs))] if theirs else held[:0]
        first = alone[np.argsort(-times[alone], kind="stable")[:_NAMED]]
        names = listed([_name(served, taste, rows, counts, column) for column in tokens[first].tolist()])
        such = ", such as" if len(alone) > _NAMED else ":"
        told.append(names and f"{len(held):,} in all, {len(alone):,} that no similar row has{such} {names}")
    return told


def _name(served: ServedModel, taste: Taste, batch: Batch, counts: Counts, column: int) -> str:
    if taste.bag.reads != "key":
        return quoted(counts.names[column])
    key, name = key_names(served.model, served.readable_tables, batch, taste.bag).of(float(counts.tokens[column]))
    return f"{quoted(name)} ({key})" if name else key
