"""The model to save in a job with guesses: it learns from the corrected rows and needs no guess.

A corrected row has a person's label or, if there is none, the prediction of the job's model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy.optimize import minimize_scalar

from fewlabels.base.arrays import Floats, Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.learning.audit import Estimate, HeldOutAccuracy, estimate_accuracies
from fewlabels.learning.learner import Learner
from fewlabels.models.classifier import LinearModel, Model
from fewlabels.models.cross_validation import ScoredFold
from fewlabels.models.guess_classifier import GuessClassifier
from fewlabels.models.guess_model import align_scores, to_hyperplanes
from fewlabels.models.probabilities import Calibration

# Above this many documents × classes, the largest classes' predicted documents are sampled.
MAX_TRAINING_WORK = 2_000_000
# Folds are fitted until they hold out at least this many documents.
FOLD_COUNT, MIN_HELD_OUT_COUNT = 5, 300
# A fold is calibrated on at most this many documents, and the sharpness is within these bounds.
MAX_CALIBRATION_COUNT, SHARPNESS_BOUNDS = 2000, (0.05, 20.0)


@dataclass(frozen=True)
class TextModel:
    """`model` was fitted to `labels` at the pool indices `rows`."""

    model: Model
    rows: Indices
    labels: Indices
    learner: Learner
    job_calibration: Calibration
    """The calibration of the learner's model."""

    @cached_property
    def calibration(self) -> Calibration:
        """The calibration that matches held-out predictions to their chance of being right."""
        folds = [(fold.scores, self._estimate_correctness(fold)) for fold in self._folds]

        def compute_loss(log_sharpness: float) -> float:
            calibration, loss = Calibration(float(np.exp(log_sharpness))), 0.0
            for scores, targets in folds:
                best = calibration.compute_probabilities(scores[: len(targets)]).max(axis=1)
                losses = targets * np.log(best + 1e-4) + (1 - targets) * np.log(1 - best + 1e-4)
                loss -= float(losses.sum())
            return loss

        result = minimize_scalar(compute_loss, bounds=np.log(SHARPNESS_BOUNDS), method="bounded")
        return Calibration(float(np.exp(result.x))) if folds else self.job_calibration

    def estimate_accuracy(self, sample: Indices, is_correct: Mask, row_counts: Indices) -> Estimate:
        """Return the accuracy on new texts, given `model`'s results on the audit's `sample`.

        The labelled documents are harder than the audit's, so held-out ones stand for them.
        """
        is_labelled = ~self.learner.assess_pool().is_unlabelled & (row_counts == 1)
        folds = self._folds if is_labelled.any() else []
        hits = [hit for fold in folds for hit in fold.is_correct[is_labelled[fold.rows]].tolist()]
        accuracy = float(np.mean(hits or is_correct))
        held_out = HeldOutAccuracy(accuracy, accuracy)
        return estimate_accuracies(self.learner, sample, is_correct, held_out, row_counts)[1]

    @cached_property
    def _folds(self) -> list[ScoredFold]:
        """Folds of the corrected rows, each scored by a model of the other rows."""
        folds = []
        for fold in range(min(FOLD_COUNT, len(self.rows))):
            is_held_out = np.arange(len(self.rows)) % FOLD_COUNT == fold
            if model := _fit_texts(
                self.learner, self.rows[~is_held_out], self.labels[~is_held_out]
            ):
                rows, labels = self.rows[is_held_out], self.labels[is_held_out]
                folds.append(ScoredFold.from_model(model, self.learner.pool, rows, labels))
            if sum(len(fold.rows) for fold in folds) >= MIN_HELD_OUT_COUNT:
                break
        return folds

    def _estimate_correctness(self, fold: ScoredFold) -> Floats:
        """Return the probability that each best class is right, by a label or the job's model."""
        assessment, rows = self.learner.assess_pool(), fold.rows[:MAX_CALIBRATION_COUNT]
        model = cast("Model", assessment.model)
        scores = model.scores(self.learner.pool[rows])
        probabilities = self.job_calibration.compute_probabilities(scores)
        probabilities = align_scores(probabilities, model.classes, fold.classes, 0)
        expected = probabilities[np.arange(len(rows)), fold.scores[: len(rows)].argmax(axis=1)]
        return np.where(assessment.is_unlabelled[rows], expected, fold.is_correct[: len(rows)])


def fit_text_model(
    learner: Learner, calibration: Calibration, audit_documents: Sequence[int]
) -> TextModel:
    """Fit the text classifier to the corrected rows other than `audit_documents`."""
    assessment = learner.assess_pool()
    labels = assessment.predicted.copy()
    labels[learner.labelled] = learner.labels
    is_predicted = assessment.is_unlabelled.copy()
    is_predicted[list(audit_documents)] = False
    predicted = np.flatnonzero(is_predicted)
    limit = MAX_TRAINING_WORK // len(np.unique(labels))
    rows = np.union1d(learner.labelled, predicted[_limit_class_sizes(labels[predicted], limit)])
    if (model := _fit_texts(learner, rows, labels[rows])) is None:
        raise UserError("All rows have one class, so there is no classifier to save. Label more.")
    return TextModel(model, rows, labels[rows], learner, calibration)


def _fit_texts(learner: Learner, rows: Indices, labels: Indices) -> Model | None:
    """Fit the text classifier, without the provisional classes that are not in `labels`."""
    classifier = cast("GuessClassifier", learner.classifier)
    model = classifier.text_classifier.fit(rows, labels)
    if not isinstance(model, LinearModel):
        return model
    is_kept = ~np.isin(model.classes, np.setdiff1d(classifier.provisional_classes, labels))
    if is_kept.all():
        return model
    if is_kept.sum() < 2:
        return None
    normals, biases = (to_hyperplanes(part[..., is_kept]) for part in (model.normals, model.biases))
    return LinearModel(model.classes[is_kept], normals, biases)


def _limit_class_sizes(labels: Indices, limit: int) -> Indices:
    """Return at most `limit` indices: each class's first, then each class's second, and so on."""
    order = np.argsort(labels, kind="stable")
    ranks = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return order[np.argsort(ranks, kind="stable")[:limit]]
