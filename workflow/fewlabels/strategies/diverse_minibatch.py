"""Diverse mini-batch active learning (Zhdanov 2019)."""

import numpy as np

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.kmeans import draw_index, fit_kmeans
from fewlabels.strategies.calibration import fit_round_calibration
from fewlabels.strategies.geometry import compute_squared_distances, iter_pairwise_chunks
from fewlabels.strategies.round import Round

MIN_WEIGHT = 1e-6


def diverse_minibatch(state: Round) -> Indices:
    """Cluster the β·m most informative documents by weighted k-means, and select the m medoids.

    Informativeness, which is also the weight, is 1 - (p₁ - p₂).
    """
    if state.model is None:
        return state.sample(state.unlabelled, state.m)
    probabilities = fit_round_calibration(state, state.model).compute_probabilities
    scores = map(state.model.scores, iter_pairwise_chunks(state.features, len(state.model.classes)))
    top_two = (np.sort(probabilities(chunk))[:, -2:] for chunk in scores)
    gaps = np.concatenate([np.diff(chunk)[:, 0] for chunk in top_two])
    count = state.config.diverse_minibatch_beta * state.m
    candidates = state.unlabelled[find_smallest_indices(gaps[state.unlabelled], count)]
    points, weights = state.features[candidates], np.maximum(1 - gaps[candidates], MIN_WEIGHT)
    seeds = draw_greedy_seeds(points, state.m, state.rng, weights)
    return candidates[fit_kmeans(points, seeds, spherical=False, weights=weights).medoids]


def draw_greedy_seeds(
    points: Vectors, k: int, rng: np.random.Generator, weights: Floats
) -> Indices:
    """Draw k-means++ seeds, keeping the best of a few draws for each, as scikit-learn does.

    Among sparse texts the clusters hardly move from their seeds, so this decides their quality.
    """
    seeds = np.array([draw_index(weights, np.empty(0, np.intp), rng)])
    min_distances = compute_squared_distances(points[seeds], points)[0]
    while len(seeds) < k:
        draw_weights, draw_count = weights * min_distances, 2 + int(np.log(k))
        drawn = np.array([draw_index(draw_weights, seeds, rng) for _ in range(draw_count)])
        new_distances = np.minimum(min_distances, compute_squared_distances(points[drawn], points))
        best = (new_distances @ weights).argmin()
        seeds, min_distances = np.append(seeds, drawn[best]), new_distances[best]
    return seeds
