"""scikit-learn's libsvm binding, called without importing the rest of scikit-learn.

The public `SVC` doubles the time of a later round of `suggest` through its imports, and adds a
quarter to the paper's study through its input validation. The tests compare this module with `SVC`.
"""

from contextlib import suppress
from types import ModuleType

import numpy as np

from fewlabels.base.arrays import Floats, Mask
from fewlabels.base.imports import import_without_parents

_extension: ModuleType | None = None
with suppress(ImportError):
    _extension = import_without_parents(
        "sklearn.svm._libsvm", "sklearn", "sklearn.utils", "sklearn.svm"
    )


def solve_dual(
    kernel: Floats, is_positive: Mask, C: float, tolerance: float, weights: Floats | None = None
) -> tuple[Floats, float]:
    """Return the soft-margin SVM's signed dual weights and bias for the Gram matrix `kernel`."""
    kernel, dual = np.ascontiguousarray(kernel, dtype=np.float64), np.zeros(len(is_positive))
    # The module is private, so a later scikit-learn may drop it or change its call.
    if _extension:
        with suppress(AttributeError, TypeError):
            _extension.set_verbosity_wrap(0)
            support, _, _, coefficients, intercept, *_ = _extension.fit(
                kernel,
                is_positive.astype(np.float64),
                kernel="precomputed",
                C=C,
                tol=tolerance,
                sample_weight=np.empty(0) if weights is None else weights,
            )
            # libsvm scores the first class, here the negative one, above zero.
            dual[support] = -coefficients[0]
            return dual, -float(intercept[0])
    from sklearn.svm import SVC

    estimator = SVC(kernel="precomputed", C=C, tol=tolerance).fit(kernel, is_positive, weights)
    dual[estimator.support_] = estimator.dual_coef_[0]
    return dual, float(estimator.intercept_[0])
