"""Estimating each class's share of a table's rows, and of each group of them.

Labelled rows count exactly. For the others, the model's mean probability is corrected by its mean
residual in a random audit: prediction-powered inference with a tuned slope (Angelopoulos, Duchi and
Zrnic 2023). Each class has two strata: the documents for which it is improbable, and the others.
A group's interval rests on its own audited documents, so the model may be wrong on a whole group.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, LabelMatrix, Mask
from fewlabels.learning.audit import TAIL_PROBABILITY, compute_audit_weights
from fewlabels.learning.share_intervals import (
    AuditSums,
    UnlabelledSums,
    compute_margins,
    divide_or_zero,
)
from fewlabels.models.classifier import MAX_SCORES_PER_CHUNK

STRATUM_BOUNDARY = 0.5
UNCERTAIN_QUANTILE = 0.01
# The slope of label on probability is shrunk towards 1, by a prior with this sum of squares.
SLOPE_PRIOR_WEIGHT, MAX_SLOPE = 0.5, 2.0


@dataclass(frozen=True)
class Population:
    """A table's rows by document and group, with all that is known about their classes."""

    documents: Indices
    """Each row's document."""
    groups: Indices
    """Each row's group, from 0, or -1 if it only counts for the whole table. No group is empty."""
    group_count: int
    labelled: Indices
    """The documents that have labels."""
    labels: LabelMatrix
    """A row for each of `labelled`, in a single-label job too."""
    is_audited: Mask
    """Which of `labelled` were drawn at random, by rows, and did not train the model."""
    compute_probabilities: Callable[[Indices], Floats]
    """Returns the model's probability of each class for the given documents."""
    distance: Floats
    """Each document's distance from the model's nearest boundary."""
    cohorts: Indices
    """For each document, a number that is equal for those that the same audits could draw."""
    is_multi_label: bool = False

    @cached_property
    def row_counts(self) -> sparse.csc_array:
        """Each document's rows (in a column) in the whole table, and then in each group."""
        is_grouped = self.groups >= 0
        groups = np.concatenate([np.zeros_like(self.groups), self.groups[is_grouped] + 1])
        documents = np.concatenate([self.documents, self.documents[is_grouped]])
        shape = self.group_count + 1, len(self.distance)
        return sparse.csc_array((np.ones(len(groups)), (groups, documents)), shape)

    @cached_property
    def copy_counts(self) -> Indices:
        return np.bincount(self.documents, minlength=len(self.distance))


class Shares(NamedTuple):
    """Arrays with a row for the whole table and then for each group, and a column a class."""

    share: Floats
    low: Floats
    """Like `high`, it is NaN if there is no audit, unless the rows are all labelled."""
    high: Floats


def estimate_shares(population: Population) -> Shares:
    """Return each class's share with its 95% interval."""
    shares, labels = _estimate_from_known_labels(population), population.labels
    is_unknown = (labels == UNKNOWN_LABEL) & population.is_audited[:, None]
    if not is_unknown.any():
        return shares
    # If a class was added because an audited document had it, the later documents overstate it.
    # The interval therefore also allows that none of the earlier ones has the class.
    absent = _estimate_from_known_labels(replace(population, labels=labels * ~is_unknown))
    is_trained = (labels[~population.is_audited] == 1).any(axis=0)
    share = np.where(is_trained, shares.share, absent.share)
    return Shares(share, np.minimum(shares.low, absent.low), np.maximum(shares.high, absent.high))


