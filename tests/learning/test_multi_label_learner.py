"""The learner with `multi_label`, against scikit-learn's one-vs-rest SVM and metrics."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score
from sklearn.svm import SVC

from fewlabels.base.arrays import UNKNOWN_LABEL
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.learning import metrics
from fewlabels.learning.learner import Learner
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import ClassNames

CONFIG = Config(multi_label=True)


def make_pool(class_count=3, row_count=120):
    rng = np.random.default_rng(0)
    labels = (rng.random((row_count, class_count)) < 0.3).astype(np.int8)
    matrix = labels @ np.eye(class_count, 8) + rng.normal(0, 0.3, (row_count, 8))
    return Vectors.from_matrix(matrix), labels


class FailingClassifier:
    def fit(self, rows, labels):
        raise AssertionError("The stored fit was not used.")


@pytest.mark.parametrize("class_count", [1, 2, 3])
def test_each_class_is_an_svm_of_its_known_labels(class_count):
    pool, labels = make_pool(class_count)
    labels[:20, -1] = UNKNOWN_LABEL
    learner = Learner(pool, CONFIG, ())
    learner.teach(np.arange(60), labels[:60])
    assessment = learner.assess_pool()
    scores = assessment.model.scores(pool)
    for class_index, column in enumerate(labels[:60].T):
        known = np.flatnonzero(column != UNKNOWN_LABEL)
        svm = SVC(kernel="linear", C=CONFIG.C).fit(pool.dense[known], column[known])
        assert scores[:, class_index] == pytest.approx(svm.decision_function(pool.dense), abs=0.02)
    assert np.array_equal(assessment.predicted, scores > 0)
    assert np.array_equal(learner.predict(pool), scores > 0)
    assert np.array_equal(assessment.distance, np.abs(scores).min(axis=1))


def test_a_class_added_later_is_unknown_for_earlier_documents():
    pool, labels = make_pool()
    learner = Learner(pool, CONFIG, ())
    learner.teach(np.arange(30), labels[:30, :2])
    previous = learner.assess_pool().predicted
    learner.teach(np.arange(30, 60), labels[30:60])
    assert (learner.labels[:30, 2] == UNKNOWN_LABEL).all()
    previous = np.column_stack([previous, np.zeros(len(pool), bool)])
    assert np.array_equal(learner.get_predictions(1, 0), previous)
    is_changed = (previous != learner.assess_pool().predicted).any(axis=1)
    assert learner.compute_changed_share() == is_changed.mean() > 0


def test_identical_labels_give_no_model_and_predict_themselves():
    pool, _ = make_pool()
    learner = Learner(pool, CONFIG, ())
    learner.teach(np.arange(2), np.array([[0, 1], [0, 1]], np.int8))
    assert learner.assess_pool().model is None
    assert learner.predict(pool[:3]).tolist() == [[False, True]] * 3


@pytest.mark.parametrize("entry", ["svm", "logistic", "mine.py:tree"])
def test_class_names_alone_give_a_model(entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("from sklearn.tree import DecisionTreeClassifier as tree")
    pool, _ = make_pool()
    names = ClassNames(Vectors.from_matrix(4 * np.eye(3, 8)), np.arange(3))
    learner = Learner(pool, CONFIG, (), make_classifier(entry, pool, CONFIG, names))
    assert np.array_equal(learner.predict(names.vectors), np.eye(3))


def test_stored_fits_follow_a_renumbering_of_the_classes():
    pool, labels = make_pool(row_count=600)
    records, rows, order = {}, np.arange(550), [2, 0, 1]
    first = Learner(pool, CONFIG, (), None, records, ["a", "b", "c"])
    first.teach(rows, labels[rows])
    expected = first.assess_pool().predicted
    reopened = Learner(pool, CONFIG, (), FailingClassifier(), records, ["a", "b", "c"])
    reopened.teach(rows, labels[rows])
    assert np.array_equal(reopened.assess_pool().predicted, expected)
    renumbered = Learner(pool, CONFIG, (), None, records, ["c", "a", "b"])
    renumbered.teach(rows, labels[rows][:, order])
    assert np.array_equal(renumbered.get_predictions(1, 0), expected[:, order])
    assert np.array_equal(renumbered.assess_pool().predicted, expected[:, order])


def test_f1_and_kappa_match_scikit_learn():
    true_labels, predicted = np.random.default_rng(0).random((2, 50, 4)) < 0.3
    expected = [f1_score(true_labels, predicted, average=kind) for kind in ("macro", "micro")]
    f1 = metrics.compute_macro_and_micro_f1(true_labels.astype(np.int8), predicted)
    assert f1 == pytest.approx(expected)
    assert metrics.compute_kappa(true_labels[:, :1], predicted[:, :1]) == pytest.approx(
        cohen_kappa_score(true_labels[:, 0], predicted[:, 0])
    )


def test_f1_ignores_unknown_labels():
    true_labels = np.array([[1, UNKNOWN_LABEL], [0, 1]], np.int8)
    assert metrics.compute_macro_and_micro_f1(true_labels, np.array([[1, 1], [0, 1]])) == (1, 1)
