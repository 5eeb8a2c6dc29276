"""Softmax regression with a Gaussian prior on the scores, solved in the dual.

The scores are a weighted sum of given predictors plus a Gaussian process. The labels update both
the predictors' weights and the process. A label that the predictors already explain changes little.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabels.base.arrays import Floats

# The solver stops when an iteration gains less than this many nats for each label.
TOLERANCE = 1e-4
MAX_ITERATION_COUNT, MAX_BACKTRACK_COUNT = 200, 30


class Predictor(NamedTuple):
    """A score for each document (row) and class (column), with the normal prior of its weight."""

    scores: Floats
    mean: float
    deviation: float


@dataclass(frozen=True)
class Likelihood:
    """Labelled documents: their one-hot `targets`, and the process's `covariance` among them."""

    targets: Floats
    covariance: Floats
    weights: Floats
    """Each document's weight in the log-likelihood, as a column."""

    def fit_mode(self, *predictors: Predictor) -> tuple[Floats, Floats]:
        """Return the posterior mode: the process's dual coefficients and the predictors' weights.

        This is Polak-Ribière conjugate gradients, preconditioned by the prior covariance, which
        takes one product with `covariance` an iteration and no factorisation.
        """
        bases = np.array([predictor.scores.ravel() for predictor in predictors], float)
        means = np.array([predictor.mean for predictor in predictors])
        variances = np.array([predictor.deviation**2 for predictor in predictors])
        shape = self.targets.shape
        scores = (means @ bases).reshape(shape)
        duals, direction, score_direction, previous = np.zeros((4, *shape))
        log_probabilities, previous_norm = _normalise_logits(scores), np.inf
        for _ in range(MAX_ITERATION_COUNT):
            probabilities = np.exp(log_probabilities)
            residuals = self.weights * (self.targets - probabilities) - duals
            gradient = self.covariance @ residuals
            gradient += (variances * (bases @ residuals.ravel()) @ bases).reshape(shape)
            if (norm := np.vdot(residuals, gradient)) <= 1e-12:
                break
            momentum = max((norm - np.vdot(previous, gradient)) / previous_norm, 0)
            if momentum * np.vdot(residuals, score_direction) < -norm / 2:
                momentum = 0
            direction = residuals + momentum * direction
            score_direction = gradient + momentum * score_direction
            step, gain, log_probabilities = self._search_line(
                log_probabilities, probabilities, duals, direction, score_direction
            )
            duals += step * direction
            previous, previous_norm = residuals, norm
            if gain < TOLERANCE * len(duals):
                break
        return duals, means + variances * (bases @ duals.ravel())

    def _search_line(
        self,
        log_probabilities: Floats,
        probabilities: Floats,
        duals: Floats,
        direction: Floats,
        score_direction: Floats,
    ) -> tuple[float, float, Floats]:
        """Return a step along `direction`, its gain in log-posterior, and the log-probabilities.

        The step is Newton's, halved until it gains a quarter of what the slope predicts.
        """
        centred = score_direction - np.vecdot(probabilities, score_direction)[:, None]
        targets = self.weights * self.targets
        prior_slope, prior_curvature = (np.vdot(x, score_direction) for x in (duals, direction))
        slope = np.vdot(targets, centred) - prior_slope
        step = slope / (np.vdot(self.weights * probabilities, centred**2) + prior_curvature)
        for _ in range(MAX_BACKTRACK_COUNT):
            moved = _normalise_logits(log_probabilities + step * score_direction)
            gain = np.vdot(targets, moved - log_probabilities)
            gain -= step * (prior_slope + step * prior_curvature / 2)
            if gain >= step * slope / 4:
                return float(step), float(gain), moved
            step /= 2
        return 0, 0, log_probabilities


def _normalise_logits(logits: Floats) -> Floats:
    """Return each row's log-softmax, without the overhead of SciPy's for a small array."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