def _estimate_from_known_labels(population: Population) -> Shares:
    cohorts = []
    for cohort in np.unique(population.cohorts[population.documents]):
        is_member = (population.cohorts == cohort) & (population.copy_counts > 0)
        unlabelled = _sum_unlabelled_rows(population, is_member)
        cohorts.append((unlabelled, *_estimate_strata(population, is_member, unlabelled)))
    # Cohorts have different sampling rates, so each has strata of its own.
    unlabelled_sums, share, audit_sums = (
        np.concatenate(parts, axis=-3) for parts in zip(*cohorts, strict=True)
    )
    unlabelled = UnlabelledSums(*unlabelled_sums)
    lower_margin, upper_margin = compute_margins(share, unlabelled, AuditSums(*audit_sums))
    unlabelled_count = unlabelled.row_count.sum(axis=0)
    estimate = (share * unlabelled.row_count).sum(axis=0)
    low, high = np.floor(estimate - lower_margin), np.ceil(estimate + upper_margin)
    if not population.is_multi_label:
        estimate = np.where(estimate.any(axis=1, keepdims=True), estimate, 1)
        estimate *= unlabelled_count / estimate.sum(axis=1, keepdims=True)
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    if not population.is_audited.any():
        low[unlabelled_count > 0] = high[unlabelled_count > 0] = np.nan
    known = population.row_counts[:, population.labelled] @ (population.labels == 1)
    totals = population.row_counts.sum(axis=1)[:, None]
    counts = known + np.clip([estimate, low, high], 0, unlabelled_count)
    return Shares(*(counts / totals))


def plan_audit_sizes(
    population: Population, margins: Sequence[float], group: int = -1
) -> list[int]:
    """Return the audit size at which every class's interval is within ± each of `margins`.

    The intervals are those of `group`, or of the whole table. It assumes calibrated probabilities.
    """
    all_sums = _sum_unlabelled_rows(population, population.copy_counts > 0)
    sums = UnlabelledSums(*(values[:, [group + 1]] for values in all_sums))
    document_count = np.count_nonzero(np.delete(population.copy_counts, population.labelled))
    # Sizes have two significant digits. They take the place of the groups on the second axis.
    sizes = np.outer(10 ** np.arange(6), np.arange(10, 100)).ravel()
    sizes = sizes[sizes < document_count]
    fraction = (sizes / document_count)[:, None]
    sample_size = fraction * sums.row_weight
    remaining = UnlabelledSums(*(values * (1 - fraction) for values in sums))
    share = divide_or_zero(remaining.probability, remaining.row_count)
    # Probabilities from few labels are overconfident, so they get no credit within a stratum.
    audit = AuditSums(sample_size, sample_size, sample_size * share * (1 - share))
    widest = compute_margins(share, remaining, audit).mean(axis=0).max(axis=1, initial=0)
    widest /= population.row_counts.sum(axis=1)[group + 1]
    return [int(sizes[widest <= margin].min(initial=document_count)) for margin in margins]


def _split_strata(probabilities: Floats, is_included: Mask) -> Mask:
    """Return a mask like `is_included` for each stratum."""
    is_probable = probabilities >= STRATUM_BOUNDARY
    return np.array([is_included & ~is_probable, is_included & is_probable])


def _sum_by_group(weights: sparse.csc_array, values: Floats | Mask) -> Floats:
    """Convert `values` by stratum, document and class to sums by stratum, group and class."""
    return np.array([weights @ stratum_values for stratum_values in values])


def _iterate_unlabelled(population: Population, is_member: Mask) -> Iterator[tuple[Indices, Mask]]:
    """Yield chunks of the documents in `is_member` that lack labels, and their unknown classes."""
    labels = population.labels
    label_rows = np.full(len(is_member), -1)
    label_rows[population.labelled] = np.arange(len(labels))
    is_incomplete = is_member.copy()
    is_incomplete[population.labelled] &= (labels == UNKNOWN_LABEL).any(axis=1)
    documents, chunk_size = np.flatnonzero(is_incomplete), MAX_SCORES_PER_CHUNK // labels.shape[1]
    for start in range(0, len(documents), chunk_size):
        chunk = documents[start : start + chunk_size]
        rows, is_unknown = label_rows[chunk], np.ones((len(chunk), labels.shape[1]), bool)
        is_unknown[rows >= 0] = labels[rows[rows >= 0]] == UNKNOWN_LABEL
        yield chunk, is_unknown


def _sum_unlabelled_rows(population: Population, is_member: Mask) -> UnlabelledSums:
    sums = np.zeros((5, 2, population.group_count + 1, population.labels.shape[1]))
    for documents, is_unknown in _iterate_unlabelled(population, is_member):
        probabilities = population.compute_probabilities(documents)
        strata = _split_strata(probabilities, is_unknown).astype(float)
        counts = population.row_counts[:, documents]
        squared_counts = counts.power(2)
        sums += [
            _sum_by_group(counts, strata),
            _sum_by_group(squared_counts, strata),
            _sum_by_group(squared_counts, strata / population.copy_counts[documents, None]),
            _sum_by_group(counts, strata * probabilities),
            _sum_by_group(counts, strata * (probabilities * (1 - probabilities))),
        ]
    return UnlabelledSums(*sums)


