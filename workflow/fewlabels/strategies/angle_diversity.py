"""Angle diversity (Brinker 2003)."""

import numpy as np

from fewlabels.base.arrays import Indices
from fewlabels.strategies.geometry import compute_inverse_norms
from fewlabels.strategies.round import Round


def angle_diversity(state: Round) -> Indices:
    """Add the document of least λ·distance + (1 - λ)·(largest |cosine| with the batch), m times.

    The paper has two classes. With more, the distance is half the gap between the two best scores.
    """
    if state.model is None:
        return state.sample(state.unlabelled, state.m)
    inverse_norms = compute_inverse_norms(state.features)
    cost = np.full(len(state.features), np.inf)
    largest_cosine = np.zeros(len(state.features))
    weight, picks = state.config.angle_diversity_lambda, []
    cost[state.unlabelled] = weight * state.distance[state.unlabelled]
    for _ in range(state.m):
        pick = int(np.argmin(cost + (1 - weight) * largest_cosine))
        picks.append(pick)
        cost[pick] = np.inf
        cosine = state.features.compute_similarities(pick) * inverse_norms * inverse_norms[pick]
        largest_cosine = np.maximum(largest_cosine, np.abs(cosine))
    return np.array(picks)
