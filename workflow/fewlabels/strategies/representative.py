"""The strategies that Xu et al. 2003 propose."""

import numpy as np

from fewlabels.base.arrays import Indices, find_smallest_indices
from fewlabels.models.kmeans import draw_plus_plus_seeds, fit_kmeans
from fewlabels.strategies.round import Round
from fewlabels.strategies.switch import find_switch_point

# A larger margin is sampled down to this size, which preserves its clusters.
MAX_CLUSTERED_COUNT = 10_000


def representative(state: Round) -> Indices:
    """Select the medoids of m clusters of the documents inside the margin (section 3.1)."""
    candidates = state.sample(_select_candidates(state), max(MAX_CLUSTERED_COUNT, 10 * state.m))
    if len(candidates) <= state.m:
        return state.nearest_hyperplane(state.m)
    points = state.features[candidates]
    seeds: Indices
    if state.config.kmeans_start == "random":
        seeds = state.rng.choice(len(points), state.m, replace=False)
    else:
        seeds = draw_plus_plus_seeds(points, state.m, state.rng)
    clusters = fit_kmeans(points, seeds, spherical=state.config.kmeans == "spherical")
    return candidates[clusters.medoids]


def _select_candidates(state: Round) -> Indices:
    """Return the `margin_fraction` of the margin's documents nearest the hyperplane, in pool order.

    The paper's method has the fraction 1.
    """
    inside = state.inside_margin()
    count = max(1, round(state.config.margin_fraction * len(inside)))
    if count >= len(inside):
        return inside
    return np.sort(inside[find_smallest_indices(state.distance[inside], count)])


def hybrid(state: Round) -> Indices:
    """Use `representative` until the in-margin count levels off, then `uncertainty` (§4.3)."""
    if find_switch_point(state.margin_counts(), state.config.hybrid_threshold) is None:
        return representative(state)
    return state.nearest_hyperplane(state.m)
