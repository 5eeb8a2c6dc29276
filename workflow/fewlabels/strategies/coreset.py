"""Core-set (Sener and Savarese 2018)."""

import numpy as np

from fewlabels.base.arrays import Indices
from fewlabels.strategies.geometry import compute_min_squared_distances
from fewlabels.strategies.round import Round


def coreset(state: Round) -> Indices:
    """k-Center-Greedy: add the document farthest from all labelled and picked ones, m times.

    An SVM learns no representation, so distances are between the features. The paper's refinement
    by an integer program is left out: it needs every pair of documents.
    """
    pool, squared_norms = state.features, state.features.squared_norms
    min_distances = np.full(len(pool), -np.inf)
    to_labelled = compute_min_squared_distances(pool, pool[state.labelled])
    min_distances[state.unlabelled] = to_labelled[state.unlabelled]
    picks = []
    for _ in range(state.m):
        # Texts that share no term with a labelled one tie; rounding must not rank them.
        farthest = np.flatnonzero(min_distances >= min_distances.max() * (1 - 1e-9))
        pick = int(state.rng.choice(farthest))
        picks.append(pick)
        to_pick = squared_norms + squared_norms[pick] - 2 * pool.compute_similarities(pick)
        min_distances = np.minimum(min_distances, to_pick.clip(min=0))
        min_distances[pick] = -np.inf
    return np.array(picks)
