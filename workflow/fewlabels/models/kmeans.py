"""k-means with medoids, by inner product or by distance, on sparse and dense vectors alike.

scikit-learn's KMeans has no inner-product form, and on a margin's worth of documents it takes
several times as long as the rest of a round.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.models import lloyd

MAX_ITERATIONS = 100
# Iteration stops once under this share of the documents moves. Up to 1,000 documents, that is full
# convergence.
MIN_MOVED_SHARE = 0.001


@dataclass(frozen=True)
class Clusters:
    assignments: Indices
    """Each document's cluster index."""
    medoids: Indices
    """A distinct document for each cluster: the member nearest its centre."""


def draw_plus_plus_seeds(
    points: Vectors, k: int, rng: np.random.Generator, weights: Floats | None = None
) -> Indices:
    """Draw `k` distinct seeds, each in proportion to its squared distance from earlier ones."""
    norms = points.squared_norms
    point_weights = np.ones(len(points)) if weights is None else weights
    min_distances = np.full(len(points), np.inf)
    draw_weights, seeds = point_weights, np.empty(k, np.intp)
    for i in range(k):
        seeds[i] = seed = draw_index(draw_weights, seeds[:i], rng)
        to_seed = norms + norms[seed] - 2 * points.compute_similarities(seed)
        min_distances = np.minimum(min_distances, to_seed)
        draw_weights = point_weights * min_distances
    return seeds


def draw_index(weights: Floats, excluded: Indices, rng: np.random.Generator) -> int:
    """Draw an index outside `excluded` in proportion to `weights`, or uniformly if all are 0."""
    weights = np.maximum(weights, 1e-30)
    weights[excluded] = 0
    cumulative = np.cumsum(weights)
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], side="right"))


def fit_kmeans(
    points: Vectors, seeds: Indices, *, spherical: bool, weights: Floats | None = None
) -> Clusters:
    """Run Lloyd's algorithm from the documents `seeds`; by inner product if `spherical`."""
    k, sparse, dense = len(seeds), points.sparse, points.dense
    weights = np.ones(len(points)) if weights is None else weights.astype(np.float64)
    csr_arrays = (
        sparse.indptr.astype(np.uint64),
        sparse.indices.astype(np.uint32),
        np.ascontiguousarray(sparse.data),
    )
    width = next((width for width in lloyd.BLOCK_WIDTHS if width >= k), lloyd.BLOCK_WIDTHS[-1])
    block_count = -(-k // width)
    term_sums = np.zeros((block_count, sparse.shape[1], width))
    products = np.zeros((len(points), block_count * width))
    assignments, nearest = np.full((2, len(points)), -1)
    nearest[seeds] = np.arange(k)
    similarities = np.empty(len(points))
    for _ in range(MAX_ITERATIONS):
        if dense.size:
            assigned = np.flatnonzero(nearest >= 0)
            membership = csr_array(
                (weights[assigned], (nearest[assigned], assigned)), (k, len(points))
            )
            products[:, :k] = dense @ (membership.astype(dense.dtype) @ dense).T
        else:
            products.fill(0)
        lloyd.update_products(*csr_arrays, weights, assignments, nearest, term_sums, products)
        moved_count = lloyd.assign_clusters(
            products, weights, assignments, k, spherical, nearest, similarities
        )
        if moved_count < MIN_MOVED_SHARE * len(points):
            break
    if not spherical:
        similarities -= points.squared_norms / 2
    return Clusters(nearest, _find_medoids(nearest, similarities, k))


def _find_medoids(assignments: Indices, similarities: Floats, k: int) -> Indices:
    """Return each cluster's closest member, or a document far from any centre if it is empty."""
    # Both members of a pair are equally close, and rounding must not decide between them.
    order = np.argsort(-similarities.round(9), kind="stable")
    _, first = np.unique(assignments[order], return_index=True)
    non_medoids = np.delete(order, first)[::-1]
    return np.concatenate([order[first], non_medoids[: k - len(first)]])
