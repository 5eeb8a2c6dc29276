"""The interfaces of a classifier and of the models that it fits, and the linear model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.vectors import Vectors

MAX_SCORES_PER_CHUNK = 10_000_000


@dataclass(frozen=True)
class Model(ABC):
    """A fitted classifier of two or more classes or, if it is multi-label, of one or more."""

    classes: Indices

    @abstractmethod
    def scores(self, documents: Vectors) -> Floats:
        """Return a column for each of `classes`: an SVM's w·x + b, or else a log-probability."""

    def classify(self, documents: Vectors) -> tuple[Indices, Floats]:
        """Return each document's class and distance, half the gap between its two best scores."""
        chunks = documents.iter_chunks(MAX_SCORES_PER_CHUNK // len(self.classes))
        columns, distances = zip(
            *(pop_best_scores(self.scores(chunk)) for chunk in chunks), strict=True
        )
        return self.classes[np.concatenate(columns)], np.concatenate(distances)

    def is_inside_margin(self, distance: Floats) -> Mask:
        """Test for an SVM's margin or, with log-probabilities, odds below e² for the best class."""
        return distance < 1


def pop_best_scores(scores: Floats) -> tuple[Indices, Floats]:
    """Return each row's best column and half its lead over the next; set that score to -inf."""
    best = np.arange(len(scores)), scores.argmax(axis=1)
    best_scores = scores[best]
    scores[best] = -np.inf
    return best[1], (best_scores - scores.max(axis=1)) / 2


@dataclass(frozen=True)
class LinearModel(Model):
    """One hyperplane per class. With two classes, a single hyperplane scores the second."""

    normals: Floats
    biases: Floats

    def compute_decision(self, documents: Vectors) -> Floats:
        """Return w·x + b for each document (row) and hyperplane (column)."""
        return documents.project(self.normals) + self.biases

    def scores(self, documents: Vectors) -> Floats:
        decision = self.compute_decision(documents)
        return np.hstack([-decision, decision]) if len(self.classes) == 2 else decision

    def classify(self, documents: Vectors) -> tuple[Indices, Floats]:
        if len(self.classes) > 2:
            return super().classify(documents)
        decision = self.compute_decision(documents)[:, 0]
        return np.where(decision > 0, self.classes[1], self.classes[0]), np.abs(decision)


@dataclass(frozen=True)
class BinaryRelevanceModel(Model):
    """A multi-label model: a class applies where its score is above 0.

    `classes` holds every class index. A class with nothing to learn from has a constant score.
    """

    def classify(self, documents: Vectors) -> tuple[NDArray[Any], Floats]:
        """Return the boolean matrix of the classes that apply, and each row's least |score|."""
        chunks = documents.iter_chunks(MAX_SCORES_PER_CHUNK // len(self.classes))
        predicted, distances = zip(
            *((scores > 0, np.abs(scores).min(axis=1)) for scores in map(self.scores, chunks)),
            strict=True,
        )
        return np.concatenate(predicted), np.concatenate(distances)


@dataclass(frozen=True)
class MultiLabelModel(BinaryRelevanceModel, LinearModel):
    """A multi-label model with one hyperplane per class, also with one or two classes."""

    def scores(self, documents: Vectors) -> Floats:
        return self.compute_decision(documents)


class Classifier(Protocol):
    """Fits models to the documents of one pool. It may cache data between fits."""

    def fit(self, rows: Indices, labels: Indices) -> Model | None:
        """Fit a model to pool indices and their class indices; return None below two classes.

        A multi-label classifier takes a LabelMatrix, and returns None if no class has both a
        positive and a negative example.
        """


@dataclass(frozen=True)
class ClassNames:
    """The class names as vectors. A name is used once its class is declared or has a label."""

    vectors: Vectors
    """The features of `format_class_text` for each class index."""
    declared: Indices
    """The indices of the classes that the user listed in advance."""
