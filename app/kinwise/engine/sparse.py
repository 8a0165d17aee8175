"""Sparse matrices whose products stay sparse, because each factor keeps only the largest entries of its rows."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from kinwise.engine.arrays import Flags, Indices, Singles, blocks, indices, offsets_of
from kinwise.engine.kernels import sparse
from kinwise.engine.threads import parallel_map

Sparse: TypeAlias = csr_array

BLOCK = 256  # The rows of a product that are whole at one time.


def singles(values: ArrayLike) -> Singles:
    return np.ascontiguousarray(values, dtype=np.float32)


def matrix(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Sparse:
    """1 at each of these places, however often it is given."""
    counts = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    return filled(counts, np.ones(counts.nnz))


def filled(pattern: Sparse, values: ArrayLike) -> Sparse:
    """The same entries with other values."""
    return csr_array((singles(values), pattern.indices, pattern.indptr), pattern.shape)


def sizes(entries: Sparse) -> Indices:
    return indices(np.diff(entries.indptr))


def rows_of(entries: Sparse) -> Indices:
    """Each entry's row."""
    return np.repeat(np.arange(entries.shape[0]), sizes(entries))


def columns_in(entries: Sparse, row: int) -> Indices:
    return indices(entries.indices[entries.indptr[row] : entries.indptr[row + 1]])


def only(entries: Sparse, kept: Flags) -> Sparse:
    return csr_array((entries.data[kept], entries.indices[kept], offsets_of(kept)[entries.indptr]), entries.shape)


def top(entries: Sparse, k: int) -> Sparse:
    """The k largest positive entries of each row.

    >>> top(csr_array([[3, 1, 2, 2], [0, 0, 5, 0]]), 2).toarray().tolist()
    [[3, 0, 2, 0], [0, 0, 5, 0]]
    """
    return only(entries, sparse.largest(indices(entries.indptr), singles(entries.data), k))


def values_at(entries: Sparse, asked: Sparse) -> Singles:
    """The value at each entry of `asked`, which has the same shape."""
    assert entries.shape == asked.shape
    own = indices(entries.indptr), indices(entries.indices), singles(entries.data)
    return sparse.values_at(*own, indices(asked.indptr), indices(asked.indices), entries.shape[1])


def without(entries: Sparse, others: Sparse) -> Sparse:
    return only(entries, values_at(others, entries) == 0)


def without_own(entries: Sparse, own: Indices) -> Sparse:
    """Without column own[r] in row r."""
    return only(entries, entries.indices != own[rows_of(entries)])


def unit_rows(entries: Sparse) -> Sparse:
    rows = rows_of(entries)
    lengths = np.sqrt(np.bincount(rows, entries.data**2, entries.shape[0]))
    return filled(entries, entries.data / np.maximum(lengths, 1e-30)[rows])


def transposed(entries: Sparse) -> Sparse:
    return entries.T.tocsr()


def top_of_product(left: Sparse, right: Sparse, k: int) -> Sparse:
    """top(left · right, k), a block of rows at a time."""
    parts = parallel_map(lambda part: top(left[part] @ right, k), blocks(left.shape[0], BLOCK) or [slice(0)])
    return vstack(parts, format="csr")
