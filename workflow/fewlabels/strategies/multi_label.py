"""The candidates of `auto` with `multi_label`, and their weights."""

import numpy as np

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.strategies.round import Round

CANDIDATE_COUNT, COLD_START_CANDIDATE_COUNT = 400, 1000
# Only this many documents, the nearest to any boundary, are scored a second time.
SHORTLIST_SIZE = 2000
# Closeness peaks at this score, since a positive label is rarer and tells more than a negative one.
PEAK_SCORE = 0.2
# Closeness falls by a factor of e for each 1 / SHARPNESS of score.
SHARPNESS = 3.5


def select_multi_label_candidates(state: Round) -> tuple[Indices, Floats]:
    """Return the documents of the largest summed closeness to all boundaries, and those sums.

    A class counts by 1 / √(its predicted size). With no model or labels, all documents of a sample
    count equally: the names alone would overlook large classes whose names say little.
    """
    if state.model is None or len(state.labelled) == 0:
        sample = state.sample(state.unlabelled, max(COLD_START_CANDIDATE_COUNT, 2 * state.m))
        return sample, np.ones(len(sample))
    shortlist = state.nearest_hyperplane(max(SHORTLIST_SIZE, 2 * state.m))
    scores = state.model.scores(state.features[shortlist])
    class_weights = 1 / np.sqrt(1 + state.predicted.sum(axis=0))
    weights = np.exp(-SHARPNESS * np.abs(scores - PEAK_SCORE)) @ class_weights
    best = find_smallest_indices(-weights, max(CANDIDATE_COUNT, 2 * state.m))
    return shortlist[best], weights[best] / max(weights.max(), 1e-30)
