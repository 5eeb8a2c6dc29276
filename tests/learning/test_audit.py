"""The audit's estimates, against exact answers and against the true accuracy in simulations."""

import numpy as np
import pytest
from scipy.stats import binomtest, hypergeom

from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.config.settings import Config
from fewlabels.learning import audit
from fewlabels.learning.audit import Estimate, Proportion
from fewlabels.learning.audit_report import Audit, compute_class_results
from fewlabels.learning.learner import Learner
from fewlabels.models.cross_validation import CrossValidation
from fewlabels.strategies.loading import load_strategy


@pytest.mark.parametrize("correct_count", [0, 7, 20])
def test_a_proportions_interval_is_the_exact_one(correct_count):
    assert Proportion(correct_count, 20).interval == pytest.approx(
        tuple(binomtest(correct_count, 20).proportion_ci())
    )


@pytest.mark.parametrize("correct_count", [0, 3, 31, 39, 40])
def test_the_prediction_interval_inverts_the_hypergeometric_test(correct_count):
    others = np.arange(61)
    draws = hypergeom(100, correct_count + others, 40)
    possible = others[(draws.cdf(correct_count) > 0.025) & (draws.sf(correct_count - 1) > 0.025)]
    expected = possible[0] / 60, possible[-1] / 60
    assert audit._compute_prediction_interval(correct_count / 40, 40, 60) == pytest.approx(expected)


def test_the_worst_classes_come_first_and_an_unseen_one_is_named():
    easy = [f"easy {i}" for i in range(20)] * 5
    truth, predicted = [*easy, "rare", "rare", "mixed"], [*easy, "mixed", "easy 0", "mixed"]
    estimate = Estimate(0.98, (0.93, 1.0))
    classes = compute_class_results(list(zip(truth)), list(zip(predicted)), {*easy, "mixed"})
    result = Audit(103, estimate, estimate, classes)
    assert [(c.name, c.precision, c.recall) for c in result.classes[:3]] == [
        ("rare", None, Proportion(0, 2)),
        ("mixed", Proportion(1, 2), Proportion(1, 1)),
        ("easy 0", Proportion(5, 6), Proportion(5, 5)),
    ]
    assert result.unseen == ("rare",)
    assert "has no label of: rare." in str(result)
    assert "worst 12 of 22 classes" in str(result)


def make_problem(seed, pool_size=800):
    """Return a learner of 12 overlapping classes, its labels, and new documents with theirs."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(12, size=pool_size + 5000)
    points = Vectors.from_matrix(
        normalise_rows(np.eye(12, 16)[labels] + rng.normal(0, 0.28, (len(labels), 16)))
    )
    return (
        Learner(points[:pool_size], Config(), (seed,)),
        labels[:pool_size],
        points[pool_size:],
        labels[pool_size:],
    )


def label_rounds(learner, labels, round_count, excluded=None):
    for _ in range(round_count):
        picks = learner.select_batch(load_strategy("uncertainty"), 80, excluded)
        learner.teach(picks, labels[picks])


def cross_validate(learner, row_counts):
    arguments = learner.classifier, learner.pool, learner.labelled, learner.labels
    return audit.compute_held_out_accuracy(
        CrossValidation(*arguments, learner.assess_pool().model), row_counts
    )


@pytest.mark.parametrize(("rounds_before", "rounds_after"), [(3, 0), (1, 2)])
def test_both_estimates_are_accurate_whenever_the_audit_was_drawn(rounds_before, rounds_after):
    errors, covered, naive_errors = [], [], []
    for seed in range(20):
        learner, labels, new_documents, new_labels = make_problem(seed)
        label_rounds(learner, labels, rounds_before)
        remaining = learner.assess_pool().is_unlabelled.copy()
        sample = np.random.default_rng(seed).permutation(np.flatnonzero(remaining))[:150]
        label_rounds(learner, labels, rounds_after, sample)
        remaining[[*sample, *learner.labelled]] = False
        is_correct, ones = learner.assess_pool().predicted == labels, np.ones(len(labels), int)
        estimates = audit.estimate_accuracies(
            learner, sample, is_correct[sample], cross_validate(learner, ones), ones
        )
        true_accuracies = (
            is_correct[remaining].mean(),
            np.mean(learner.predict(new_documents) == new_labels),
        )
        for estimate, truth in zip(estimates, true_accuracies, strict=True):
            errors.append(estimate.value - truth)
            covered.append(estimate.interval[0] <= truth <= estimate.interval[1])
            naive_errors.append(is_correct[sample].mean() - truth)
    assert np.mean(covered) >= 0.92
    assert np.abs(np.reshape(errors, (-1, 2)).mean(axis=0)).max() < 0.015
    # The unadjusted sample accuracy is far from at least one of the two true values.
    assert np.abs(np.reshape(naive_errors, (-1, 2)).mean(axis=0)).max() > 0.04


def test_repeated_texts_count_as_often_as_they_occur():
    learner, labels, _, _ = make_problem(0)
    label_rounds(learner, labels, 1)
    assessment, rng = learner.assess_pool(), np.random.default_rng(0)
    is_correct = assessment.predicted == labels
    row_counts = np.where(
        ~is_correct & assessment.is_unlabelled, rng.integers(1, 8, len(labels)), 1
    )
    errors, folds = [], cross_validate(learner, row_counts)
    for _ in range(100):
        rows = rng.permutation(np.arange(len(labels)).repeat(row_counts * assessment.is_unlabelled))
        sample = np.array(list(dict.fromkeys(rows))[:150])
        remaining = row_counts * assessment.is_unlabelled
        remaining[sample] = 0
        accuracy, _ = audit.estimate_accuracies(
            learner, sample, is_correct[sample], folds, row_counts
        )
        errors.append(accuracy.value - np.average(is_correct, weights=remaining))
    assert abs(np.mean(errors)) < 0.015