def _estimate_strata(
    population: Population, is_member: Mask, unlabelled: UnlabelledSums
) -> tuple[Floats, AuditSums]:
    """Return the share of each stratum's unlabelled rows in one cohort, and its audit's sums."""
    mean_probability = divide_or_zero(unlabelled.probability, unlabelled.row_count)
    is_sampled = population.is_audited & is_member[population.labelled]
    sample, labels = population.labelled[is_sampled], population.labels[is_sampled]
    if not len(sample):
        return mean_probability, AuditSums(*np.zeros((3, *mean_probability.shape)))
    weights = _compute_group_weights(population, is_member, sample)
    probabilities = population.compute_probabilities(sample).astype(float)
    strata = _split_strata(probabilities, labels != UNKNOWN_LABEL)
    slope = _fit_slopes(probabilities, labels, strata * weights[[0]].toarray().T)
    residuals = strata * (labels - slope * probabilities)
    weight, squared_weights = _sum_by_group(weights, strata), weights.power(2)
    mean_residual = divide_or_zero(_sum_by_group(weights, residuals), weight)
    squared_weight = _sum_by_group(squared_weights, strata)
    variance = _sum_by_group(squared_weights, residuals**2) + squared_weight * mean_residual**2
    variance -= 2 * mean_residual * _sum_by_group(squared_weights, residuals)
    # A group with no audited document in a stratum takes the whole table's correction, if any.
    share = slope * mean_probability + np.where(weight > 0, mean_residual, mean_residual[:, :1])
    share = np.where(weight[:, :1] > 0, share, mean_probability).clip(0, 1)
    return share, AuditSums(weight, squared_weight, variance.clip(0))


def _compute_group_weights(
    population: Population, is_member: Mask, sample: Indices
) -> sparse.csc_array:
    """Return each audited document's weight in each group. The largest possible weight is 1."""
    is_remaining, copy_counts = is_member.copy(), population.copy_counts
    is_remaining[population.labelled] = False
    weights: Floats = np.ones(len(sample))
    if is_remaining.any():
        weights = compute_audit_weights(population.distance, copy_counts, sample, is_remaining)
        weights = _limit_uncertain_weight(
            weights, population.distance[sample], population.distance[is_remaining]
        )
    scale = sparse.diags_array(weights / weights.max() / copy_counts[sample])
    return sparse.csc_array(population.row_counts[:, sample] @ scale)


def _limit_uncertain_weight(weights: Floats, distance: Floats, other_distance: Floats) -> Floats:
    """Return `weights`, lowered for audited documents of a kind that training has exhausted.

    They have the largest residuals. If significantly too many are nearer the boundary than the
    UNCERTAIN_QUANTILE of `other_distance`, their total weight becomes that quantile.
    """
    rank = int(UNCERTAIN_QUANTILE * len(other_distance))
    is_uncertain = distance < np.partition(other_distance, rank)[rank]
    count, expected_share = int(is_uncertain.sum()), (rank + 1) / (len(other_distance) + 1)
    if not count or bdtrc(count - 1, len(distance), expected_share) > TAIL_PROBABILITY:
        return weights
    factor = min(expected_share * weights.sum() / weights[is_uncertain].sum(), 1)
    return np.where(is_uncertain, factor * weights, weights)


def _fit_slopes(probabilities: Floats, labels: LabelMatrix, weights: Floats) -> Floats:
    """Return each class's regression slope of label on probability, within the strata."""
    totals = weights.sum(axis=1, keepdims=True)
    means = divide_or_zero((weights * probabilities).sum(axis=1, keepdims=True), totals)
    deviations = probabilities - means
    covariance = (weights * deviations * labels).sum(axis=(0, 1)) + SLOPE_PRIOR_WEIGHT
    variance = (weights * deviations**2).sum(axis=(0, 1)) + SLOPE_PRIOR_WEIGHT
    return np.asarray((covariance / variance).clip(0, MAX_SLOPE))
