"""Cross-validation of a classifier on labels that an active-learning strategy selected.

*Plain* folds are pessimistic on such labels. Each document was selected because no other label
covered it, and without it the strategy would have selected a similar one. *Pseudo-labelled* folds
add those substitutes to the training set. They are slightly optimistic, since the pseudo-labels
come from the model that saw the held-out documents. The true accuracy lies between the two.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, Mask, find_smallest_indices
from fewlabels.base.vectors import Vectors
from fewlabels.models.classifier import Classifier, Model

FOLD_COUNT, MIN_FOLD_COUNT = 10, 3
# An estimate fits only as many folds as it takes to hold out this many documents.
MAX_HELD_OUT_COUNT = 1000
# Substitutes come from this many of the most uncertain documents, or two folds' worth if more.
CANDIDATE_COUNT = 2000


def find_correct_rows(predicted: Indices | Mask, labels: Indices) -> Mask:
    """Return where `predicted` equals `labels`: in every known class, if that is a LabelMatrix."""
    if labels.ndim == 1:
        return np.asarray(predicted == labels)
    return np.asarray(((predicted == labels) | (labels == UNKNOWN_LABEL)).all(axis=1))


@dataclass(frozen=True)
class ScoredFold:
    """A fold's labelled documents, scored by a model that was not trained on them."""

    rows: Indices
    labels: Indices
    """Class indices, or a LabelMatrix."""
    classes: Indices
    """That model's classes. A single-label one lacks any class whose only label was held out."""
    scores: Floats

    @classmethod
    def from_model(cls, model: Model, pool: Vectors, rows: Indices, labels: Indices) -> Self:
        return cls(rows, labels, model.classes, model.scores(pool[rows]))

    @property
    def is_correct(self) -> Mask:
        is_multi_label = self.labels.ndim == 2
        predicted = self.scores > 0 if is_multi_label else self.classes[self.scores.argmax(axis=1)]
        return find_correct_rows(predicted, self.labels)

    @property
    def distance(self) -> Floats:
        """Each document's distance from the boundary, as `Model.classify` defines it."""
        if self.labels.ndim == 2:
            return np.asarray(np.abs(self.scores).min(axis=1))
        return np.diff(np.sort(self.scores)[:, -2:])[:, 0] / 2


@dataclass(frozen=True)
class CrossValidation:
    """The folds for `model`, which `classifier` fitted to all `rows`. They are fitted lazily.

    A fold is omitted if its training set has too few classes for a model.
    """

    classifier: Classifier
    pool: Vectors
    rows: Indices
    labels: Indices
    model: Model

    @cached_property
    def plain_folds(self) -> list[ScoredFold]:
        """The plain folds, up to about MAX_HELD_OUT_COUNT documents."""
        return [scored for scored, _, _ in self._first_folds]

    @cached_property
    def pseudo_labelled_folds(self) -> list[ScoredFold]:
        """The same folds, with pseudo-labelled substitutes added to each training set."""
        rows, _, pseudo_labels = self._candidates
        folds = []
        for scored, training, substitutes in self._first_folds:
            model = self.classifier.fit(
                np.concatenate([self.rows[training], rows[substitutes]]),
                np.concatenate([self.labels[training], pseudo_labels[substitutes]]),
            )
            if model:
                folds.append(ScoredFold.from_model(model, self.pool, scored.rows, scored.labels))
        return folds

    @cached_property
    def all_folds(self) -> list[ScoredFold]:
        """Plain folds that cover all labelled documents."""
        if len(self.rows) <= MAX_HELD_OUT_COUNT:
            return self.plain_folds
        count = max(MIN_FOLD_COUNT, FOLD_COUNT * MAX_HELD_OUT_COUNT // len(self.rows))
        return [scored for scored, _, _ in self._fit_folds(count, count)]

    @cached_property
    def label_randomness(self) -> float:
        """From 0, if the labels are as uncertain as a strategy's picks, to 1, if random."""
        other_distances = np.sort(np.delete(self._pool_predictions[1], self.rows))
        if not (len(other_distances) and self.plain_folds):
            return 1.0
        distances = np.concatenate([fold.distance for fold in self.plain_folds])
        # For random labels the mean rank is 0.5. On the development corpora `auto` stays below 0.3.
        rank = other_distances.searchsorted(distances).mean() / len(other_distances)
        return float(np.interp(rank, [0.3, 0.45], [0, 1]))

    @cached_property
    def _pool_predictions(self) -> tuple[Indices, Floats]:
        return self.model.classify(self.pool)

    @cached_property
    def _candidates(self) -> tuple[Indices, Vectors, Indices]:
        """The indices, vectors and predicted classes of the most uncertain unlabelled rows."""
        predicted, distance = self._pool_predictions
        unlabelled = np.delete(np.arange(len(self.pool)), self.rows)
        rows = unlabelled[
            find_smallest_indices(distance[unlabelled], max(CANDIDATE_COUNT, len(self.rows) // 5))
        ]
        return rows, self.pool[rows], predicted[rows]

    @cached_property
    def _first_folds(self) -> list[tuple[ScoredFold, Indices, Indices]]:
        """Each plain fold, its training indices, and the candidates that its model would select."""
        count = min(FOLD_COUNT, math.ceil(FOLD_COUNT * MAX_HELD_OUT_COUNT / max(len(self.rows), 1)))
        candidates, folds = self._candidates[1], []
        for scored, training, model in self._fit_folds(count, FOLD_COUNT):
            # scikit-learn's estimators refuse to score no documents.
            distance = model.classify(candidates)[1] if len(candidates) else np.empty(0)
            folds.append((scored, training, find_smallest_indices(distance, len(scored.rows))))
        return folds

    def _fit_folds(
        self, limit: int, fold_count: int
    ) -> Iterator[tuple[ScoredFold, Indices, Model]]:
        """Yield the first `limit` stratified folds, each with its training indices and model."""
        order = np.lexsort((self.rows, _assign_strata(self.labels)))
        for fold in range(min(limit, len(order))):
            training, held_out = np.delete(order, np.s_[fold::fold_count]), order[fold::fold_count]
            if model := self.classifier.fit(self.rows[training], self.labels[training]):
                scored = ScoredFold.from_model(
                    model, self.pool, self.rows[held_out], self.labels[held_out]
                )
                yield scored, training, model


def _assign_strata(labels: Indices) -> Indices:
    """Return each document's class or, for a LabelMatrix, its rarest class (-1 if it has none)."""
    if labels.ndim == 1:
        return labels
    is_positive = labels == 1
    by_frequency = is_positive.sum(axis=0).argsort(kind="stable")
    return np.where(is_positive.any(axis=1), is_positive[:, by_frequency].argmax(axis=1), -1)
