"""Uncertainty herding (Bae et al. 2025), with the constants of the authors' code."""

import numpy as np
from scipy.special import softmax

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.vectors import Vectors
from fewlabels.strategies.geometry import (
    SAMPLE_SIZE,
    compute_min_squared_distances,
    compute_squared_distances,
    iter_pairwise_chunks,
    normalise_vectors,
)
from fewlabels.strategies.round import Round

HELD_OUT_SHARE = 0.3
# The authors search from 1 to 20, for overconfident networks. An SVM's scores are underconfident.
TEMPERATURES = np.geomspace(0.05, 20, 61)
# Squared distances below this are between duplicates, up to single-precision rounding.
DUPLICATE_DISTANCE = 1e-5


def uncertainty_herding(state: Round) -> Indices:
    """Add the document that most raises the pool's uncertainty-weighted coverage, m times.

    A document's coverage is its largest Gaussian similarity to a labelled one. Its uncertainty is
    1 - (p₁ - p₂) under a calibrated softmax of the model's scores, or 1 with no model. A large pool
    is sampled.
    """
    candidates = state.sample(state.unlabelled, max(SAMPLE_SIZE, state.m))
    documents = state.features[candidates]
    uncertainty = np.ones(len(candidates))
    if state.model is not None:
        temperature = fit_temperature(state, bin_count=len(state.model.classes))
        probabilities = softmax(state.model.scores(documents) / temperature, axis=1)
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        uncertainty -= first - second

    points = normalise_vectors(documents)
    labelled = normalise_vectors(state.features[state.labelled])
    width = compute_squared_radius(labelled)
    kernel = compute_squared_distances(points, points)
    np.fill_diagonal(kernel, 0)
    kernel /= -width
    np.exp(kernel, out=kernel)
    coverage = np.exp(-compute_min_squared_distances(points, labelled) / width)
    return candidates[select_greedily(kernel, coverage, uncertainty, state.m)]


def select_greedily(kernel: Floats, coverage: Floats, uncertainty: Floats, m: int) -> Indices:
    """Return `m` greedy picks. A gain can only fall, so only the best stale one is updated."""
    gains = np.full(len(kernel), np.inf)
    picks = []
    for _ in range(m):
        updated = set()
        while (best := int(gains.argmax())) not in updated:
            gains[best] = np.maximum(kernel[best] - coverage, 0) @ uncertainty
            updated.add(best)
        picks.append(best)
        gains[best] = -np.inf
        coverage = np.maximum(coverage, kernel[best])
    return np.array(picks)


def compute_squared_radius(labelled: Vectors) -> float:
    """Return the least squared distance between distinct labelled documents, or 1 if none."""
    minimum = np.inf
    for chunk in iter_pairwise_chunks(labelled, max(1, len(labelled))):
        squares = compute_squared_distances(chunk, labelled)
        minimum = float(squares.min(where=squares > DUPLICATE_DISTANCE, initial=minimum))
    return minimum if minimum < np.inf else 1.0


def fit_temperature(state: Round, bin_count: int) -> float:
    """Return the temperature that best calibrates a second model on its held-out labels."""
    order = state.rng.permutation(len(state.labelled))
    held_out, training = np.split(order, [int(HELD_OUT_SHARE * len(order))])
    if len(held_out) == 0:
        return 1.0
    model = state.classifier.fit(state.labelled[training], state.labels[training])
    if model is None:
        return 1.0
    scores = model.scores(state.features[state.labelled[held_out]])
    is_correct = model.classes[scores.argmax(axis=1)] == state.labels[held_out]
    confidences = (softmax(scores / t, axis=1).max(axis=1) for t in TEMPERATURES)
    errors = [compute_calibration_error(p, is_correct, bin_count) for p in confidences]
    return float(TEMPERATURES[np.argmin(errors)])


def compute_calibration_error(confidence: Floats, is_correct: Mask, bin_count: int) -> float:
    """Return the expected calibration error over `bin_count` equal-width bins of confidence."""
    bin_indices = np.ceil(confidence * bin_count).astype(np.intp)
    return float(np.abs(np.bincount(bin_indices, confidence - is_correct)).sum() / len(is_correct))
