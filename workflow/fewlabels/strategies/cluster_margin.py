"""Cluster-Margin (Citovsky et al. 2021)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.strategies.geometry import (
    SAMPLE_SIZE,
    compute_squared_distances,
    iter_pairwise_chunks,
)
from fewlabels.strategies.round import Round


def cluster_margin(state: Round) -> Indices:
    """Spread the batch over the clusters of the documents with the smallest margin.

    The pool is clustered once. The margin is the gap between the two best scores, not between
    probabilities, and the clusters are of the features, not of a network's last layer.
    """
    if state.model is None:
        return state.sample(state.unlabelled, state.m)
    count = math.ceil(state.config.cluster_margin_candidates * state.m)
    candidates = state.rng.permutation(state.nearest_hyperplane(count))
    dendrogram = state.once(build_dendrogram)
    mean_size = state.config.cluster_margin_size
    clusters = dendrogram.assign_clusters(candidates, state.features, mean_size)
    return candidates[order_round_robin(clusters)[: state.m]]


def order_round_robin(clusters: Indices) -> Indices:
    """Return indices that visit the clusters in turn, from the smallest to the largest."""
    sizes = np.bincount(clusters)
    ranks = np.empty(len(clusters), np.intp)
    for cluster in np.flatnonzero(sizes):
        ranks[clusters == cluster] = np.arange(sizes[cluster])
    return np.lexsort((sizes[clusters], ranks))


@dataclass(frozen=True)
class Dendrogram:
    """A hierarchical clustering of the pool indices `sample`, as a SciPy linkage matrix."""

    sample: Indices
    linkage_matrix: Floats

    def assign_clusters(self, documents: Indices, pool: Vectors, mean_size: int) -> Indices:
        """Return each document's cluster, cutting the tree for a mean cluster size of `mean_size`.

        A document outside the sample joins the cluster at the least mean distance.
        """
        cluster_count = max(1, len(self.sample) // mean_size)
        sample_clusters = fcluster(self.linkage_matrix, cluster_count, "maxclust") - 1
        pool_clusters = np.full(len(pool), -1)
        pool_clusters[self.sample] = sample_clusters
        clusters = pool_clusters[documents]
        is_unsampled = clusters < 0
        if is_unsampled.any():
            points, weights = pool[self.sample], 1 / np.bincount(sample_clusters)[sample_clusters]
            averaging = csr_array((weights, (np.arange(len(sample_clusters)), sample_clusters)))
            clusters[is_unsampled] = np.concatenate(
                [
                    (np.sqrt(compute_squared_distances(chunk, points)) @ averaging).argmin(axis=1)
                    for chunk in iter_pairwise_chunks(pool[documents[is_unsampled]], len(points))
                ]
            )
        return clusters


def build_dendrogram(pool: Vectors, rng: np.random.Generator) -> Dendrogram:
    """Cluster a sample of the pool by average linkage."""
    sample = np.sort(rng.permutation(len(pool))[:SAMPLE_SIZE])
    points = pool[sample]
    distances = np.sqrt(squareform(compute_squared_distances(points, points), checks=False))
    return Dendrogram(sample, linkage(distances, "average"))
