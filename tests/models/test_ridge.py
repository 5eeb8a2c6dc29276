"""The ridge solvers, against scikit-learn's kernel ridge regression of each column."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge

from fewlabels.base.vectors import Vectors
from fewlabels.models.ridge import BIAS_VARIANCE, RidgeProblem, solve_ridge

PENALTY = 0.25


def make_problem(is_nested, row_count=30):
    rng = np.random.default_rng(0)
    terms = rng.random((row_count, 200)) * (rng.random((row_count, 200)) < 0.03) / 2
    documents = Vectors(csr_array(terms), rng.normal(0, 0.3, (row_count, 4)))
    is_known = rng.random((row_count, 1 if is_nested else 3)) < [1, 0.5, 0.8]
    targets, features = rng.random((row_count, 3)), rng.normal(0, 0.2, (3, row_count, 2))
    return RidgeProblem(documents, documents.gram(documents), targets, is_known, features, PENALTY)


def predict_with_scikit_learn(problem, column, rows):
    features = problem.features[column]
    kernel = problem.kernel + BIAS_VARIANCE + features @ features.T
    regression = KernelRidge(alpha=PENALTY, kernel="precomputed")
    regression.fit(kernel[np.ix_(rows, rows)], problem.targets[rows, column])
    return regression.predict(kernel[:, rows])


@pytest.mark.parametrize(
    ("is_nested", "has_kernel", "tolerance"),
    [(True, True, 1e-4), (True, False, 0.03), (False, True, 0.03)],
)
def test_each_column_is_fitted_to_its_known_rows(is_nested, has_kernel, tolerance):
    problem = make_problem(is_nested)
    solution = solve_ridge(problem if has_kernel else replace(problem, kernel=None))
    for column, is_known in enumerate(problem.is_known.T):
        predicted = problem.kernel @ solution.duals[:, column] + solution.biases[column]
        predicted += problem.features[column] @ solution.feature_weights[column]
        expected = predict_with_scikit_learn(problem, column, np.flatnonzero(is_known))
        assert predicted == pytest.approx(expected, abs=tolerance)


def test_held_out_residuals_equal_those_of_refitting():
    problem = make_problem(is_nested=True)
    residuals = solve_ridge(problem).held_out_residuals
    for column, is_known in enumerate(problem.is_known.T):
        rows = np.flatnonzero(is_known)
        for row in rows[:5]:
            predicted = predict_with_scikit_learn(problem, column, rows[rows != row])[row]
            expected = problem.targets[row, column] - predicted
            assert residuals[row, column] == pytest.approx(expected, abs=1e-4)


def test_the_iterative_solver_approximates_the_held_out_residuals():
    problem = make_problem(is_nested=True, row_count=300)
    exact = solve_ridge(problem).held_out_residuals[:, 0]
    approximate = solve_ridge(replace(problem, kernel=None)).held_out_residuals[:, 0]
    assert np.linalg.norm(approximate - exact) < 0.25 * np.linalg.norm(exact)
