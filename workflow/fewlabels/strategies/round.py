"""The input of a strategy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fewlabels.base.arrays import Floats, Indices, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.models.classifier import Classifier, Model


class ComputeOnce(Protocol):
    def __call__[T](self, compute: Callable[[Vectors, np.random.Generator], T]) -> T: ...


@dataclass(frozen=True)
class Round:
    """The pool, the model and the labels so far. A document is identified by its pool index."""

    features: Vectors
    labelled: Indices
    labels: Indices
    """The class index of each labelled document; with `multi_label`, a LabelMatrix."""
    unlabelled: Indices
    """The documents that may be picked; always more than m."""
    model: Model | None
    """The current model, or None until two classes are known."""
    distance: Floats
    """Every document's functional distance from the boundary; the margin ends at 1.

    With `multi_label` it is the distance from the nearest of the classes' boundaries.
    With no model it is random and below 1, so ranking by it picks at random.
    """
    predicted: Indices
    """Every document's predicted class index, or row of booleans; undefined if `model` is None."""
    classifier: Classifier
    """The classifier that fitted `model`, for fitting further models to subsets of the labels."""
    m: int
    rng: np.random.Generator
    config: Config
    margin_counts: Callable[[], Sequence[int]]
    """Returns the number of unlabelled documents inside the margin in each round with a model."""
    once: ComputeOnce
    """`once(f)` returns `f(features, rng)`, computed on the first call and cached for the trial."""

    @property
    def is_multi_label(self) -> bool:
        """Whether `labels` and `predicted` are matrices with a column for each class."""
        return self.labels.ndim == 2

    def inside_margin(self) -> Indices:
        """Return the unlabelled documents inside the margin; with no model, all of them."""
        if self.model is None:
            return self.unlabelled
        return self.unlabelled[self.model.is_inside_margin(self.distance[self.unlabelled])]

    def nearest_hyperplane(self, count: int) -> Indices:
        """Return up to `count` unlabelled documents, nearest the hyperplane first."""
        return self.unlabelled[find_smallest_indices(self.distance[self.unlabelled], count)]

    def sample(self, documents: Indices, count: int) -> Indices:
        """Return up to `count` of `documents`, drawn at random, in pool order."""
        if len(documents) <= count:
            return documents
        return np.sort(self.rng.choice(documents, count, replace=False))
