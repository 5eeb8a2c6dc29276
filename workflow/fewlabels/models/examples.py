"""Training examples with their kernel (Gram) matrix, and a cache of that matrix."""

from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.svm import MAX_KERNEL_ROWS, MAX_KERNEL_WORK


@dataclass(frozen=True)
class Examples:
    """Labelled documents. `kernel` is their Gram matrix, or None if it would be too large."""

    documents: Vectors
    labels: Indices
    kernel: Floats | None

    def append_examples(self, documents: Vectors, labels: Indices) -> Examples:
        if len(labels) == 0:
            return self
        all_documents, kernel = self.documents.append_rows(documents), None
        if self.kernel is not None:
            kernel = _extend_kernel(self.kernel, all_documents.gram(documents))
        return Examples(all_documents, np.concatenate([self.labels, labels]), kernel)

    def select_class(self, class_index: int) -> Examples:
        """Return the binary examples of one column of a LabelMatrix, without the unknown ones."""
        labels = self.labels[:, class_index].astype(np.intp)
        known = np.flatnonzero(labels != UNKNOWN_LABEL)
        if len(known) == len(labels):
            return Examples(self.documents, labels, self.kernel)
        kernel = None if self.kernel is None else self.kernel[np.ix_(known, known)]
        return Examples(self.documents[known], labels[known], kernel)


class KernelCache:
    """Caches the Gram matrix of the labelled documents, so that a batch adds only its own rows."""

    def __init__(self, pool: Vectors, *, use_kernel: bool = True) -> None:
        self._pool, self._max_row_count = pool, MAX_KERNEL_ROWS if use_kernel else -1
        self._cached_rows: Indices = np.empty(0, np.intp)
        self._kernel: Floats = np.empty((0, 0))

    def get_examples(self, rows: Indices, labels: Indices) -> Examples:
        """Return the pool's `rows` as examples, extending the cache if they extend its rows."""
        documents, row_count = self._pool[rows], len(rows)
        class_count = labels.shape[1] if labels.ndim == 2 else np.count_nonzero(np.bincount(labels))
        if row_count > self._max_row_count or row_count * class_count > MAX_KERNEL_WORK:
            return Examples(documents, labels, None)
        return Examples(documents, labels, self.get_kernel(rows, documents))

    def get_kernel(self, rows: Indices, documents: Vectors) -> Floats:
        """Return the Gram matrix of `documents`, which are the pool's `rows`. Do not modify it."""
        cached_count, row_count = len(self._cached_rows), len(rows)
        if np.array_equal(rows[:cached_count], self._cached_rows):
            if row_count > cached_count:
                new_columns = documents.compute_gram_columns(cached_count, row_count)
                self._kernel = _extend_kernel(self._kernel, new_columns)
                self._cached_rows = rows.copy()
            return self._kernel
        cache_index_of = np.full(len(self._pool), -1)
        cache_index_of[self._cached_rows] = np.arange(cached_count)
        indices = cache_index_of[rows]
        is_cached = (indices >= 0).all()
        kernel = self._kernel[np.ix_(indices, indices)] if is_cached else documents.gram(documents)
        return kernel.astype(np.float64, copy=False)


def _extend_kernel(kernel: Floats, new_columns: Floats) -> Floats:
    """Return the symmetric `kernel` with `new_columns` and the matching rows appended."""
    cached_count, row_count = len(kernel), len(new_columns)
    extended = np.empty((row_count, row_count))
    extended[:cached_count, :cached_count] = kernel
    extended[:, cached_count:] = new_columns
    extended[cached_count:, :cached_count] = new_columns[:cached_count].T
    return extended
