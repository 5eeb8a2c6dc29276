"""Up-weighting the few terms that indicate a class.

The dense view generalises a label to a whole subject. That misleads where one word defines the
class, as "wheat" does among stories on grain.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.examples import Examples

# The most that keywords add to a document's squared length of 1, on average.
KEYWORD_WEIGHT = 0.2
# A keyword has at least this much information, in nats. One more nat gives the full weight.
MIN_INFORMATION = 0.5
# A term's rate outside a class is smoothed toward its pool rate with this many pseudo-counts.
PRIOR_COUNT = 20
MAX_KEYWORD_COUNT = 300


def compute_term_rates(documents: Vectors) -> Floats:
    """Return the share of the documents that contain each term."""
    sparse = documents.sparse
    return np.bincount(sparse.indices, minlength=sparse.shape[1]) / len(documents)


def compute_term_information(
    counts: Floats,
    class_sizes: Indices,
    outside_counts: Floats,
    outside_sizes: Indices,
    pool_rates: Floats,
) -> Floats:
    """Return (f - q)·log(f / q) for terms with the rate f in a class and q outside; 0 if f < q."""
    # Subtracting half a standard error keeps most chance associations from becoming keywords.
    f = (counts - np.sqrt(counts) / 2) / class_sizes
    q = (outside_counts + PRIOR_COUNT * pool_rates) / (outside_sizes + PRIOR_COUNT) + 0.01
    return np.asarray((f - q) * np.log(f / q).clip(min=0))


def compute_information(examples: Examples, pool_rates: Floats) -> Floats:
    """Return each term's largest `compute_term_information` over the classes."""
    sparse, labels = examples.documents.sparse, examples.labels
    entry_labels = np.repeat(labels, np.diff(sparse.indptr))
    ones = np.ones(sparse.nnz, np.float32)
    class_term_counts = csr_array((ones, (entry_labels, sparse.indices))).tocoo()
    terms, counts = class_term_counts.col, class_term_counts.data
    class_sizes = np.bincount(labels)[class_term_counts.row]
    outside_counts = np.bincount(sparse.indices)[terms] - counts
    information = compute_term_information(
        counts, class_sizes, outside_counts, len(labels) - class_sizes, pool_rates[terms]
    )
    nats = np.zeros(sparse.shape[1])
    np.maximum.at(nats, terms, information)
    return nats


def upweight_keywords(examples: Examples, pool_rates: Floats) -> tuple[Examples, Floats]:
    """Return the examples with their keywords scaled up, and each dimension's scale factor."""
    sparse, dense = examples.documents.sparse, examples.documents.dense
    factors = np.ones(sparse.shape[1] + dense.shape[1], np.float32)
    if not sparse.nnz or (examples.labels == examples.labels[0]).all():
        return examples, factors
    excess = compute_information(examples, pool_rates) - MIN_INFORMATION
    keywords = np.flatnonzero(excess > 0)
    if len(keywords) == 0:
        return examples, factors
    keywords = keywords[find_smallest_indices(-excess[keywords], MAX_KEYWORD_COUNT)]
    columns, weights = sparse[:, keywords], excess[keywords]
    mean_square = (columns.power(2) @ weights**2).mean()
    weights *= min(weights.max(), 1) * np.sqrt(KEYWORD_WEIGHT / mean_square)
    factors[keywords] = np.hypot(1, weights)
    kernel = examples.kernel
    if kernel is not None:
        weighted_columns = columns.toarray() * weights
        kernel = kernel + weighted_columns @ weighted_columns.T
    return replace(
        examples, documents=examples.documents.scale_dimensions(factors), kernel=kernel
    ), factors
