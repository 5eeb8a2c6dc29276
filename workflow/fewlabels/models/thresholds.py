"""The decision thresholds of a multi-label regression, from its leave-one-out scores.

A logistic curve turns scores into probabilities. Each class then gets the cutoff that maximises its
expected F1 in the pool. The curve is conditional on the score, so it stays valid although a
strategy selects documents in which rare classes are much more frequent than in the pool.
"""

import numpy as np
from scipy.special import expit, logit

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, LabelMatrix

# The prior of the curve: its slope, and the score at which the probability is 0.5.
PRIOR_SLOPE, PRIOR_MIDPOINT = 9.0, 0.27
# The prior variances of the slope, of the shared offset and of each class's offset.
SLOPE_VARIANCE, OFFSET_VARIANCE, CLASS_OFFSET_VARIANCE = 9.0, 0.2, 0.09
MIN_SLOPE, NEWTON_STEP_COUNT = 1.0, 8
# The optimal cutoff is half the best F1 (Lipton et al. 2014). The curve underrates a class with few
# positive labels, and frequent classes decide micro-F1, so the factor rises between these values.
# It is halfway at HALFWAY_POSITIVE_COUNT positive labels.
FIRST_CUTOFF_FACTOR, LAST_CUTOFF_FACTOR, HALFWAY_POSITIVE_COUNT = 0.35, 0.6, 20
# Without a minimum, a class that the model cannot rank would be predicted for every document.
MIN_CUTOFF = 0.15
# The scale of the names' scores is arbitrary until labels fit the curve. So the initial cutoff
# predicts a share of 1 / (class count + EXTRA_CLASS_COUNT) of all pairs of document and class.
# Its weight falls by a factor of e for each DECAY_LABEL_COUNT labels.
EXTRA_CLASS_COUNT, DECAY_LABEL_COUNT = 2, 5


def fit_logistic_curve(scores: Floats, labels: LabelMatrix) -> tuple[float, Floats]:
    """Return the most probable shared slope and class intercepts, for held-out `scores`."""
    x, is_known = scores - np.float32(PRIOR_MIDPOINT), labels != UNKNOWN_LABEL
    prior_means = np.array([PRIOR_SLOPE, 0])
    prior_precisions = 1 / np.array([SLOPE_VARIANCE, OFFSET_VARIANCE])
    shared, offsets = prior_means.copy(), np.zeros(labels.shape[1])
    for _ in range(NEWTON_STEP_COUNT):
        probabilities = expit(float(shared[0]) * x + (shared[1] + offsets).astype(np.float32))
        errors = (labels - probabilities) * is_known
        weights = np.maximum(probabilities * (1 - probabilities), 1e-4) * is_known
        # The Hessian is diagonal in the class offsets, so they are eliminated from the system.
        cross = np.array([(weights * x).sum(axis=0), weights.sum(axis=0)], float)
        diagonal = cross[1] + 1 / CLASS_OFFSET_VARIANCE
        class_gradient = errors.sum(axis=0) - offsets / CLASS_OFFSET_VARIANCE
        sums = cross.sum(axis=1)
        hessian = np.array([[(weights * x * x).sum(), sums[0]], sums]) + np.diag(prior_precisions)
        gradient = np.array([(errors * x).sum(), errors.sum()])
        gradient = gradient - prior_precisions * (shared - prior_means)
        step = np.linalg.solve(
            hessian - cross / diagonal @ cross.T, gradient - cross @ (class_gradient / diagonal)
        )
        class_steps = (class_gradient - step @ cross) / diagonal
        damping = max(1, abs(step[0]) / 4, abs(step[1]), np.abs(class_steps).max())
        shared, offsets = shared + step / damping, offsets + class_steps / damping
        shared[0] = max(shared[0], MIN_SLOPE)
    return float(shared[0]), shared[1] + offsets - shared[0] * PRIOR_MIDPOINT


def compute_f1_cutoffs(pool_logits: Floats, labels: LabelMatrix) -> Floats:
    """Return the logit above which to predict each class, given the logits of a pool's sample."""
    true_positives = expit(-np.sort(-pool_logits.T)).cumsum(axis=1)
    sizes = np.arange(1, len(pool_logits) + 1) + true_positives[:, -1:]
    best_f1 = (2 * true_positives / sizes).max(axis=1)
    counts = (labels == 1).sum(axis=0)
    progress = counts / (counts + HALFWAY_POSITIVE_COUNT)
    factors = FIRST_CUTOFF_FACTOR + progress * (LAST_CUTOFF_FACTOR - FIRST_CUTOFF_FACTOR)
    cutoffs = logit(np.clip(factors * best_f1, MIN_CUTOFF, 0.5))
    initial = np.quantile(pool_logits, 1 - 1 / (labels.shape[1] + EXTRA_CLASS_COUNT))
    return np.asarray(cutoffs + (initial - cutoffs) * np.exp(-len(labels) / DECAY_LABEL_COUNT))


def compute_balanced_cutoffs(labels: LabelMatrix) -> Floats:
    """Return the logits at which a class's positive and negative labels have equal total weight."""
    return np.asarray(np.log(((labels == 1).sum(axis=0) + 1) / ((labels == 0).sum(axis=0) + 1)))
