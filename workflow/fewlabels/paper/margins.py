"""Margins, slacks and optimal hyperplanes, after Joachims' lecture notes (Cornell CS6780, 2015)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array, diags_array, hstack

from fewlabels.base.arrays import Floats, Indices
from fewlabels.base.errors import UserError
from fewlabels.base.vectors import Vectors
from fewlabels.models import svm

TOLERANCE = 1e-6


class NotSeparableError(UserError):
    """The hard-margin problem has no solution."""


@dataclass(frozen=True)
class Hyperplane:
    """The hyperplane w·x + b = 0. In every method, `y` holds +1 or -1 for each row of `x`."""

    w: Floats
    b: float = 0.0

    def margins(self, x: Vectors, y: Indices) -> Floats:
        """Return y (w·x + b) for each example."""
        return y * (x.project(self.w) + self.b)

    def functional_margin(self, x: Vectors, y: Indices) -> float:
        return float(self.margins(x, y).min())

    def geometric_margin(self, x: Vectors, y: Indices) -> float:
        return self.functional_margin(x, y) * self.width

    @property
    def width(self) -> float:
        """The distance from the hyperplane to either edge of its margin, 1/|w|."""
        return float(1 / np.linalg.norm(self.w))

    def slacks(self, x: Vectors, y: Indices) -> Floats:
        return np.maximum(0, 1 - self.margins(x, y))

    def errors(self, x: Vectors, y: Indices) -> int:
        return int(np.count_nonzero(self.margins(x, y) <= 0))

    def support_vectors(self, x: Vectors, y: Indices) -> Indices:
        """Return the indices of the examples on or inside the margin."""
        return np.flatnonzero(self.margins(x, y) <= 1 + 10 * TOLERANCE)


def soft_margin(x: Vectors, y: Indices, C: float, *, bias: bool = True) -> Hyperplane:
    """Return the hyperplane that minimises ½ w·w + C Σξ, using the SVM solver of the trials."""
    if len(classes := np.unique(y)) != 2:
        raise UserError(f"`y` must hold both classes, -1 and 1, but it holds {classes.tolist()}.")
    model = svm.fit(x, y, x.gram(x), C, bias, TOLERANCE)
    return Hyperplane(model.normals[:, 0], float(model.biases[0]))


def hard_margin(x: Vectors, y: Indices, *, bias: bool = True) -> Hyperplane:
    """Return the separating hyperplane with the largest geometric margin."""
    signed = diags_array(y.astype(float)) @ hstack(
        [csr_array(x.matrix()), np.full((len(y), 1), float(bias))]
    )
    result = linprog(np.zeros(signed.shape[1]), -signed, -np.ones(len(y)), bounds=(None, None))
    if not result.success:
        constraint = "" if bias else " through the origin"
        raise NotSeparableError(
            f"No hyperplane{constraint} separates the examples. Use a soft margin."
        )
    # The optimal dual weights sum to w·w, which any separating w bounds. A larger C never binds.
    return soft_margin(x, y, 2 * float(result.x[:-1] @ result.x[:-1]), bias=bias)


def vc_bound(x: Vectors, y: Indices) -> float:
    """Return R²/δ², a bound on the VC dimension of unbiased classifiers with this margin δ."""
    margin = hard_margin(x, y, bias=False).geometric_margin(x, y)
    return float(x.squared_norms.max()) / margin**2
