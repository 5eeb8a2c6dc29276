"""The linear SVM: one hyperplane for two classes, one against the rest for more."""

import numpy as np

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.vectors import Vectors
from fewlabels.models import libsvm
from fewlabels.models.classifier import LinearModel

# libsvm's own default.
TOLERANCE = 1e-3
# A kernel matrix costs more than it saves above this many documents, or documents × classes.
MAX_KERNEL_ROWS, MAX_KERNEL_WORK = 3000, 100_000


def fit(
    documents: Vectors,
    labels: Indices,
    kernel: Floats | None,
    C: float,
    bias: bool,
    tolerance: float | None = None,
    weights: Floats | None = None,
) -> LinearModel:
    """Fit soft-margin SVMs to at least two classes. `kernel` is the Gram matrix or None.

    `weights` multiplies `C` for each document.
    """
    classes = np.unique(labels)
    positive_masks = [labels == label for label in (classes[1:] if len(classes) == 2 else classes)]
    if kernel is None:
        from fewlabels.models import descent

        hyperplanes = descent.fit_hyperplanes(documents, positive_masks, C, bias, weights)
        return LinearModel(classes, *hyperplanes)
    solve_dual = libsvm.solve_dual if bias else _solve_dual_without_bias
    solutions = [
        solve_dual(kernel, mask, C, tolerance or TOLERANCE, weights) for mask in positive_masks
    ]
    duals, biases = zip(*solutions, strict=True)
    return LinearModel(
        classes, documents.compute_weighted_sums(np.array(duals).T), np.array(biases)
    )


def _solve_dual_without_bias(
    kernel: Floats, is_positive: Mask, C: float, tolerance: float, weights: Floats | None = None
) -> tuple[Floats, float]:
    """Solve the dual with b = 0.

    Adding (-x, -y) for every (x, y) makes b = 0 optimal and counts each slack twice.
    """
    mirrored = np.block([[kernel, -kernel], [-kernel, kernel]])
    weights = None if weights is None else np.tile(weights, 2)
    dual, _ = libsvm.solve_dual(
        mirrored, np.concatenate([is_positive, ~is_positive]), C / 2, tolerance, weights
    )
    return dual[: len(is_positive)] - dual[len(is_positive) :], 0.0
