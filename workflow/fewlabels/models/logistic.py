"""Multinomial logistic regression, by scikit-learn."""

import warnings

import numpy as np

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.classifier import LinearModel

# Up to this many documents, fitting in their span is faster than fitting a weight for every term.
MAX_SPAN_ROWS = 1500


def fit(
    documents: Vectors,
    labels: Indices,
    kernel: Floats | None,
    C: float,
    bias: bool,
    weights: Floats | None = None,
) -> LinearModel:
    """Fit a model whose scores are log-probabilities, up to a constant for each document."""
    from sklearn.linear_model import LogisticRegression

    solver = LogisticRegression(fit_intercept=bias, max_iter=300, tol=1e-5)
    # scikit-learn 1.10 replaces C by alpha, and the conda environment may still have 1.9.
    solver.set_params(**({"alpha": 1 / C} if "alpha" in solver.get_params() else {"C": C}))
    with warnings.catch_warnings():
        # With one label per class, scikit-learn warns that the target may be continuous.
        warnings.simplefilter("ignore", UserWarning)
        if kernel is None or len(kernel) > MAX_SPAN_ROWS:
            normals = solver.fit(documents.matrix(), labels, weights).coef_.T
        else:
            eigenvalues, eigenvectors = np.linalg.eigh(kernel)
            lengths = np.sqrt(np.maximum(eigenvalues, 1e-5))
            solver.fit(eigenvectors * lengths, labels, weights)
            normals = documents.compute_weighted_sums(eigenvectors / lengths @ solver.coef_.T)
    # Two classes score ± the decision, so it is half of the log-odds.
    scale = 0.5 if len(solver.classes_) == 2 else 1
    biases = np.broadcast_to(solver.intercept_, normals.shape[1])
    return LinearModel(solver.classes_, np.ascontiguousarray(normals * scale), biases * scale)
