"""The plain multi-label classifier, which fits one independent binary model per class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import Floats, Indices, pad_label_matrix
from fewlabels.base.vectors import Vectors
from fewlabels.models.classifier import (
    BinaryRelevanceModel,
    ClassNames,
    LinearModel,
    Model,
    MultiLabelModel,
)
from fewlabels.models.examples import Examples, KernelCache

# The |score| of a class whose examples are all alike. It is outside the margin, which ends at 1.
CONSTANT_SCORE = 2.0


@dataclass
class BinaryRelevanceClassifier:
    """Fits each class to its known labels, with each declared class name as one more document."""

    fit_model: Callable[[Examples], Model]
    kernel_cache: KernelCache
    class_names: ClassNames | None

    def fit(self, rows: Indices, labels: Indices) -> Model | None:
        names = self.class_names
        labels = pad_label_matrix(labels, len(names.vectors) if names else 0)
        examples = self.kernel_cache.get_examples(rows, labels)
        if names:
            name_labels = np.eye(labels.shape[1], dtype=np.int8)[names.declared]
            examples = examples.append_examples(names.vectors[names.declared], name_labels)
        has_positive, has_negative = ((examples.labels == value).any(axis=0) for value in (1, 0))
        models = {
            class_index: self.fit_model(examples.select_class(class_index))
            for class_index in np.flatnonzero(has_positive & has_negative).tolist()
        }
        if not models:
            return None
        return _stack_models(models, np.where(has_positive, CONSTANT_SCORE, -CONSTANT_SCORE))


@dataclass(frozen=True)
class StackedModel(BinaryRelevanceModel):
    """Binary models of any type by class index. The other classes score `constant_scores`."""

    models: dict[int, Model]
    constant_scores: Floats

    def scores(self, documents: Vectors) -> Floats:
        scores = np.tile(self.constant_scores, (len(documents), 1))
        for class_index, model in self.models.items():
            scores[:, class_index] = np.diff(model.scores(documents))[:, 0] / 2
        return scores


def _stack_models(models: dict[int, Model], constant_scores: Floats) -> BinaryRelevanceModel:
    """Combine binary `models`, keyed by class index, into a model that is linear if they are."""
    classes = np.arange(len(constant_scores))
    linear = [model for model in models.values() if isinstance(model, LinearModel)]
    if not linear:
        return StackedModel(classes, models, constant_scores)
    normals = np.zeros((len(linear[0].normals), len(classes)), np.float32)
    biases = constant_scores.copy()
    for class_index, model in zip(models, linear, strict=True):
        normals[:, class_index], biases[class_index] = model.normals[:, 0], model.biases[0]
    return MultiLabelModel(classes, normals, biases)
