"""Estimating a classifier's accuracy from an audit: a random sample that it was not trained on.

The sample is drawn from the unlabelled documents, so it represents those. New texts also include
documents like the training set, whose accuracy is estimated by cross-validation. Neither estimate
depends on the order in which the labels were given.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, betaln

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.learning.learner import Learner
from fewlabels.models.cross_validation import CrossValidation, ScoredFold, find_correct_rows

TAIL_PROBABILITY = 0.025
# The critical z value of a one-sided test at the 5% level.
CRITICAL_Z = 1.645
# On the corpora of benchmarks/audit.py, the true accuracy lies up to 0.7 of the way from that of
# the pseudo-labelled folds to that of the plain folds. These are the estimate and its error bound.
PLAIN_FOLD_WEIGHT, PLAIN_FOLD_WEIGHT_ERROR = 0.3, 0.4


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float]
    """The 95% confidence interval."""

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.value:.1%} (95% interval {low:.1%} to {high:.1%})"


@dataclass(frozen=True)
class Proportion:
    """A binomial proportion, with its exact (Clopper-Pearson) 95% interval."""

    correct_count: int
    total_count: int

    @property
    def value(self) -> float:
        return self.correct_count / self.total_count

    @property
    def interval(self) -> tuple[float, float]:
        return _compute_exact_interval(self.value, self.total_count)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.correct_count} of {self.total_count} ({low:.0%} to {high:.0%})"


class HeldOutAccuracy(NamedTuple):
    """The cross-validated accuracy on the training documents that have no duplicate."""

    plain: float
    pseudo_labelled: float


def compute_held_out_accuracy(held_out: CrossValidation, row_counts: Indices) -> HeldOutAccuracy:
    """Return the accuracy of both kinds of folds. `row_counts` has each document's table rows."""

    def compute_accuracy(folds: list[ScoredFold]) -> float:
        hits = [
            hit for fold in folds for hit in fold.is_correct[row_counts[fold.rows] == 1].tolist()
        ]
        return sum(hits) / max(len(hits), 1)

    return HeldOutAccuracy(
        compute_accuracy(held_out.plain_folds), compute_accuracy(held_out.pseudo_labelled_folds)
    )


def estimate_accuracies(
    learner: Learner,
    sample: Indices,
    is_correct: Mask,
    held_out: HeldOutAccuracy,
    row_counts: Indices,
) -> tuple[Estimate | None, Estimate]:
    """Return the accuracy on the rows that the model labels (None if there are none) and new texts.

    `sample` holds the documents of randomly drawn rows, and `is_correct` marks those that the model
    classifies correctly. `row_counts` holds the number of table rows of each pool document.
    """
    assessment = learner.assess_pool()
    is_remaining = _find_remaining(learner, sample)
    correct_row_count = float(row_counts[sample] @ is_correct)
    if accuracy := estimate_remaining_accuracy(learner, sample, is_correct, row_counts):
        correct_row_count += accuracy.value * int(row_counts[is_remaining].sum())

    # Repeated texts are not cross-validated: a held-out row's duplicates would stay in training.
    training_row_counts = row_counts[learner.labelled]
    is_fitted = find_correct_rows(assessment.predicted[learner.labelled], learner.labels)
    correct_row_count += float((training_row_counts * (training_row_counts > 1)) @ is_fitted)
    unique_share = np.count_nonzero(training_row_counts == 1) / row_counts.sum()
    gap = held_out.pseudo_labelled - held_out.plain
    unique_accuracy = held_out.pseudo_labelled - PLAIN_FOLD_WEIGHT * gap
    value = min(float(correct_row_count / row_counts.sum() + unique_share * unique_accuracy), 1)
    # The training documents only add precision, so using the audit's size is conservative.
    low, high = _compute_exact_interval(value, len(sample))
    fold_error = unique_share * PLAIN_FOLD_WEIGHT_ERROR * gap
    lower_error, upper_error = np.hypot([value - low, high - value], fold_error).tolist()
    return accuracy, Estimate(value, (max(value - lower_error, 0.0), min(value + upper_error, 1.0)))


def compute_audit_weights(
    distance: Floats, row_counts: Indices, sample: Indices, is_remaining: Mask
) -> Floats:
    """Return the weight with which each document of `sample` represents those in `is_remaining`."""
    remaining_counts = row_counts[is_remaining]
    weights = _compute_sampling_weights(row_counts[sample], remaining_counts)
    return _match_mean_rank(distance[sample], weights, distance[is_remaining], remaining_counts)


