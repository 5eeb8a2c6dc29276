"""Class centres in the pool: one expectation-maximisation step from a model's scores."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from fewlabels.base.arrays import Floats
from fewlabels.base.vectors import Vectors

# The inverse temperature of the memberships, for scores with a spread of 1.
INVERSE_TEMPERATURE = 4


class Centres(NamedTuple):
    """A hyperplane for each class, which scores a document's nearness to the class's centre μ.

    The score of x is (x·μ - μ·μ/2) / |μ|: a spherical Gaussian's log-likelihood, scaled to be like
    a cosine.
    """

    normals: Floats
    biases: Floats
    held_out_products: Floats
    """Each labelled document's products with `normals`, as if it were not a member of its class."""
    anchors: Vectors
    """Each centre as a document. It has no terms, since a centre has nearly all of them."""


def compute_class_centres(
    unlabelled: Vectors, scores: Floats, labelled: Vectors, targets: Floats, metric: Floats
) -> Centres:
    """Return the centres, given a model's `scores` of `unlabelled` and the one-hot `targets`.

    `metric` weights the dimensions in every inner product.
    """
    memberships = np.vstack([_compute_memberships(scores), targets])
    memberships /= np.maximum(memberships.sum(axis=0), 1e-12)
    normals = unlabelled.append_rows(labelled).compute_weighted_sums(memberships)
    lengths = np.sqrt(np.einsum("ij,ij,i->j", normals, normals, metric)) + 1e-6
    normals /= lengths
    term_count = labelled.sparse.shape[1]
    no_terms = csr_array((len(lengths), term_count), dtype=labelled.sparse.dtype)
    anchors = Vectors(no_terms, normals[term_count:].T.copy())
    normals *= metric[:, None]
    own_shares = memberships[len(unlabelled) :]
    own_products = labelled.scale_dimensions(np.sqrt(metric)).squared_norms[:, None] / lengths
    products = labelled.project(normals) - own_shares * own_products
    # A class's only member leaves nothing to compare with, and gets a product of 0.
    return Centres(normals, -lengths / 2, products / np.maximum(1 - own_shares, 0.1), anchors)


def measure_spread(scores: Floats) -> float:
    """Return the root mean square of the deviations of `scores` from their row's mean."""
    return float(np.sqrt(scores.var(axis=1).mean()))


def _compute_memberships(scores: Floats) -> Floats:
    """Return each document's weight in each centre, at most 1. Class sizes are unconstrained."""
    if not len(scores):
        return scores
    standardised = (scores - scores.mean(axis=1, keepdims=True)) / (measure_spread(scores) + 1e-9)
    memberships: Floats = softmax(INVERSE_TEMPERATURE * standardised, axis=1)
    # Some documents belong to no known class, so those with the highest scores get the most weight.
    excess = np.maximum(standardised, 1e-3)
    memberships *= excess / excess.max(axis=0)
    # Subnormal numbers would slow every product.
    memberships[memberships < 1e-12] = 0
    return memberships
