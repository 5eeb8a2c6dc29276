"""Student's t-test over trials, Holm's correction, and the number of trials that a test needs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from fewlabels.base.arrays import Floats, create_rng

ALPHA = 0.05
# The trial counts that may be advised, and the required probability of a significant result.
TRIAL_COUNTS = (5, 10, 15, 20, 30, 40, 50, 75, 100, 150, 200, 300, 500, 1000)
ASSURANCE = 0.8
_DRAW_COUNT = 2000


class MeanEstimate(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats
    p: Floats
    """The two-sided p-value against a mean of 0: for paired differences, the paired t-test."""


def estimate_mean(sample: Floats) -> MeanEstimate:
    """Return the mean over the first axis with its 95% interval, which is NaN for one trial."""
    # Floating-point error must not count as a consistent effect.
    sample = sample.round(12)
    n, mean = len(sample), sample.mean(axis=0)
    if n < 2:
        return MeanEstimate(mean, mean * np.nan, mean * np.nan, np.ones_like(mean))
    standard_error = sample.std(axis=0, ddof=1) / np.sqrt(n)
    half_width = stdtrit(n - 1, 1 - ALPHA / 2) * standard_error
    p = 2 * stdtr(n - 1, -np.abs(mean) / np.maximum(standard_error, 1e-100))
    return MeanEstimate(mean, mean - half_width, mean + half_width, p)


def compute_mean_columns(name: str, sample: Floats) -> dict[str, Floats]:
    mean, low, high, _ = estimate_mean(sample)
    return {name: mean, f"{name}_low": low, f"{name}_high": high}


def estimate_required_trials(sample: Floats, alpha: float) -> float:
    """Return the least of TRIAL_COUNTS that makes a t-test significant with probability ASSURANCE.

    A power calculation would treat the sample's mean and variance as exact, and be optimistic. So
    both are drawn from their posterior under Jeffreys' prior, and the further trials are simulated.
    """
    n, mean, rng = len(sample), sample.mean(), create_rng("settle")
    sum_of_squares = ((sample - mean) ** 2).sum()
    true_std = np.sqrt(sum_of_squares / rng.chisquare(n - 1, _DRAW_COUNT))
    true_mean = rng.normal(mean, true_std / np.sqrt(n))
    for total in (count for count in TRIAL_COUNTS if count > n + 1):
        extra = total - n
        shift = rng.normal(true_mean, true_std / np.sqrt(extra)) - mean
        added = true_std**2 * rng.chisquare(extra - 1, _DRAW_COUNT) + shift**2 * n * extra / total
        standard_error = np.sqrt((sum_of_squares + added) / (total - 1) / total)
        half_width = stdtrit(total - 1, 1 - alpha / 2) * standard_error
        if np.mean(np.abs(mean + shift * extra / total) > half_width) >= ASSURANCE:
            return total
    return np.inf


def adjust_p_values(p_values: ArrayLike) -> Floats:
    """Apply Holm's correction, which controls the family-wise error rate."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