def estimate_remaining_accuracy(
    learner: Learner, sample: Indices, is_correct: Mask, row_counts: Indices
) -> Estimate | None:
    """Return the accuracy on the rows with no label, given it on `sample`; None if none is left."""
    if not (is_remaining := _find_remaining(learner, sample)).any():
        return None
    weights = compute_audit_weights(
        learner.assess_pool().distance, row_counts, sample, is_remaining
    )
    value = float(weights[is_correct].sum() / weights.sum())
    sample_size = _compute_effective_size(weights)
    other_count = round(_compute_effective_size(row_counts[is_remaining]))
    return Estimate(value, _compute_prediction_interval(value, sample_size, other_count))


def _find_remaining(learner: Learner, sample: Indices) -> Mask:
    is_remaining = learner.assess_pool().is_unlabelled.copy()
    is_remaining[sample] = False
    return is_remaining


def _compute_sampling_weights(sample_row_counts: Indices, other_row_counts: Indices) -> Floats:
    """Return each sampled text's weight, up to a factor (Horvitz and Thompson 1952).

    The arguments are the row counts of the sampled texts and of the others. A text with more rows
    is more likely to be sampled, and then all of its rows are labelled.
    """
    row_counts = np.concatenate([sample_row_counts, other_row_counts])
    sizes, counts = np.unique(row_counts, return_counts=True)
    rates = np.geomspace(1e-7, 20, 200)
    rate = np.interp(len(sample_row_counts), -np.expm1(-np.outer(rates, sizes)) @ counts, rates)
    weights = sample_row_counts / np.expm1(np.minimum(rate * sample_row_counts, 50))
    return np.asarray(weights / weights.max())


def _match_mean_rank(
    sample_distances: Floats, weights: Floats, other_distances: Floats, row_counts: Indices
) -> Floats:
    """Return `weights`, adjusted if the sample is significantly nearer the boundary than the rest.

    That happens when later rounds label the uncertain documents outside the sample. The sample's
    most uncertain documents are then down-weighted until its mean rank equals that of the rest.
    """
    distances = np.concatenate([sample_distances, other_distances])
    _, tie_groups = np.unique(distances, return_inverse=True)
    group_weights = np.bincount(tie_groups, np.concatenate([weights, row_counts]))
    ranks = ((np.cumsum(group_weights) - group_weights / 2) / group_weights.sum())[tie_groups]
    sample_ranks, other_ranks = np.split(np.maximum(ranks, 1e-9), [len(sample_distances)])
    # Savage's (1956) test is most sensitive to the lowest ranks. The log-ranks have variance 1.
    excess = np.average(np.log(other_ranks), weights=row_counts)
    excess -= np.average(np.log(sample_ranks), weights=weights)
    variance = 1 / _compute_effective_size(weights) + 1 / _compute_effective_size(row_counts)
    if excess < CRITICAL_Z * variance**0.5:
        return weights
    candidates = weights / (1 + (np.linspace(0, 1, 200)[:, None] / sample_ranks) ** 4)
    rank_errors = candidates @ sample_ranks / candidates.sum(axis=1)
    rank_errors -= np.average(other_ranks, weights=row_counts)
    return np.asarray(candidates[np.abs(rank_errors).argmin()])


def _compute_effective_size(weights: Floats | Indices) -> float:
    """Return the number of equal weights that would be as precise as `weights` (Kish 1965)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def _compute_exact_interval(share: float, sample_size: float) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval. `sample_size` may be fractional."""
    successes, failures = share * sample_size, (1 - share) * sample_size
    return (
        float(betaincinv(successes, failures + 1, TAIL_PROBABILITY)) if share > 0 else 0.0,
        float(betaincinv(successes + 1, failures, 1 - TAIL_PROBABILITY)) if share < 1 else 1.0,
    )


def _compute_prediction_interval(
    share: float, sample_size: float, other_count: int
) -> tuple[float, float]:
    """Return the exact 95% prediction interval for the share among `other_count` documents."""

    def compute_lower_bound(share: float) -> float:
        if share == 0:
            return 0.0
        k = np.arange(other_count + 1)
        # The beta-binomial distribution, up to a factor.
        log_mass = betaln(k + share * sample_size, other_count - k + (1 - share) * sample_size + 1)
        log_mass -= betaln(k + 1, other_count - k + 1)
        cumulative = np.cumsum(np.exp(log_mass - log_mass.max()))
        quantile = cumulative.searchsorted(TAIL_PROBABILITY * cumulative[-1])
        return min(float(quantile / other_count), share)

    return compute_lower_bound(share), 1 - compute_lower_bound(1 - share)
