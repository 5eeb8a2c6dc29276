"""The principal subspace of a table's embeddings, and the distance of new embeddings from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewlabels.base.arrays import Floats

BATCH_SIZE = 50_000
MAX_RANK, TEXTS_PER_AXIS = 64, 10
# A text with more leverage than this nearly has an axis of its own, which would reveal it.
MAX_LEVERAGE = 0.5


@dataclass(frozen=True)
class Subspace:
    """The mean of some embeddings, and their principal axes as columns."""

    mean: Floats
    axes: Floats

    @classmethod
    def fit(cls, embeddings: Floats) -> Self:
        mean = embeddings.mean(axis=0)
        centred = embeddings - mean
        rank = min(MAX_RANK, len(embeddings) // TEXTS_PER_AXIS, len(mean) // 4)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        return cls(mean, axes[:, np.flatnonzero(variances > 1e-3)[::-1][:rank]])

    @classmethod
    def fit_without_outliers(cls, embeddings: Floats) -> Self:
        """Refit without the texts whose leverage is above MAX_LEVERAGE, until there are none."""
        while True:
            subspace = cls.fit(embeddings)
            squares = np.square((embeddings - subspace.mean) @ subspace.axes)
            is_outlier = (squares / squares.sum(axis=0)).sum(axis=1) > MAX_LEVERAGE
            if not is_outlier.any():
                return subspace
            embeddings = embeddings[~is_outlier]

    def compute_distances(self, embeddings: Floats) -> Floats:
        """Return each embedding's squared distance from the subspace."""
        distances = np.empty(len(embeddings))
        for start in range(0, len(embeddings), BATCH_SIZE):
            centred = embeddings[start : start + BATCH_SIZE] - self.mean
            in_subspace = np.square(centred @ self.axes).sum(axis=1)
            distances[start : start + BATCH_SIZE] = np.square(centred).sum(axis=1) - in_subspace
        return distances
