"""Probabilities, and the held-out scores that they are calibrated on."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import LinearModel
from fewlabels.models.cross_validation import CrossValidation
from fewlabels.models.probabilities import (
    Calibration,
    ConfidenceSummary,
    fit_calibration,
    rank_classes,
)


def test_a_crowding_of_one_is_the_softmax():
    scores = np.random.default_rng(0).normal(size=(50, 6))
    assert Calibration(2.5, 1).compute_probabilities(scores) == pytest.approx(
        softmax(2.5 * scores, axis=1)
    )


@pytest.mark.parametrize("classes", [2, 3, 300])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
def test_probabilities_sum_to_one_and_keep_the_order_of_the_scores(classes, scale):
    scores = scale * np.random.default_rng(classes).normal(size=(200, classes))
    probabilities = Calibration(3).compute_probabilities(scores)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (np.diff(np.take_along_axis(probabilities, scores.argsort(), axis=1)) >= 0).all()


def test_rank_gives_class_indices_and_half_the_gap():
    model = LinearModel(np.array([2, 5, 7]), np.eye(3), np.zeros(3))
    ranked = rank_classes(
        model, Calibration(np.log(2), 1), Vectors.from_matrix(np.array([[1.0, 0.0, 2.0]]))
    )
    assert np.ravel(ranked) == pytest.approx([7, 2, 0.5, 4 / 7])


def build_held_out(points, labels, label_count, classifier="svm"):
    pool, rows = Vectors.from_matrix(points), np.arange(label_count)
    classifier = make_classifier(classifier, pool, Config())
    return CrossValidation(
        classifier, pool, rows, labels[:label_count], classifier.fit(rows, labels[:label_count])
    )


def generate_blobs(classes, size, noise):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=size)
    return np.eye(classes)[labels] + rng.normal(0, noise, (size, classes)), labels


def test_plain_folds_are_scikit_learns_cross_validation():
    points, labels = generate_blobs(2, 90, 0.6)
    fold_indices, actual = np.empty((2, 60))
    for index, scored in enumerate(build_held_out(points, labels, 60).all_folds):
        fold_indices[scored.rows], actual[scored.rows] = index, scored.scores[:, 1]
    svc, folds = SVC(C=10, kernel="linear"), PredefinedSplit(fold_indices)
    expected = cross_val_predict(
        svc, points[:60], labels[:60], cv=folds, method="decision_function"
    )
    assert actual == pytest.approx(expected, abs=0.01)


def test_many_labels_take_few_folds():
    folds = build_held_out(*generate_blobs(2, 16_000, 0.1), 15_000)
    assert [len(fold.rows) for fold in (*folds.plain_folds, *folds.pseudo_labelled_folds)] == [
        1500,
        1500,
    ]
    assert [len(fold.rows) for fold in folds.all_folds] == [5000] * 3


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
@pytest.mark.parametrize(("classes", "noise"), [(2, 0.8), (8, 0.35)])
def test_predictions_are_right_as_often_as_their_probability_says(classifier, classes, noise):
    points, labels = generate_blobs(classes, 10_000, noise)
    folds = build_held_out(points[:1500], labels, 500, classifier)
    ranked = rank_classes(folds.model, fit_calibration(folds), Vectors.from_matrix(points[1500:]))
    errors = ranked.probability - (ranked.best == labels[1500:])
    bins = (10 * ranked.probability).astype(int)
    assert np.abs(np.bincount(bins, errors)).sum() / len(errors) < 0.04


def test_shuffled_labels_give_no_confident_predictions():
    points, labels = generate_blobs(4, 1000, 0.3)
    folds = build_held_out(points, np.random.default_rng(1).permutation(labels), 200)
    assert rank_classes(folds.model, fit_calibration(folds), folds.pool).probability.max() < 0.6


def test_the_confidence_summary_counts_rows_with_a_text_and_promises_nothing_on_few_labels():
    first, second = np.array([0.9, 0.5, np.nan]), np.array([0.98, 1.0])
    assert str(ConfidenceSummary.from_probabilities(np.r_[first, second])) == (
        "75% of the model's labels have a probability of 0.9 or more; expect 96% of those to be "
        "right."
    )
    assert "expect over 99%" in str(ConfidenceSummary.from_probabilities(np.ones(3)))
    assert "expect" not in str(ConfidenceSummary.from_probabilities(second, label_count=20))
