"""TypiClust (Hacohen et al. 2022), as in the authors' code."""

import numpy as np

from fewlabels.base.arrays import Indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.kmeans import draw_plus_plus_seeds, fit_kmeans
from fewlabels.strategies.geometry import SAMPLE_SIZE, compute_squared_distances
from fewlabels.strategies.round import Round

MAX_CLUSTERS = 500
SMALL_CLUSTER_SIZE = 5


def typiclust(state: Round) -> Indices:
    """Select the most typical document of each cluster in turn: fewest labels first, then largest.

    There is one cluster for each label so far or in this round. The model is not used: the features
    replace the paper's self-supervised representation. A large pool is sampled.
    """
    candidates = state.sample(state.unlabelled, max(SAMPLE_SIZE, state.m))
    points = _drop_absent_terms(state.features[np.concatenate([candidates, state.labelled])])
    k = min(len(state.labelled) + state.m, MAX_CLUSTERS)
    assignments = fit_kmeans(
        points, draw_plus_plus_seeds(points, k, state.rng), spherical=False
    ).assignments

    sizes = np.bincount(assignments, minlength=k)
    label_counts = np.bincount(assignments[len(candidates) :], minlength=k)
    candidate_clusters = assignments[: len(candidates)].copy()
    # The order is fixed for the batch, and a cluster is visited once per candidate in it. Small
    # clusters, which the authors drop, are used only when the others are exhausted.
    order = np.lexsort((-sizes, label_counts))
    visits = np.repeat(order, (sizes - label_counts)[order])
    visit_ranks = np.concatenate([np.arange(count) for count in (sizes - label_counts)[order]])
    picks = []
    visits = visits[np.lexsort((visit_ranks, sizes[visits] <= SMALL_CLUSTER_SIZE))]
    for cluster in visits[: state.m]:
        members = np.flatnonzero(candidate_clusters == cluster)
        picks.append(members[find_most_typical(points[members], state.config.typiclust_neighbours)])
        candidate_clusters[picks[-1]] = -1
    return candidates[picks]


def find_most_typical(cluster: Vectors, neighbour_count: int) -> int:
    """Return the member with the least mean squared distance to its nearest neighbours.

    `neighbour_count` is capped at half the cluster's size.
    """
    neighbour_count = min(neighbour_count, len(cluster) // 2)
    squares = compute_squared_distances(cluster, cluster)
    np.fill_diagonal(squares, 0)
    squares.partition(neighbour_count, axis=1)
    return int(squares[:, : neighbour_count + 1].sum(axis=1).argmin())


def _drop_absent_terms(points: Vectors) -> Vectors:
    """Drop the terms that no point contains, since k-means stores a value per cluster and term."""
    frequencies = np.bincount(points.sparse.indices, minlength=points.sparse.shape[1])
    return Vectors(points.sparse[:, np.flatnonzero(frequencies)], points.dense)
