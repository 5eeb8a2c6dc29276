"""Each class's own keywords in a multi-label task, as features for its regression."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fewlabels.base.arrays import Floats, Indices, LabelMatrix
from fewlabels.models.keywords import compute_term_information

KEYWORDS_PER_CLASS = 10
# The most that a class's keywords add to the squared length of a document that has them all.
KEYWORD_WEIGHT = 0.2
# The factor on the information of a term that is in the class's name.
NAME_TERM_FACTOR = 2


@dataclass(frozen=True)
class ClassKeywords:
    """Term indices and their scale factors, with a row for each class. Padding has the factor 0."""

    terms: Indices
    factors: Floats

    def compute_features(self, sparse: csr_array) -> Floats:
        """Return the scaled term weights, with the shape (classes, documents, keywords)."""
        columns = sparse[:, self.terms.ravel()].astype(np.float32).toarray()
        return np.asarray((columns.reshape(-1, *self.terms.shape) * self.factors).swapaxes(0, 1))


def select_class_keywords(
    sparse: csr_array, labels: LabelMatrix, name_terms: csr_array, pool_rates: Floats
) -> ClassKeywords:
    """Return the terms of `sparse` with the most information on each column of `labels`.

    `name_terms` has a row for each class, and `pool_rates` each term's share of the pool.
    """
    shape = labels.shape[1], KEYWORDS_PER_CLASS
    keywords, information = np.zeros(shape, np.intp), np.zeros(shape, np.float32)
    presence = csr_array(
        (np.ones(sparse.nnz, np.float32), sparse.indices, sparse.indptr), sparse.shape
    )
    inside, unknown = (csr_array(mask.T) @ presence for mask in (labels > 0, labels < 0))
    totals = np.bincount(sparse.indices, minlength=sparse.shape[1])
    pairs = inside.tocoo()
    if pairs.nnz:
        classes, terms, counts = pairs.row, pairs.col, pairs.data
        unknown.sort_indices()
        outside_counts = totals[terms] - counts - unknown[classes, terms]
        class_sizes, outside_sizes = ((labels == value).sum(axis=0)[classes] for value in (1, 0))
        nats = compute_term_information(
            counts, class_sizes, outside_counts, outside_sizes, pool_rates[terms]
        )
        nats *= np.where(name_terms[classes, terms] > 0, NAME_TERM_FACTOR, 1)
        for index in np.flatnonzero(np.diff(inside.indptr)):
            entries = slice(*inside.indptr[index : index + 2])
            best = np.lexsort((terms[entries], -nats[entries]))[:KEYWORDS_PER_CLASS]
            keywords[index, : len(best)] = terms[entries][best]
            information[index, : len(best)] = nats[entries][best]
    squares = np.bincount(sparse.indices, sparse.data**2, sparse.shape[1]) / np.maximum(totals, 1)
    lengths = np.sqrt((information**2 * squares[keywords]).sum(axis=1, keepdims=True))
    scales = np.minimum(information[:, :1], 1) * KEYWORD_WEIGHT**0.5 / np.maximum(lengths, 1e-6)
    return ClassKeywords(keywords, (information * scales).astype(np.float32))
