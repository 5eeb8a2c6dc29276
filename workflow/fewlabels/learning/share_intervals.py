"""The 95% interval of a class's row count among unlabelled rows, from stratified audit residuals.

Normal intervals undercover when the model's errors are rare, because an audit often has none. Here
each stratum's share has a beta distribution with the estimate's mean and variance (Korn and
Graubard 1998), after one pseudo-document has been added to its audit. The strata's margins of
error are then added in quadrature (Newcombe 1998).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

from fewlabels.base.arrays import Floats
from fewlabels.learning.audit import TAIL_PROBABILITY

# For an upper bound the pseudo-document has this label, and for a lower bound the complement. With
# no model, 1 gives Clopper and Pearson's interval, 0.5 Jeffreys's, and this about the mid-p one.
PSEUDO_LABEL = 0.75


class UnlabelledSums(NamedTuple):
    """Sums over the unlabelled rows. Each array has the axes stratum, group and class."""

    row_count: Floats
    squared_row_count: Floats
    """The sum of each document's squared row count, since its rows have one label."""
    row_weight: Floats
    """The sum of the audit weights that the rows' documents would have in this group."""
    probability: Floats
    variance: Floats
    """The sum of p(1 - p) over the probabilities p."""


class AuditSums(NamedTuple):
    """Sums over the audited documents, with the same axes."""

    weight: Floats
    squared_weight: Floats
    residual_variance: Floats
    """The variance of the weighted sum of residuals."""


def divide_or_zero(numerator: Floats, denominator: Floats) -> Floats:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))


def compute_margins(share: Floats, unlabelled: UnlabelledSums, audit: AuditSums) -> Floats:
    """Return the margins of error below and above the estimate, in rows, by group and class.

    `share` is each stratum's estimate. A stratum with no audited document may have any share.
    """
    is_sampled = audit.weight > 0
    sampled = UnlabelledSums(*(values * is_sampled for values in unlabelled))
    pooled = UnlabelledSums(*(values.sum(axis=0) for values in sampled))
    fraction = divide_or_zero(sampled.row_count, pooled.row_count)
    scale = divide_or_zero(fraction * audit.weight.sum(axis=0), audit.weight)
    pooled_audit = AuditSums(
        (scale * audit.weight).sum(axis=0),
        (scale**2 * audit.squared_weight).sum(axis=0),
        (scale**2 * audit.residual_variance).sum(axis=0),
    )
    margins = []
    # The margin above a share is the margin below its complement.
    for side in (share, 1 - share):
        stratified = np.linalg.norm(_compute_lower_margin(side, sampled, audit), axis=0)
        # Quadrature is too short where all strata are near 0, and one beta distribution is not.
        unstratified = _compute_lower_margin((fraction * side).sum(axis=0), pooled, pooled_audit)
        unsampled = (unlabelled.row_count * side * ~is_sampled).sum(axis=0)
        margins.append(np.maximum(stratified, unstratified) + unsampled)
    return np.array(margins)


def _compute_lower_margin(share: Floats, unlabelled: UnlabelledSums, audit: AuditSums) -> Floats:
    """Return the margin of error below `share`, in rows."""
    pseudo_weight = divide_or_zero(unlabelled.row_weight, unlabelled.row_count)
    margin = (share - _compute_lower_bound(share, audit, pseudo_weight)).clip(0)
    # The unlabelled rows are a finite sample too, so their share varies around the expected one.
    sample_size = divide_or_zero(audit.weight**2, audit.squared_weight)
    squared_margin = margin**2 * (
        unlabelled.row_count**2 + sample_size * unlabelled.squared_row_count
    )
    # They vary more than the audit if they are more uncertain, as skipped documents can be.
    excess_variance = divide_or_zero(unlabelled.variance, unlabelled.row_count)
    excess_variance -= divide_or_zero(audit.residual_variance, audit.squared_weight)
    excess_variance = excess_variance.clip(0) * unlabelled.squared_row_count
    return np.asarray(np.sqrt(squared_margin + ndtri(TAIL_PROBABILITY) ** 2 * excess_variance))


def _compute_lower_bound(share: Floats, audit: AuditSums, pseudo_weight: Floats) -> Floats:
    """Return the lower bound of each stratum's expected share, or 0 where it has no audit."""
    bound = np.zeros_like(share)
    cells = (audit.weight > 0) & (pseudo_weight > 0) & (share > 0)
    share, weight, pseudo_weight = share[cells], audit.weight[cells], pseudo_weight[cells]
    label, total_weight = 1 - PSEUDO_LABEL, weight + pseudo_weight
    mean = (weight * share + pseudo_weight * label) / total_weight
    variance = audit.residual_variance[cells] + audit.squared_weight[cells] * (share - mean) ** 2
    variance += pseudo_weight**2 * ((label - mean) ** 2 + label * (1 - label))
    size = mean * (1 - mean) * total_weight**2 / variance
    bound[cells] = betaincinv(size * mean, size * (1 - mean), TAIL_PROBABILITY)
    return bound
