"""A taste in real terms: which products, genres or the like two examples both hold."""

import numpy as np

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


def _name(served: ServedModel, taste: Taste, batch: Batch, counts: Counts, column: int) -> str:
    if taste.bag.reads != "key":
        return quoted(counts.names[column])
    key, name = key_names(served, batch, taste.bag).of(float(counts.tokens[column]))
    return f"{quoted(name)} ({key})" if name else key
