import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fewlabels.models import class_probabilities
from fewlabels.models.class_probabilities import MultiLabelCalibration


def test_with_a_flat_prior_the_regression_equals_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(500, 3))
    targets = rng.random(500) < expit(features @ [2, -1, 0.3])
    expected = (
        LogisticRegression(alpha=1e-9, fit_intercept=False, tol=1e-8).fit(features, targets).coef_
    )
    prior = np.array([[0.0] * 3, [1e3] * 3])
    actual = class_probabilities._fit_logistic_weights(features, targets, prior)
    assert actual == pytest.approx(expected[0], abs=1e-3)


@pytest.mark.parametrize("class_count", [1, 2, 30])
def test_any_weights_give_probabilities_that_agree_with_the_set(class_count):
    rng = np.random.default_rng(class_count)
    for _ in range(20):
        weights = rng.normal(size=3) + 3, rng.normal(size=class_count), rng.normal(size=3)
        calibration = MultiLabelCalibration(*weights)
        scores = rng.normal(size=(50, class_count)).round(1)
        probabilities = calibration.compute_probabilities(scores)
        assert ((probabilities > 0.5) == (scores > 0)).all()
        lowest = np.maximum(probabilities, 1 - probabilities).min(axis=1)
        of_sets = calibration.compute_set_probabilities(scores)
        assert ((of_sets >= 0) & (of_sets <= lowest + 1e-12)).all()
