import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import cohen_kappa_score, f1_score
from sklearn.svm import SVC, LinearSVC

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.learning import metrics
from fewlabels.learning.learner import Learner
from fewlabels.models import descent, libsvm
from fewlabels.paper.margins import soft_margin


def make_overlapping_classes(seed, row_count=80):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(row_count) < 0.35, 1, -1)
    return rng.normal(size=(row_count, 6)) + 0.6 * y[:, None] + 0.3, y


@pytest.mark.parametrize("seed", range(6))
def test_the_soft_margin_equals_scikit_learns(seed):
    (x, y), C = make_overlapping_classes(seed), 10.0 ** (seed % 3 - 1)
    actual, expected = (
        soft_margin(Vectors.from_matrix(x), y, C),
        SVC(kernel="linear", C=C, tol=1e-6).fit(x, y),
    )
    assert actual.w == pytest.approx(expected.coef_[0], abs=1e-4)
    assert actual.b == pytest.approx(expected.intercept_[0], abs=1e-4)
    assert set(actual.support_vectors(Vectors.from_matrix(x), y)) == set(expected.support_)
    assert (
        actual.slacks(Vectors.from_matrix(x), y).sum()
        >= actual.errors(Vectors.from_matrix(x), y)
        == np.sum(expected.predict(x) != y)
    )


@pytest.mark.parametrize("seed", range(3))
def test_without_a_bias_it_equals_liblinear(seed):
    x, y = make_overlapping_classes(seed)
    expected = LinearSVC(C=0.5, loss="hinge", fit_intercept=False, tol=1e-8, max_iter=10**6).fit(
        x, y
    )
    actual = soft_margin(Vectors.from_matrix(x), y, 0.5, bias=False)
    assert (actual.b, actual.w) == (0, pytest.approx(expected.coef_[0], abs=1e-3))


def test_past_the_kernel_limit_predictions_barely_change(monkeypatch):
    x, y = make_overlapping_classes(0, 600)
    labels = (y > 0) + 2 * (x[:, 0] > 1.2)

    def predict_pool():
        learner = Learner(Vectors.from_matrix(x / 3), Config(), ("topic", 0))
        learner.teach(np.arange(400), labels[:400])
        return learner.assess_pool().predicted

    with_kernel = predict_pool()
    monkeypatch.setattr("fewlabels.models.examples.MAX_KERNEL_ROWS", 100)
    monkeypatch.setattr("fewlabels.models.classifier.MAX_SCORES_PER_CHUNK", 1000)
    assert np.mean(predict_pool() == with_kernel) > 0.96


@pytest.mark.parametrize("bias", [True, False])
def test_coordinate_descent_finds_liblinears_solution(bias):
    x, y = make_overlapping_classes(1, 200)
    documents = Vectors(csr_array(x[:, :4] / 3), x[:, 4:] / 3)
    expected = LinearSVC(C=1, loss="hinge", fit_intercept=bias, tol=1e-8, max_iter=10**6)
    expected.fit(x / 3, y)
    normals, biases = descent.fit_hyperplanes(documents, [y > 0], 1, bias)
    assert normals[:, 0] == pytest.approx(expected.coef_[0], abs=0.1)
    assert biases == pytest.approx(expected.intercept_, abs=0.05)


def test_without_the_private_module_svc_gives_the_same_solution(monkeypatch):
    x, y = make_overlapping_classes(2)
    dual, bias = libsvm.solve_dual(x @ x.T, y > 0, 1, 1e-3)
    monkeypatch.setattr(libsvm, "_extension", None)
    assert libsvm.solve_dual(x @ x.T, y > 0, 1, 1e-3) == (pytest.approx(dual), pytest.approx(bias))


def test_scikit_learn_still_works_after_its_libsvm_was_loaded_alone():
    code = (
        "import sys, fewlabels.models.libsvm; assert 'sklearn.base' not in sys.modules;"
        "from sklearn.svm import SVC; print(SVC().fit([[0], [1]], [3, 7]).predict([[2]]))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[7]\n"


def test_macro_f1_is_over_the_true_classes_only():
    _, f1 = metrics.compute_accuracy_and_f1(np.array([0, 0, 1]), np.array([0, 2, 1]), macro=True)
    assert f1 == pytest.approx((2 / 3 + 1) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns(seed):
    a, b = np.random.default_rng(seed).choice([0, 1, 3, 4], (2, 30))
    assert metrics.compute_accuracy_and_f1(a, b, macro=True)[1] == pytest.approx(
        f1_score(a, b, average="macro")
    )
    assert metrics.compute_accuracy_and_f1(a % 2, b % 2, macro=False)[1] == pytest.approx(
        f1_score(a % 2, b % 2)
    )
    assert metrics.compute_kappa(a, b) == pytest.approx(cohen_kappa_score(a, b))
