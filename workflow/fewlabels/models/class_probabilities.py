"""Calibrated probabilities of a multi-label model: of each class, and of a whole set of classes.

Both are logistic regressions on held-out scores. Their priors are the typical weights on the
development corpora of benchmarks/calibration.py. Pseudo-labelled folds gave no better fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, Mask
from fewlabels.models.cross_validation import CrossValidation, ScoredFold

# The prior means and scales of the weights of `_build_score_features`, of the intercept, and of the
# class's experience, which is 0.5 at HALFWAY_POSITIVE_COUNT positive labels.
CLASS_PRIOR = np.array([[5.0, 2.6, 0.5, -0.95, 1.0], [0.4, 0.25, 0.4, 0.3, 0.5]])
HALFWAY_POSITIVE_COUNT = 20
# The same for the weights of `_build_set_features`.
SET_PRIOR = np.array([[1.15, -0.8, 0.15], [0.15, 0.6, 0.25]])
# The priors are Student's t, so that scores of another scale override them.
DEGREES_OF_FREEDOM, NEWTON_STEP_COUNT = 3, 15
# A logit on the wrong side of the boundary becomes this multiple of the score, and at least this.
BOUNDARY_SLOPE, MIN_LOGIT = 0.05, 1e-3


@dataclass(frozen=True)
class MultiLabelCalibration:
    """The weights of the regression for the classes, and of that for the predicted set."""

    score_weights: Floats
    intercepts: Floats
    """One for each class."""
    set_weights: Floats

    def compute_probabilities(self, scores: Floats) -> Floats:
        """Return the probability that each class applies: above 0.5 exactly where `scores` > 0.

        A threshold that suits F1 predicts a rare class below 0.5, so such a probability is raised.
        """
        signs = np.where(scores > 0, 1, -1)
        floor = MIN_LOGIT + BOUNDARY_SLOPE * np.abs(scores)
        return np.asarray(expit(signs * np.maximum(signs * self._compute_logits(scores), floor)))

    def compute_set_probabilities(self, scores: Floats) -> Floats:
        """Return the probability that each row's predicted set is right in every class."""
        answers = compute_answer_probabilities(expit(self._compute_logits(scores)), scores > 0)
        estimate = expit(_build_set_features(scores, answers) @ self.set_weights)
        # These are Fréchet's bounds, which hold however the classes' errors are related.
        return np.asarray(np.clip(estimate, 1 - (1 - answers).sum(axis=1), answers.min(axis=1)))

    def _compute_logits(self, scores: Floats) -> Floats:
        return np.asarray(_build_score_features(scores) @ self.score_weights + self.intercepts)


def compute_answer_probabilities(probabilities: Floats, labels: Indices | Mask) -> Floats:
    """Return the probability of each entry of `labels`, which is 1 for an unknown one."""
    return np.select([labels == 1, labels == 0], [probabilities, 1 - probabilities], 1.0)


def fit_multi_label_calibration(
    held_out: CrossValidation, random_samples: Sequence[ScoredFold] = ()
) -> MultiLabelCalibration:
    """Return the calibration that fits the folds and `random_samples`, as in `fit_calibration`."""
    counts = (held_out.labels == 1).sum(axis=0)
    experience = counts / (counts + HALFWAY_POSITIVE_COUNT)
    folds = [*held_out.plain_folds, *random_samples]
    scores = np.vstack([np.empty((0, len(counts))), *(fold.scores for fold in folds)])
    labels = np.vstack([held_out.labels[:0], *(fold.labels for fold in folds)])
    class_features = np.broadcast_arrays(1.0, experience, scores)[:2]
    features = np.dstack([_build_score_features(scores), *class_features])
    is_known = labels != UNKNOWN_LABEL
    weights = _fit_logistic_weights(features[is_known], labels[is_known], CLASS_PRIOR)
    predicted = np.where(is_known, scores > 0, labels)
    answers = compute_answer_probabilities(expit(features @ weights), predicted)
    is_correct = (predicted == labels).all(axis=1)
    set_weights = _fit_logistic_weights(_build_set_features(scores, answers), is_correct, SET_PRIOR)
    return MultiLabelCalibration(weights[:3], weights[3] + weights[4] * experience, set_weights)


def _build_score_features(scores: Floats) -> Floats:
    """Stack each score's negative part, its positive part, and whether its row has no class."""
    is_empty = np.broadcast_to((scores <= 0).all(axis=1, keepdims=True), scores.shape)
    return np.dstack([np.minimum(scores, 0), np.maximum(scores, 0), is_empty])


def _build_set_features(scores: Floats, answers: Floats) -> Floats:
    """Return each row's logit if the classes were independent, whether it has no class, and 1."""
    independent = logit(answers.prod(axis=1).clip(1e-6, 1 - 1e-6))
    return np.column_stack([independent, (scores <= 0).all(axis=1), np.ones(len(scores))])


def _fit_logistic_weights(features: Floats, targets: Indices | Mask, prior: Floats) -> Floats:
    """Return the most probable weights, by damped Newton steps from the `prior`'s means."""
    means, scales = prior
    weights = means.copy()
    for _ in range(NEWTON_STEP_COUNT):
        spreads = DEGREES_OF_FREEDOM * scales**2 + (weights - means) ** 2
        precisions, probabilities = (DEGREES_OF_FREEDOM + 1) / spreads, expit(features @ weights)
        gradient = (targets - probabilities) @ features - precisions * (weights - means)
        hessian = features.T * (probabilities * (1 - probabilities)) @ features
        step = np.linalg.solve(hessian + np.diag(precisions), gradient)
        weights += step / max(1, np.abs(step).max())
    return np.asarray(weights)
