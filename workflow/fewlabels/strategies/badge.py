"""BADGE: batch active learning by diverse gradient embeddings (Ash et al. 2020)."""

import numpy as np
from scipy.special import expit, softmax

from fewlabels.base.arrays import Indices
from fewlabels.strategies.round import Round


def badge(state: Round) -> Indices:
    """Select k-means++ seeds among the loss gradients at the predicted labels, longest first.

    The hinge loss has the same gradient throughout the margin, so the loss is the paper's
    cross-entropy, on the softmax of the model's own scores. A gradient is the outer product of
    residuals and features. It is never formed: ⟨r ⊗ x, s ⊗ z⟩ = ⟨r, s⟩⟨x, z⟩.
    """
    if state.model is None:
        return state.sample(state.unlabelled, state.m)
    pool = state.features
    scores = state.model.scores(pool)
    if state.is_multi_label:
        # Each class is a softmax of two scores, +score and -score.
        residuals = expit(2 * scores) - (scores > 0)
    else:
        residuals = softmax(scores, axis=1)
        residuals[np.arange(len(pool)), residuals.argmax(axis=1)] -= 1
    squared_norms = np.einsum("ij,ij->i", residuals, residuals) * pool.squared_norms

    is_available = np.zeros(len(pool), bool)
    is_available[state.unlabelled] = True
    squared_distances = np.full(len(pool), np.inf)
    picks = [int(state.unlabelled[squared_norms[state.unlabelled].argmax()])]
    while len(picks) < state.m:
        last = picks[-1]
        is_available[last] = False
        products = (residuals @ residuals[last]) * pool.compute_similarities(last)
        to_last = squared_norms + squared_norms[last] - 2 * products
        squared_distances = np.minimum(squared_distances, to_last)
        # The floor makes the draw uniform once only duplicates of the picks are left.
        weights = is_available * np.maximum(squared_distances, 1e-30)
        picks.append(int(state.rng.choice(len(pool), p=weights / weights.sum())))
    return np.array(picks)
