"""The recommended strategy. docs/label-savings.md has the evidence."""

import numpy as np

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.strategies.geometry import iter_pairwise_chunks
from fewlabels.strategies.multi_label import select_multi_label_candidates
from fewlabels.strategies.round import Round

BINARY_CANDIDATE_COUNT, MULTICLASS_CANDIDATE_COUNT = 100, 300
COLD_START_CANDIDATE_COUNT, EXPLORATION_CANDIDATE_COUNT = 1000, 500
# The boundary has converged when few documents are within UNCERTAIN_DISTANCE of it: under a fixed
# count, or under a share of the smallest class.
UNCERTAIN_DISTANCE, MAX_UNCERTAIN_COUNT, MAX_UNCERTAIN_SHARE = 0.5, 10, 0.1
# With few labels a model can be confident and wrong, so convergence also requires one of these.
MIN_LABELS_PER_CLASS, MIN_LABEL_COUNT = 40, 240


def auto(state: Round) -> Indices:
    """Select by coverage of uncertain documents; after convergence, every other pick explores."""
    label_count = len(state.labelled)
    explore_count = (label_count + state.m) // 2 - label_count // 2 if _has_converged(state) else 0
    picks = _select_by_coverage(state, state.m - explore_count)
    if not explore_count:
        return picks
    return np.concatenate([picks, _select_least_covered(state, picks, explore_count)])


def _has_converged(state: Round) -> bool:
    if state.model is None or state.is_multi_label:
        return False
    if len(state.labelled) < min(MIN_LABELS_PER_CLASS * len(state.model.classes), MIN_LABEL_COUNT):
        return False
    uncertain_count = np.count_nonzero(state.distance[state.unlabelled] < UNCERTAIN_DISTANCE)
    class_sizes = np.bincount(state.predicted)
    limit = max(MAX_UNCERTAIN_COUNT, MAX_UNCERTAIN_SHARE * class_sizes[class_sizes > 0].min())
    return bool(uncertain_count < limit)


def _select_by_coverage(state: Round, count: int) -> Indices:
    """Select `count` documents by greedy coverage, after uncertainty herding (Bae et al. 2025).

    A document is covered by its largest inner product with a labelled or picked one. Each pick is
    the candidate with the largest gain in coverage, weighted by the others' uncertainty. Its own
    counts only once there are labels: the first picks must be typical, because a label on a
    document that the class names find doubtful says little about the rest of its class.
    """
    candidates, weights = _select_candidates(state)
    points = state.features[candidates]
    similarities = points.gram(points)
    coverage = compute_coverage(points, state.features[state.labelled])
    weights = weights.astype(similarities.dtype)
    own_weights = weights if len(state.labelled) else 1
    picks: list[int] = []
    for _ in range(count):
        gains = own_weights * (np.maximum(similarities - coverage, 0) @ weights)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        coverage = np.maximum(coverage, similarities[picks[-1]])
    return candidates[picks]


def _select_least_covered(state: Round, selected: Indices, count: int) -> Indices:
    """Greedily select the `count` least covered documents of a sample, other than `selected`.

    This reaches a small, separate group sooner than random picks or the gain in coverage do.
    """
    remaining = np.setdiff1d(state.unlabelled, selected, assume_unique=True)
    candidates = state.sample(remaining, max(EXPLORATION_CANDIDATE_COUNT, 2 * count))
    points = state.features[candidates]
    coverage = compute_coverage(points, state.features[np.concatenate([state.labelled, selected])])
    picks: list[int] = []
    for _ in range(count):
        # An empty document is dissimilar to all others, but its norm of 0 keeps it from being
        # picked.
        gaps = points.squared_norms - coverage
        gaps[picks] = -np.inf
        picks.append(int(gaps.argmax()))
        coverage = np.maximum(coverage, points.compute_similarities(picks[-1]))
    return candidates[picks]


def compute_coverage(points: Vectors, references: Vectors) -> Floats:
    """Return each point's largest inner product with `references`, or 0 if there are none."""
    chunks = iter_pairwise_chunks(references, len(points))
    maxima = [chunk.gram(points).max(axis=0) for chunk in chunks]
    return np.max(maxima, axis=0) if maxima else np.zeros(len(points), np.float32)


def _select_candidates(state: Round) -> tuple[Indices, Floats]:
    """Return the most uncertain documents and their weights; with no model or labels, a sample."""
    if state.is_multi_label:
        return select_multi_label_candidates(state)
    if state.model is None or len(state.labelled) == 0:
        sample = state.sample(state.unlabelled, max(COLD_START_CANDIDATE_COUNT, 2 * state.m))
        if state.model is None:
            return sample, np.ones(len(sample))
        # The scale of a model of the class names alone is arbitrary.
        distance = state.distance[sample]
        return sample, np.exp(-distance / max(float(np.median(distance)), 1e-9))
    if len(state.model.classes) == 2:
        positive_class = state.model.classes[1]
        decision = np.where(state.predicted == positive_class, state.distance, -state.distance)
        # The SVM favours a class that is more frequent among the labels than in the pool, so the
        # true boundary lies on that class's side.
        boundary_shift = (np.mean(state.labels == positive_class) - np.mean(decision > 0)) / 2
        gaps, count = np.abs(decision - boundary_shift)[state.unlabelled], BINARY_CANDIDATE_COUNT
    else:
        gaps, count = 2 * state.distance[state.unlabelled], MULTICLASS_CANDIDATE_COUNT
    nearest = find_smallest_indices(gaps, max(count, 2 * state.m))
    return state.unlabelled[nearest], np.exp(-2 * gaps[nearest])
