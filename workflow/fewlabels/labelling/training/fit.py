"""The model of one training set, and all that follows from it: picks, status and predictions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import replace
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from fewlabels.base.arrays import UNKNOWN_LABEL, Floats, Indices, Mask
from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.features.assembly import Features
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.columns import DISPUTED, apply_manual_labels
from fewlabels.labelling.documents import NO_DOCUMENT, DocumentIndex
from fewlabels.labelling.status import Status
from fewlabels.labelling.training.audit_sample import AuditSample
from fewlabels.labelling.training.doubts import Doubt, rank_doubts, rank_missing_labels
from fewlabels.labelling.training.fit_cache import FitCache
from fewlabels.labelling.training.training_set import TrainingSet
from fewlabels.learning.audit import (
    Estimate,
    compute_held_out_accuracy,
    estimate_accuracies,
    estimate_remaining_accuracy,
)
from fewlabels.learning.audit_report import Audit
from fewlabels.learning.corrected import TextModel, fit_text_model
from fewlabels.learning.learner import Learner
from fewlabels.learning.stopping import get_stopping_advice
from fewlabels.models.class_probabilities import MultiLabelCalibration, fit_multi_label_calibration
from fewlabels.models.classifier import Model
from fewlabels.models.cross_validation import CrossValidation, ScoredFold
from fewlabels.models.familiarity import TableReference
from fewlabels.models.guesses import NO_GUESS
from fewlabels.models.predictors import Columns
from fewlabels.models.probabilities import Calibration, fit_calibration
from fewlabels.models.saved import TextClassifier
from fewlabels.strategies.loading import load_strategy
from fewlabels.tables import SOURCE_COLUMN

# As in a trial, so that rounding, and therefore the picks, do not depend on the number of cores.
limit_threads = partial(threadpool_limits, 1)


def _index_by_row[T](values: Mapping[int, T], documents: list[int]) -> dict[int, T]:
    """Return `values`, which are keyed by document, keyed by their rows in `documents`."""
    return {row: values[document] for row, document in enumerate(documents) if document in values}


@dataclass(frozen=True)
class Fit:
    index: DocumentIndex
    features: Features
    training_set: TrainingSet
    learner: Learner
    model: Model | None
    """None until two classes are known."""
    cache: FitCache
    reference: TableReference

    def propose_documents(self, count: int, excluded_digests: Iterable[str]) -> list[str]:
        """Return the digests of the `count` documents to label next, or of all that are left."""
        training_set, strategy = self.training_set, load_strategy(self.learner.config.strategies[0])
        excluded = self.index.build_mask(excluded_digests)
        excluded |= training_set.is_disputed | ~training_set.is_available
        with limit_threads():
            picks = self.learner.select_batch(strategy, count, np.flatnonzero(excluded))
        self.cache.save_fits()
        return self.index.get_digests(picks)

    def compute_status(self) -> Status:
        training_set, learner, is_open = self.training_set, self.learner, self.training_set.is_open
        with limit_threads():
            advice, changed = (
                get_stopping_advice(learner, training_set.is_available),
                learner.compute_changed_share(),
            )
        if is_open.any() and not training_set.is_available.any():
            advice = replace(advice, reason="every document that is left is waiting in an audit")
        self.cache.record_progress(learner.cumulative_label_counts, changed)
        self.cache.save_fits()
        counts, distance = training_set.label_counts, learner.assess_pool().distance[is_open]
        guess_count, overruled_count = self._count_overruled_guesses()
        return Status(
            counts=counts | {name: 0 for name in training_set.declared if name not in counts},
            skipped=int(training_set.is_skipped.sum()),
            disputed=int(training_set.is_disputed.sum()),
            unlabelled=int(is_open.sum()),
            in_margin=int(self.model.is_inside_margin(distance).sum()) if self.model else None,
            changed=changed,
            progress=self.cache.progress,
            advice=advice,
            audit=self._audit,
            label_count=len(training_set.documents),
            is_multi_label=training_set.is_multi_label,
            guess_count=guess_count,
            overruled_count=overruled_count,
        )

    def predict_rows(self, row_labels: Mapping[int, LabelSet]) -> pd.DataFrame:
        """Return a prediction for each row of the index, in which a person's label prevails.

        A row whose document is disputed, or that has no text, keeps its label from `row_labels`.
        """
        training_set, by_row = self.training_set, self.index.pool.document_by_row
        predictor, documents = self._classifier.predictor, by_row.tolist()
        labels = _index_by_row(training_set.labels, documents)
        disputed_rows = []
        for row, label_set in row_labels.items():
            if documents[row] == NO_DOCUMENT:
                labels[row] = label_set
            elif training_set.is_disputed[documents[row]]:
                labels[row] = label_set
                disputed_rows.append(row)
        predictions, has_text = predictor.create_empty_columns(len(by_row)), by_row != NO_DOCUMENT
        for name, values in self._predictions.items():
            predictions[name][has_text] = values[by_row[has_text]]
        frame = apply_manual_labels(
            predictions,
            labels,
            predictor,
            lambda rows: self._compute_sorted_probabilities(by_row[rows]),
            _index_by_row(training_set.unknown_classes, documents),
        )
        frame.loc[disputed_rows, SOURCE_COLUMN] = DISPUTED
        return frame

    def compute_probabilities(self, documents: Indices) -> Floats:
        """Return a column for each of `training_set.class_names`, 0 if the model lacks it."""
        predictor = self._classifier.predictor
        probabilities = np.zeros((len(documents), len(predictor.class_names)))
        columns = predictor.model.classes[predictor.column_order]
        probabilities[:, columns] = self._compute_sorted_probabilities(documents)
        return probabilities

    def export_classifier(self) -> TextClassifier:
        """Return the classifier with its settings, label counts and audited quality."""
        config, audit = self.learner.config, self._audit
        quality = {"audit": audit.size, "new_texts": asdict(audit.new_texts)} if audit else {}
        settings = {"features": config.features[0], "classifier": config.classifiers[0]}
        settings |= {key: getattr(config, key) for key in ("C", "bias", "seed")}
        training_set, classifier = self.training_set, self._classifier
        if training_set.guesses:
            with limit_threads():
                text = self._text_model
                classifier = replace(classifier, model=text.model, calibration=text.calibration)
        return replace(
            classifier,
            settings=settings,
            label_counts=training_set.label_counts,
            quality=quality,
            document_count=len(training_set.documents) if training_set.is_multi_label else None,
        )

    def find_doubts(self) -> list[Doubt]:
        """Return a Doubt for each training document, the likeliest mistakes first."""
        if self.model is None:
            return []
        with limit_threads():
            folds = self._held_out.all_folds
        return self._assign_ids(rank_doubts(self.training_set, folds, self._calibration))

    def find_missing_labels(self) -> list[Doubt]:
        """Return the training documents likeliest to have a class added after they were labelled.

        The audit's documents are left out, since correcting them by the model would bias it.
        """
        if self.model is None or not self.training_set.unknown_classes:
            return []
        has_unknown = (self.learner.labels == UNKNOWN_LABEL).any(axis=1)
        documents, labels = self.learner.labelled[has_unknown], self.learner.labels[has_unknown]
        probabilities = self.compute_probabilities(documents)
        doubts = rank_missing_labels(self.training_set, documents, labels, probabilities)
        return self._assign_ids(doubts)

    def _count_overruled_guesses(self) -> tuple[int, int]:
        """Return how many open documents have a guess, and how many of those get another class."""
        guesses, names = self.training_set.guesses, self.training_set.class_names
        if guesses is None or self.model is None:
            return 0, 0
        documents = np.flatnonzero(self.training_set.is_open & (guesses.indices != NO_GUESS))
        class_index = {make_label_key(name): i for i, name in enumerate(names)}
        value_classes = np.array([class_index.get(make_label_key(v), -1) for v in guesses.values])
        predicted = self.learner.assess_pool().predicted[documents]
        return len(documents), int((value_classes[guesses.indices[documents]] != predicted).sum())

    def _assign_ids(self, doubts: list[Doubt]) -> list[Doubt]:
        """Replace the pool index in each of `doubts` with the document's id."""
        ids = map(self.index.get_id, self.index.get_digests([doubt.id for doubt in doubts]))
        return [doubt._replace(id=key) for doubt, key in zip(doubts, ids, strict=True)]

    def _compute_sorted_probabilities(self, documents: Indices) -> Floats:
        return self._classifier.predictor.compute_probabilities(
            self.learner.pool[documents], self.reference.novelty[documents]
        )

    def _require_model(self) -> Model:
        if self.model is None:
            required = (
                "a document with a class, and one labelled without it since that class was added"
                if self.training_set.is_multi_label
                else "labels of at least two classes"
            )
            alternative = "" if self.training_set.declared else ", or a list of the classes"
            raise UserError(f"Predicting takes {required}{alternative}. Label more first.")
        return self.model

    @cached_property
    def _held_out(self) -> CrossValidation:
        learner, model = self.learner, self._require_model()
        return CrossValidation(
            learner.classifier, learner.pool, learner.labelled, learner.labels, model
        )

    @cached_property
    def _calibration(self) -> Calibration | MultiLabelCalibration:
        training_set, model, audited = self.training_set, self._require_model(), []
        if training_set.audit_documents:
            sample = AuditSample(training_set)
            labels = sample.encode_labels()
            audited.append(
                ScoredFold.from_model(model, self.learner.pool, sample.documents, labels)
            )
        fit = fit_multi_label_calibration if training_set.is_multi_label else fit_calibration
        with limit_threads():
            return fit(self._held_out, audited)

    @cached_property
    def _classifier(self) -> TextClassifier:
        model, names = self._require_model(), self.training_set.class_names
        return TextClassifier(
            self.features, model, names, self._calibration, self.reference.familiarity
        )

    @cached_property
    def _predictions(self) -> Columns:
        """The model's own predictions, by document."""
        return self._classifier.predictor.compute_columns(self.learner.pool, self.reference.novelty)

    @cached_property
    def _text_model(self) -> TextModel:
        """In a job with guesses, the model to save, which reads only the text."""
        calibration = cast("Calibration", self._calibration)
        with limit_threads():
            return fit_text_model(self.learner, calibration, self.training_set.audit_documents)

    @cached_property
    def _audit(self) -> Audit | None:
        training_set, learner = self.training_set, self.learner
        if self.model is None or not training_set.audit_documents:
            return None
        sample, row_counts = AuditSample(training_set), self.index.pool.copy_counts
        documents, guess_accuracy = sample.documents, None
        predicted = learner.assess_pool().predicted[documents]
        is_correct = sample.find_correct_predictions(predicted)
        if guesses := training_set.guesses:
            hits = sample.find_correct_guesses(guesses)
            guess_accuracy = estimate_remaining_accuracy(learner, documents, hits, row_counts)
        accuracy = estimate_remaining_accuracy(learner, documents, is_correct, row_counts)
        with limit_threads():
            new_texts = self._estimate_new_text_accuracy(sample, is_correct)
        classes = sample.compute_class_results(predicted)
        return Audit(
            len(documents),
            accuracy,
            new_texts,
            classes,
            training_set.is_multi_label,
            guess_accuracy,
        )

    def _estimate_new_text_accuracy(self, sample: AuditSample, is_correct: Mask) -> Estimate:
        """Return the saved model's accuracy. `is_correct` has the results of the job's model."""
        documents, row_counts = sample.documents, self.index.pool.copy_counts
        if self.training_set.guesses:
            # If all rows have one class there is no text model, and the job's model stands for it.
            with suppress(UserError):
                predicted, _ = self._text_model.model.classify(self.learner.pool[documents])
                hits = sample.find_correct_predictions(predicted)
                return self._text_model.estimate_accuracy(documents, hits, row_counts)
        held_out = self.cache.get_held_out_accuracy(
            self.training_set, lambda: compute_held_out_accuracy(self._held_out, row_counts)
        )
        return estimate_accuracies(self.learner, documents, is_correct, held_out, row_counts)[1]
