"""Information density (Settles and Craven 2008)."""

import numpy as np
from scipy.special import entr

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.strategies.calibration import fit_round_calibration
from fewlabels.strategies.geometry import iter_pairwise_chunks, normalise_vectors
from fewlabels.strategies.round import Round

REFERENCE_COUNT = 1000


def information_density(state: Round) -> Indices:
    """Select the m documents with the largest entropy · density^β."""
    if state.model is None:
        return state.sample(state.unlabelled, state.m)
    probabilities = fit_round_calibration(state, state.model).compute_probabilities
    scores = map(state.model.scores, iter_pairwise_chunks(state.features, len(state.model.classes)))
    entropy = np.concatenate([entr(probabilities(chunk)).sum(axis=1) for chunk in scores])
    utility = entropy * state.once(compute_density) ** state.config.information_density_beta
    return state.unlabelled[find_smallest_indices(-utility[state.unlabelled], state.m)]


def compute_density(pool: Vectors, rng: np.random.Generator) -> Floats:
    """Return each document's mean cosine with the pool.

    The paper's features are never negative. Centred ones would have a mean cosine near 0, of either
    sign, so a negative cosine counts as 0. That mean takes every pair, so it is over a sample.
    """
    pool = normalise_vectors(pool)
    if (pool.sparse.data >= 0).all() and (pool.dense >= 0).all():
        return pool.project(pool.compute_weighted_sums(np.full((len(pool), 1), 1 / len(pool))))[
            :, 0
        ]
    references = pool[rng.permutation(len(pool))[:REFERENCE_COUNT]]
    chunks = iter_pairwise_chunks(pool, len(references))
    return np.concatenate([chunk.gram(references).clip(min=0).mean(axis=1) for chunk in chunks])
