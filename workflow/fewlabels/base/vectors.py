"""Document vectors, stored as a sparse block of terms and a dense block of learned dimensions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from fewlabels.base import archive
from fewlabels.base.arrays import Floats, Indices

MAX_DIRECTION_ELEMENTS = 1_000_000


def normalise_rows(matrix: Floats) -> Floats:
    """Scale each row of `matrix` to length 1 in place, and return it. Zero rows stay zero."""
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-12)[:, None]
    return matrix


def _compute_sparse_gram(a: csr_array, b: csr_array) -> Floats:
    if not 50 <= min(a.shape[0], b.shape[0]) <= max(a.shape[0], b.shape[0]) <= 5000:
        return np.asarray((a @ b.T).toarray())
    # Terms that many pairs share are nearly dense, and BLAS multiplies them far faster.
    pair_counts = np.bincount(a.indices, minlength=a.shape[1])
    pair_counts *= np.bincount(b.indices, minlength=a.shape[1])
    is_frequent = pair_counts > a.shape[0] * b.shape[0] / 900
    is_rare = (pair_counts > 0) & ~is_frequent
    products = a[:, is_frequent].toarray() @ b[:, is_frequent].toarray().T
    return np.asarray(products + (a[:, is_rare] @ b[:, is_rare].T).toarray())


@dataclass(frozen=True)
class Vectors:
    """A matrix with one row per document, in two blocks. Either block may have no columns.

    Keeping the blocks apart lets BLAS multiply the dense one. A *direction* is a dense column
    over all dimensions, sparse block first: a hyperplane's normal, or a cluster's centre.
    """

    sparse: csr_array
    dense: Floats

    @classmethod
    def from_matrix(cls, matrix: Any) -> Self:
        """Wrap a SciPy sparse matrix or a NumPy array."""
        row_count = matrix.shape[0]
        if isinstance(matrix, np.ndarray):
            return cls(csr_array((row_count, 0)), matrix)
        return cls(csr_array(matrix), np.empty((row_count, 0), np.float32))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**archive.load_computed(path))

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: Indices | slice) -> Vectors:
        return Vectors(self.sparse[rows], self.dense[rows])

    def append_rows(self, other: Vectors) -> Vectors:
        """Return these documents followed by those of `other`."""
        sparse = vstack([self.sparse, other.sparse], format="csr")
        return Vectors(sparse, np.vstack([self.dense, other.dense]))

    def scale_dimensions(self, factors: Floats) -> Vectors:
        """Return a copy with each dimension multiplied by its element of `factors`."""
        sparse = self.sparse
        parts = sparse.data * factors[sparse.indices], sparse.indices, sparse.indptr
        dense = self.dense * factors[sparse.shape[1] :]
        return Vectors(csr_array(parts, shape=sparse.shape), dense)

    def iter_chunks(self, chunk_size: int) -> Iterator[Vectors]:
        """Yield consecutive chunks of at most `chunk_size` documents."""
        if len(self) <= chunk_size:
            yield self
        else:
            for start in range(0, len(self), chunk_size):
                yield self[start : start + chunk_size]

    @cached_property
    def squared_norms(self) -> Floats:
        dense = np.einsum("ij,ij->i", self.dense, self.dense)
        return np.asarray(self.sparse.power(2).sum(axis=1) + dense)

    def gram(self, other: Vectors) -> Floats:
        """Return the inner products of these documents (rows) with those of `other` (columns)."""
        products = _compute_sparse_gram(self.sparse, other.sparse)
        if self.dense.size:
            products += self.dense @ other.dense.T
        return products

    def compute_weighted_sums(self, weights: Floats) -> Floats:
        """Return one direction per column of `weights`: the weighted sum of the documents."""
        sparse, term_count = self.sparse, self.sparse.shape[1]
        if self.dense.size:
            # Padding with empty columns allocates the full result once, so no large array is
            # copied.
            shape = len(self), term_count + self.dense.shape[1]
            sparse = csr_array((sparse.data, sparse.indices, sparse.indptr), shape)
        directions: Floats = sparse.T @ weights.astype(sparse.dtype, copy=False)
        if self.dense.size:
            directions[term_count:] = self.dense.T @ weights.astype(self.dense.dtype)
        return directions

    def project(self, directions: Floats) -> Floats:
        """Return the inner products of the documents (rows) with `directions` (columns)."""
        term_count = self.sparse.shape[1]
        # SciPy would otherwise copy the whole block into the directions' precision.
        term_directions = directions[:term_count].astype(self.sparse.dtype, copy=False)
        products: Floats = self.sparse @ term_directions
        if self.dense.size:
            products += self.dense @ directions[term_count:].astype(self.dense.dtype)
        return products

    def compute_gram_columns(self, start: int, stop: int) -> Floats:
        """Return `self.gram(self[start:stop])`, computed faster if the slice is short."""
        sparse, count = self.sparse, stop - start
        term_count = sparse.shape[1]
        if count > 1 and count * term_count > MAX_DIRECTION_ELEMENTS:
            return self.gram(self[start:stop])
        # For a few documents, a dense copy is faster than SciPy's sparse product.
        directions = np.zeros((term_count + self.dense.shape[1], count), sparse.dtype)
        indptr = sparse.indptr[start : stop + 1]
        entries, columns = slice(indptr[0], indptr[-1]), np.arange(count).repeat(np.diff(indptr))
        directions[sparse.indices[entries], columns] = sparse.data[entries]
        directions[term_count:] = self.dense[start:stop].T
        return self.project(directions)

    def compute_similarities(self, row: int) -> Floats:
        """Return the inner product of every document with the document at index `row`."""
        return self.compute_gram_columns(row, row + 1)[:, 0]

    def matrix(self) -> Any:
        """Return both blocks as one sparse matrix, or the dense block if there are no terms."""
        if not self.sparse.shape[1]:
            return self.dense
        return hstack([self.sparse, csr_array(self.dense)], format="csr")

    def append_dense_block(self, dense: Floats, share: float) -> Vectors:
        """Return the sparse block with `dense`, weighted as `share` of every inner product."""
        sparse = self.sparse
        parts = sparse.data * (1 - share) ** 0.5, sparse.indices, sparse.indptr
        return Vectors(csr_array(parts, shape=sparse.shape), dense * share**0.5)
