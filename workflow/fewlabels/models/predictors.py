"""Predictions by class name for vectorised texts, with one label a text or with several."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.vectors import Vectors
from fewlabels.models.class_probabilities import MultiLabelCalibration
from fewlabels.models.classifier import MAX_SCORES_PER_CHUNK, Model
from fewlabels.models.familiarity import Novelty
from fewlabels.models.probabilities import Calibration, rank_classes

type Columns = dict[str, NDArray[Any]]

CLASS_PROBABILITY_PREFIX = "probability_"


@dataclass(frozen=True)
class Predictor(ABC):
    model: Model
    class_names: NDArray[np.object_]
    """The name of each class index."""
    column_order: Indices
    """For each of `classes`, the index of its column in the model's scores."""

    @cached_property
    def classes(self) -> NDArray[np.object_]:
        return self.class_names[self.model.classes[self.column_order]]

    @abstractmethod
    def create_empty_predictions(self, row_count: int) -> NDArray[Any]:
        """Return the result of `predict` for `row_count` empty texts."""

    @abstractmethod
    def predict(self, vectors: Vectors) -> NDArray[Any]:
        """Return the predictions in scikit-learn's format."""

    @abstractmethod
    def compute_probabilities(self, vectors: Vectors, novelty: Novelty) -> Floats:
        """Return an array with a row for each text and a column for each of `classes`."""

    @abstractmethod
    def compute_columns(self, vectors: Vectors, novelty: Novelty) -> Columns:
        """Return the columns of `TextClassifier.classify`."""

    def create_empty_columns(self, row_count: int) -> Columns:
        """Return the result of `compute_columns` for `row_count` empty texts."""
        return {
            "label": np.full(row_count, "", object),
            "score": np.full(row_count, np.nan),
            "probability": np.full(row_count, np.nan),
            "second_label": np.full(row_count, "", object),
            "is_unfamiliar": np.zeros(row_count, bool),
        }


@dataclass(frozen=True)
class SingleLabelPredictor(Predictor):
    calibration: Calibration

    def create_empty_predictions(self, row_count: int) -> NDArray[Any]:
        return np.full(row_count, "", object)

    def predict(self, vectors: Vectors) -> NDArray[Any]:
        return self.class_names[self.model.classify(vectors)[0]]

    def compute_probabilities(self, vectors: Vectors, novelty: Novelty) -> Floats:
        calibrated = self.calibration.compute_probabilities(self.model.scores(vectors))
        return novelty.shrink_probabilities(calibrated, len(self.classes))[:, self.column_order]

    def compute_columns(self, vectors: Vectors, novelty: Novelty) -> Columns:
        best, second, distance, probability = rank_classes(self.model, self.calibration, vectors)
        return {
            "label": self.class_names[best],
            "score": distance.astype(float),
            "probability": novelty.shrink_probabilities(probability, len(self.classes)),
            "second_label": self.class_names[second],
            "is_unfamiliar": novelty.is_unfamiliar,
        }


@dataclass(frozen=True)
class MultiLabelPredictor(Predictor):
    """Its `label` holds lists, and its `probability` is that of the whole list being right."""

    calibration: MultiLabelCalibration

    @cached_property
    def probability_columns(self) -> list[str]:
        return [CLASS_PROBABILITY_PREFIX + name for name in self.classes]

    def create_empty_predictions(self, row_count: int) -> NDArray[Any]:
        return np.zeros((row_count, len(self.classes)), int)

    def predict(self, vectors: Vectors) -> NDArray[Any]:
        return self.model.classify(vectors)[0][:, self.column_order].astype(int)

    def compute_probabilities(self, vectors: Vectors, novelty: Novelty) -> Floats:
        return self._compute_shrunk_probabilities(self.model.scores(vectors), novelty)

    def compute_columns(self, vectors: Vectors, novelty: Novelty) -> Columns:
        columns, start = self.create_empty_columns(len(vectors)), 0
        for chunk in vectors.iter_chunks(MAX_SCORES_PER_CHUNK // 10 // len(self.classes)):
            rows = np.arange(start, start := start + len(chunk))
            for name, values in self._compute_chunk(chunk, novelty[rows]).items():
                columns[name][rows] = values
        return columns

    def create_empty_columns(self, row_count: int) -> Columns:
        columns = super().create_empty_columns(row_count)
        columns["label"] = np.fromiter(([] for _ in range(row_count)), object)
        return columns | {name: np.full(row_count, np.nan) for name in self.probability_columns}

    def find_second_labels(self, probabilities: Floats, is_given: Mask) -> NDArray[np.object_]:
        """Return each row's likeliest class outside `is_given`, or "" if it has every class."""
        names = self.classes[np.where(is_given, -1, probabilities).argmax(axis=1)]
        return np.where(is_given.all(axis=1), "", names)

    def _compute_chunk(self, vectors: Vectors, novelty: Novelty) -> Columns:
        scores = self.model.scores(vectors)
        probabilities = self._compute_shrunk_probabilities(scores, novelty)
        is_predicted = scores[:, self.column_order] > 0
        return {
            "label": list_names(is_predicted, self.classes.tolist()),
            "score": np.abs(scores).min(axis=1),
            "probability": novelty.weight * self.calibration.compute_set_probabilities(scores),
            "second_label": self.find_second_labels(probabilities, is_predicted),
            "is_unfamiliar": novelty.is_unfamiliar,
            **dict(zip(self.probability_columns, probabilities.T, strict=True)),
        }

    def _compute_shrunk_probabilities(self, scores: Floats, novelty: Novelty) -> Floats:
        """Move an unfamiliar text's probabilities towards a guess, but never across 0.5."""
        probabilities = self.calibration.compute_probabilities(scores)
        guess = np.where(scores > 0, 0.501, 1 / (len(self.classes) + 2))
        weight = novelty.weight[:, None]
        return (weight * probabilities + (1 - weight) * guess)[:, self.column_order]


def list_names(matrix: Mask, names: Sequence[str]) -> NDArray[np.object_]:
    """Return a list for each row of `matrix`, with the `names` of its true columns."""
    lists: list[list[str]] = [[] for _ in range(len(matrix))]
    for row, column in np.argwhere(matrix).tolist():
        lists[row].append(names[column])
    return np.fromiter(lists, object, len(lists))
