"""The score before the first label, and a curve's falls and shortfalls."""

import numpy as np
import pandas as pd
import pytest

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.models.classifier import ClassNames
from fewlabels.study.curves import Method, Study
from fewlabels.study.ranking import Comparison
from fewlabels.study.references import compute_reference_scores
from fewlabels.study.trial import Task
from tests.support.simulated import LINEAR_CURVE, generate_curves, generate_study

BASELINE = Method("tfidf", "svm", "random")


def summarize_study(study):
    return Comparison({"corpus": study}, BASELINE).by_corpus.iloc[0]


def test_the_fall_is_measured_from_the_earlier_best_and_not_from_the_previous_round():
    means = np.array([0.5, 0.7, 0.68, 0.65, *[0.8] * 8])
    row = summarize_study(generate_study({"random": means}, trials=2, noise=0))
    assert row.fall == pytest.approx(0.05)
    assert "shortfall" not in row


def test_the_fall_starts_at_the_score_with_no_labels():
    study = generate_study({"random": LINEAR_CURVE}, trials=2, noise=0)
    scores = study.reference_scores
    start = scores[scores.reference == "whole pool"].assign(reference="no labels", f1=[0.6, 0.54])
    row = summarize_study(Study(study.config, study.curves, pd.concat([scores, start])))
    assert [row.no_labels_f1, row.first_batch_f1, row.fall] == pytest.approx([0.57, 0.5, 0.07])


@pytest.mark.parametrize(("unnamed_score", "expected"), [(0.6, 0.1), (0.4, 0)])
def test_the_shortfall_is_the_largest_lead_of_the_curve_without_names(unnamed_score, expected):
    means = {"random": np.full_like(LINEAR_CURVE, unnamed_score)}
    unnamed = generate_curves(np.random.default_rng(0), means, trials=2, noise=0)
    study = generate_study({"random": LINEAR_CURVE}, trials=2, noise=0, without_names=unnamed)
    assert summarize_study(study).shortfall == pytest.approx(expected)


@pytest.mark.parametrize(("start", "expected"), [("cold", [0.75]), ("balanced", [])])
def test_a_cold_start_scores_the_class_names_alone(start, expected):
    # The last document resembles the first class's name, but belongs to the second class.
    documents, labels = Vectors.from_matrix(np.eye(2)[[0, 0, 1, 0]]), np.array([0, 0, 1, 1])
    names = ClassNames(Vectors.from_matrix(np.eye(2)), np.arange(2))
    task = Task(ALL_CLASSES, 0, documents, labels, documents, labels, names)
    scores = compute_reference_scores([task], Config(classes="labels", start=start))
    assert [row.accuracy for row in scores if row.reference == "no labels"] == expected
