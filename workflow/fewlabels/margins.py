"""The public import path of margins, slacks and optimal hyperplanes."""

from fewlabels.base.vectors import Vectors
from fewlabels.paper.margins import (
    Hyperplane,
    NotSeparableError,
    hard_margin,
    soft_margin,
    vc_bound,
)

__all__ = ["Hyperplane", "NotSeparableError", "Vectors", "hard_margin", "soft_margin", "vc_bound"]
