"""A training set's audit labels, and their comparison with predictions and guesses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabels.base.arrays import Indices, Mask
from fewlabels.base.names import make_label_key
from fewlabels.labelling.columns import encode_label_sets
from fewlabels.labelling.training.training_set import TrainingSet
from fewlabels.learning.audit_report import ClassResult, compute_class_results
from fewlabels.models.guesses import Guesses
from fewlabels.models.predictors import list_names


@dataclass(frozen=True)
class AuditSample:
    """An argument `predicted` has the result of `Model.classify` for each of `documents`."""

    training_set: TrainingSet

    @cached_property
    def documents(self) -> Indices:
        return np.array(self.training_set.audit_documents, np.intp)

    def encode_labels(self) -> Indices:
        """Return the LabelMatrix, or the class indices with -1 for a class outside training."""
        names = self.training_set.class_names
        if self.training_set.is_multi_label:
            return encode_label_sets(names, self._label_sets, self._unknown_sets)[0]
        class_index = {name: i for i, name in enumerate(names)}
        return np.array([class_index.get(name, -1) for (name,) in self._label_sets])

    def find_correct_predictions(self, predicted: Indices) -> Mask:
        pairs = zip(self._label_sets, self._decode_predictions(predicted), strict=True)
        return np.array([set(labels) == names for labels, names in pairs])

    def find_correct_guesses(self, guesses: Guesses) -> Mask:
        pairs = zip(self._label_sets, guesses.get_values(self.documents), strict=True)
        return np.array([make_label_key(name) == make_label_key(guess) for (name,), guess in pairs])

    def compute_class_results(self, predicted: Indices) -> tuple[ClassResult, ...]:
        predicted_sets = self._decode_predictions(predicted)
        return compute_class_results(
            self._label_sets, predicted_sets, self.training_set.label_counts
        )

    def _decode_predictions(self, predicted: Indices) -> list[set[str]]:
        """Return each document's predicted classes, except those that are unknown for it."""
        names = self.training_set.class_names
        matrix = predicted[:, None] == np.arange(len(names)) if predicted.ndim == 1 else predicted
        pairs = zip(list_names(matrix == 1, names), self._unknown_sets, strict=True)
        return [set(labels) - unknown for labels, unknown in pairs]

    @cached_property
    def _label_sets(self) -> list[tuple[str, ...]]:
        return [self.training_set.labels[document] for document in self.documents.tolist()]

    @cached_property
    def _unknown_sets(self) -> list[frozenset[str]]:
        unknown_classes = self.training_set.unknown_classes
        return [unknown_classes.get(document, frozenset()) for document in self.documents.tolist()]
