"""The labels that deserve a second look: those likely to be wrong, or to lack a later class."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, LabelMatrix, find_smallest_indices
from fewlabels.labelling.training.training_set import TrainingSet
from fewlabels.models.class_probabilities import MultiLabelCalibration, compute_answer_probabilities
from fewlabels.models.cross_validation import ScoredFold
from fewlabels.models.predictors import list_names
from fewlabels.models.probabilities import Calibration

# A later class is offered for this many documents, plus twice as many as the model gives it.
MIN_OFFER_COUNT = 5


class Doubt(NamedTuple):
    """A person's label, as judged by a model that was not trained on it.

    In a multi-label job, `label` and `guess` are lists of names.
    """

    id: Any
    label: Any
    guess: Any
    probability: float
    """The probability of the person's label or, in a multi-label job, answer for `class_name`."""
    class_name: str = ""
    """In a multi-label job, the class whose presence or absence in `label` is least likely."""


def rank_doubts(
    training_set: TrainingSet,
    folds: Sequence[ScoredFold],
    calibration: Calibration | MultiLabelCalibration,
) -> list[Doubt]:
    """Return a Doubt for each training document, by ascending probability. Ids are pool indices."""
    judge_fold = _judge_label_sets if training_set.is_multi_label else _judge_labels
    doubts = [
        doubt
        for fold in folds
        for doubt in judge_fold(training_set, fold, calibration.compute_probabilities(fold.scores))
    ]
    doubts.sort(key=lambda doubt: doubt.probability)
    judged = {doubt.id for doubt in doubts}
    for document in training_set.documents.tolist():
        if document not in judged:  # Its fold had too few classes for a model.
            labels = training_set.labels[document]
            label = list(labels) if training_set.is_multi_label else labels[0]
            doubts.append(Doubt(document, label, label, 1.0))
    return doubts


def rank_missing_labels(
    training_set: TrainingSet, documents: Indices, labels: LabelMatrix, probabilities: Floats
) -> list[Doubt]:
    """Return the `documents` likeliest to have a class that is unknown in their `labels`.

    `probabilities` is shaped like `labels`. Ids are pool indices.
    """
    doubts = []
    for column, name in enumerate(training_set.class_names):
        rows = np.flatnonzero(labels[:, column] == UNKNOWN_LABEL)
        of_absence = 1 - probabilities[rows, column]
        count = MIN_OFFER_COUNT + 2 * int((of_absence < 0.5).sum())
        for index in find_smallest_indices(of_absence, count):
            label = list(training_set.labels[document := int(documents[rows[index]])])
            doubts.append(Doubt(document, label, [*label, name], float(of_absence[index]), name))
    return sorted(doubts, key=lambda doubt: doubt.probability)


def _judge_labels(
    training_set: TrainingSet, fold: ScoredFold, probabilities: Floats
) -> Iterator[Doubt]:
    names = [training_set.class_names[i] for i in fold.classes]
    column = {name: i for i, name in enumerate(names)}
    for document, row in zip(fold.rows.tolist(), probabilities, strict=True):
        (label,) = training_set.labels[document]
        probability = float(row[column[label]]) if label in column else 0.0
        yield Doubt(document, label, names[row.argmax()], probability)


def _judge_label_sets(
    training_set: TrainingSet, fold: ScoredFold, probabilities: Floats
) -> Iterator[Doubt]:
    names, guesses = training_set.class_names, list_names(fold.scores > 0, training_set.class_names)
    answers = compute_answer_probabilities(probabilities, fold.labels)
    for document, guess, row in zip(fold.rows.tolist(), guesses, answers, strict=True):
        label = list(training_set.labels[document])
        yield Doubt(document, label, guess, float(row.min()), names[row.argmin()])
