"""Kernel ridge regression of many target columns, each with a few features of its own.

Column c is fitted with the kernel K + BIAS_VARIANCE + Z_c Z_cᵀ, where K is the documents' Gram
matrix and Z_c holds the column's own features. All columns share the work on K.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, get_lapack_funcs

from fewlabels.base.arrays import Floats, Indices, Mask, create_rng
from fewlabels.base.vectors import Vectors

# The prior variance of the intercept.
BIAS_VARIANCE = 0.1
# Conjugate gradients stop once every residual is this fraction of its target's norm.
TOLERANCE, MAX_ITERATION_COUNT = 0.02, 40
# The number of random columns that estimate the mean diagonal of the inverse kernel.
PROBE_COUNT = 2


@dataclass(frozen=True)
class RidgeProblem:
    """The inputs of `solve_ridge`."""

    documents: Vectors
    kernel: Floats | None
    """The Gram matrix of `documents`, or None if it would be too large."""
    targets: Floats
    """A row for each document and a column for each regression."""
    is_known: Mask
    """False for the elements of `targets` to leave out."""
    features: Floats
    """The columns' own features, with the shape (columns, documents, features)."""
    penalty: float


@dataclass(frozen=True)
class RidgeSolution:
    """Column c predicts Σ duals[i, c] · ⟨x_i, x⟩ + feature_weights[c] · z + biases[c]."""

    duals: Floats
    feature_weights: Floats
    biases: Floats
    held_out_residuals: Floats
    """Each known target minus its leave-one-out prediction."""


def solve_ridge(problem: RidgeProblem) -> RidgeSolution:
    """Solve exactly if there is a kernel and the columns' sets of known rows are nested.

    They are nested when classes are added over time. Otherwise the solver is iterative: its time
    is linear in the number of documents, and the leave-one-out residuals are approximate.
    """
    order = np.argsort(-problem.is_known.sum(axis=1), kind="stable")
    is_known = problem.is_known[order]
    if problem.kernel is not None and (is_known[1:] <= is_known[:-1]).all():
        duals, diagonal = _solve_by_cholesky(problem, problem.kernel, order)
    else:
        duals, diagonal = _solve_by_conjugate_gradients(problem)
    return RidgeSolution(
        duals,
        _compute_feature_weights(problem.features, duals),
        BIAS_VARIANCE * duals.sum(axis=0),
        duals / np.maximum(diagonal, 1e-9),
    )


def _compute_feature_weights(features: Floats, duals: Floats) -> Floats:
    return np.asarray((np.ascontiguousarray(duals.T)[:, None, :] @ features)[:, 0])


def _solve_by_cholesky(
    problem: RidgeProblem, kernel: Floats, order: Indices
) -> tuple[Floats, Floats]:
    """Return the duals and the diagonal of each column's inverse kernel.

    In `order`, each column's known rows come first. A leading block of the inverse Cholesky factor
    is that of the kernel's leading block, so one factor serves all columns. Woodbury's identity
    adds their own features.
    """
    kernel = kernel[np.ix_(order, order)] + BIAS_VARIANCE
    kernel[np.diag_indices_from(kernel)] += problem.penalty
    factor = cholesky(kernel.astype(np.float32), lower=True, check_finite=False)
    whitening = get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]

    def multiply_rows(rows: Floats, matrix: Floats) -> Floats:
        # One large product is several times faster than one for each column.
        return (rows.reshape(-1, len(order)) @ matrix).reshape(rows.shape)

    # These arrays have the shape (columns, 1 or features, documents).
    is_known = problem.is_known[order].T[:, None, :]
    targets = multiply_rows(problem.targets[order].T[:, None, :], whitening.T) * is_known
    features = multiply_rows(problem.features[:, order].mT, whitening.T) * is_known
    covariances = np.linalg.inv(features @ features.mT + np.eye(features.shape[1], dtype="f4"))
    duals = multiply_rows(targets - targets @ features.mT @ covariances @ features, whitening)
    features = multiply_rows(features, whitening)
    diagonal = is_known[:, 0] @ whitening**2 - (covariances @ features * features).sum(axis=1)
    inverse_order = order.argsort()
    return duals[:, 0].T[inverse_order], diagonal.T[inverse_order]


def _solve_by_conjugate_gradients(problem: RidgeProblem) -> tuple[Floats, Floats]:
    """Return the duals, and Hutchinson's estimate of the inverse kernel's mean diagonal.

    The preconditioner inverts the dense block, which holds the largest eigenvalues, and replaces
    the sparse block by a multiple of the identity.
    """
    documents, column_count = problem.documents, problem.targets.shape[1]
    # Dropping absent terms shrinks the intermediate directions.
    sparse = documents.sparse[:, np.unique(documents.sparse.indices)].astype(np.float32)
    constant = np.full((len(documents), 1), BIAS_VARIANCE**0.5, np.float32)
    dense = np.hstack([documents.dense, constant], dtype=np.float32)
    shift = problem.penalty + float(sparse.data @ sparse.data) / len(documents)
    inverse = np.linalg.inv(dense.T @ dense + shift * np.eye(dense.shape[1])).astype(np.float32)
    probes = create_rng("probes").choice([-1, 1], (len(documents), PROBE_COUNT))
    is_known = np.hstack([problem.is_known, probes != 0])

    def multiply_by_kernel(duals: Floats) -> Floats:
        product = sparse @ (sparse.T @ duals) + dense @ (dense.T @ duals) + problem.penalty * duals
        weights = _compute_feature_weights(problem.features, duals[:, :column_count])
        product[:, :column_count] += (problem.features @ weights[:, :, None])[:, :, 0].T
        return np.asarray(product * is_known)

    residuals = np.hstack([problem.targets, probes], dtype=np.float32) * is_known
    duals, directions = np.zeros_like(residuals), np.zeros_like(residuals)
    limits = TOLERANCE * np.linalg.norm(residuals, axis=0)
    previous_norms = np.ones_like(limits)
    for _ in range(MAX_ITERATION_COUNT):
        is_active = np.linalg.norm(residuals, axis=0) > limits
        if not is_active.any():
            break
        preconditioned = (residuals - dense @ (inverse @ (dense.T @ residuals))) * is_known
        norms = np.einsum("ij,ij->j", residuals, preconditioned)
        directions = preconditioned + norms / np.maximum(previous_norms, 1e-30) * directions
        product = multiply_by_kernel(directions)
        steps = is_active * norms / np.maximum(np.einsum("ij,ij->j", directions, product), 1e-30)
        duals += steps * directions
        residuals -= steps * product
        previous_norms = norms
    return duals[:, :column_count], np.mean(probes * duals[:, column_count:], keepdims=True)
