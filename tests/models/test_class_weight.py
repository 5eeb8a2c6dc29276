"""`class_weight: balanced` gives each solver the solution that scikit-learn's option gives."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.models.catalogue import make_classifier

HINGE = {"loss": "hinge", "tol": 1e-8, "max_iter": 10**6}


@pytest.mark.parametrize(
    ("classifier", "bias", "has_kernel", "reference", "scale"),
    [
        ("svm", True, True, SVC(kernel="linear"), 1),
        ("svm", False, True, LinearSVC(fit_intercept=False, **HINGE), 1),
        ("svm", True, False, LinearSVC(**HINGE), 1),
        ("logistic", True, True, LogisticRegression(), 0.5),
        ("logistic", True, False, LogisticRegression(), 0.5),
    ],
)
def test_balanced_weights_equal_scikit_learns(
    classifier, bias, has_kernel, reference, scale, monkeypatch
):
    if not has_kernel:
        monkeypatch.setattr("fewlabels.models.examples.MAX_KERNEL_ROWS", 0)
    rng = np.random.default_rng(0)
    labels = (rng.random(200) < 0.15).astype(np.intp)
    x = (rng.normal(size=(200, 6)) + labels[:, None]) / 3
    documents = Vectors.from_matrix(x)
    expected = scale * reference.set_params(class_weight="balanced").fit(
        x, labels
    ).decision_function(x)

    def compute_error(class_weight):
        config = Config(C=1, bias=bias, class_weight=class_weight)
        model = make_classifier(classifier, documents, config).fit(np.arange(200), labels)
        return np.abs(model.compute_decision(documents)[:, 0] - expected).mean()

    assert compute_error("balanced") < (0.005 if has_kernel else 0.05)
    assert compute_error("none") > 0.2
