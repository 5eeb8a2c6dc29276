"""A job's model: refitted when the ledger has changed, and exported as files."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import replace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

from fewlabels.base import archive
from fewlabels.base.progress import ProgressCallback, ignore_progress
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.classification import PredictionSummary
from fewlabels.labelling.explanations import explain_rows
from fewlabels.labelling.job.assignment import Assignments
from fewlabels.labelling.job.options import TRAINER_KEYS
from fewlabels.labelling.job.settings import JobSettings
from fewlabels.labelling.spreadsheets import predictions
from fewlabels.labelling.status import Status
from fewlabels.labelling.store import JobStore
from fewlabels.labelling.table import check_output_path
from fewlabels.labelling.training.doubts import Doubt
from fewlabels.labelling.training.fit import Fit
from fewlabels.labelling.training.trainer import SearchMode, Trainer
from fewlabels.labelling.training.training_set import TrainingSet, build_training_set
from fewlabels.models.explanation import EXPLANATION_COLUMN
from fewlabels.models.saved import TextClassifier


class JobModel:
    """It serves one thread at a time, and holds neither the mutex nor the lock during a fit."""

    def __init__(
        self,
        store: JobStore,
        assignments: Assignments,
        options: dict[str, Any],
        progress: ProgressCallback | None,
    ) -> None:
        self._store, self._assignments, self._progress = store, assignments, progress
        self.method = {key: value for key, value in options.items() if key in TRAINER_KEYS}
        self.notes: list[str] = []
        """Why the features are weaker than they could be, if they are."""
        self._lock = threading.RLock()
        self._acquired: tuple[Trainer, Fit] | None = None
        self._is_method_saved = False
        self._trainer: Trainer | None = None
        self._training_set: TrainingSet | None = None
        self._external_digests: list[str] = []
        self._last_event_id = ""
        self._pending_audit: list[str] = []

    @contextmanager
    def acquire_fit(self, *, may_be_stale: bool = False) -> Iterator[tuple[Trainer, Fit]]:
        """Refit if needed, and yield the fit. Nested calls share it, even after new labels.

        With `may_be_stale`, any earlier fit will do. The method is remembered once it has worked.
        """
        with self._lock:
            if self._acquired:
                yield self._acquired
                return
            trainer, training_set = self._trainer, self._training_set
            if not (may_be_stale and trainer and training_set):
                trainer, training_set = self._update_training_set()
            self._acquired = trainer, trainer.fit(training_set)
            try:
                yield self._acquired
            finally:
                self._acquired = None
            if not self._is_method_saved:
                with self._store.begin_transaction():
                    settings = JobSettings.read_file(self._store.log.directory)
                    settings.options |= self.method
                    settings.write_file(self._store.log.directory)
                self._is_method_saved = True

    def describe_method(self) -> str:
        config = (self._trainer or self._update_training_set()[0]).config
        return f"{config.strategies[0]} with {config.features[0]} features"

    def compute_status(self) -> Status:
        with self._lock:
            trainer, training_set = self._update_training_set()
            return trainer.fit(training_set).compute_status()

    def find_doubts(self) -> list[Doubt]:
        with self.acquire_fit() as (_, fit):
            return fit.find_doubts()

    def find_missing_labels(self) -> list[Doubt]:
        """Return the documents that are likely to have a class that was added after their label."""
        with self.acquire_fit() as (_, fit):
            return fit.find_missing_labels()

    def rank_classes(self, document_id: str) -> list[str]:
        """Return the last fit's classes, the likeliest first. It does not wait for a refit.

        A document of an audit has no ranking, since the prediction would bias its label.
        """
        trainer, digest = self._trainer, self._store.get_digest(document_id)
        return trainer.rank_classes(digest) if trainer and not self._is_audited(digest) else []

    def get_guess(self, document_id: str) -> str:
        """Return the document's guess, or "" if it has none or belongs to an audit."""
        index, digest = self._store.index, self._store.get_digest(document_id)
        if index.guesses is None or digest not in index or self._is_audited(digest):
            return ""
        return self._store.get_guesses([digest])[0]

    def resolve_row_labels(self) -> dict[int, LabelSet]:
        """Return the table's own labels by row, under the classes' current names."""
        row_labels, classes = self._store.table.row_labels, self._store.state.classes
        with self._store.mutex:
            names = {labels: classes.resolve_labels(labels) for labels in {*row_labels.values()}}
        return {row: names[labels] for row, labels in row_labels.items()}

    def search_documents(self, query: str, count: int, mode: SearchMode) -> list[str]:
        """Return the ids of the best matches. Call it after the first fit. It never fits."""
        return self._trainer.search_documents(query, count, mode) if self._trainer else []

    def write_predictions(
        self, path: Path, *, is_download: bool = False, explain: bool = False
    ) -> PredictionSummary:
        """A download is a temporary file, which reaches the user under another name."""
        store = self._store
        if not is_download:
            predictions.check_predictions_path(store, path)
        with self.acquire_fit() as (_, fit):
            frame = fit.predict_rows(self.resolve_row_labels())
            if explain:
                frame[EXPLANATION_COLUMN] = explain_rows(fit, self._progress or ignore_progress)
            event_id, label_count = self._last_event_id, len(fit.training_set.documents)
        return predictions.write_job_predictions(
            store, frame, path, event_id, label_count, is_download=is_download
        )

    def save_classifier(self, path: Path) -> TextClassifier:
        """Write the classifier. It may replace an earlier model, and no other file."""
        table = self._store.table
        is_model = path.is_file() and (not path.stat().st_size or _is_model(path))
        check_output_path(path, table.path, may_replace=is_model)
        with self.acquire_fit() as (_, fit):
            classifier = fit.export_classifier()
        with self._store.mutex:
            settings = {**classifier.settings, "renamed": self._store.state.classes.aliases}
        settings["missing_labels"] = list(table.config.missing_labels)
        settings["label_column"] = table.label_column
        if self._store.is_multi_label:
            settings |= table.config.model_dump(include={"label_separator", "none_label"})
        classifier = replace(
            classifier, text_columns=table.documents.text_columns, settings=settings
        )
        classifier.save(path)
        return classifier

    def _is_audited(self, digest: str) -> bool:
        """Return whether the document is in an audit, answered or not."""
        with self._store.mutex:
            pending = self._assignments.get_audit_digests(self._assignments.get_pending_batches())
            return digest in self._store.state.audited or digest in pending

    def _update_training_set(self) -> tuple[Trainer, TrainingSet]:
        store, state = self._store, self._store.state
        while True:
            with store.mutex:
                store.refresh_state()
                external = {d: t for d, t in state.external_texts.items() if d not in store.index}
                if self._trainer and list(external) == self._external_digests:
                    batches = self._assignments.get_pending_batches()
                    version = store.last_event_id, self._assignments.get_audit_digests(batches)
                    if not self._training_set or version != (
                        self._last_event_id,
                        self._pending_audit,
                    ):
                        self._training_set = build_training_set(
                            state,
                            self._trainer.index,
                            version[1],
                            is_multi_label=store.is_multi_label,
                        )
                        self._last_event_id, self._pending_audit = version
                    return self._trainer, self._training_set
            self._create_trainer(external)

    def _create_trainer(self, external_texts: dict[str, str]) -> None:
        """This takes seconds on a large table, so the caller must not hold the store's mutex."""
        store = self._store
        ids = list(map(store.get_id, external_texts))
        index = store.index.append_rows(list(external_texts.values()), ids)
        with store.mutex:
            declared = store.state.classes.declared
        trainer = Trainer(
            index, self.method, store.log.directory / "cache", self._progress, declared
        )
        # The features stay the same if, say, the embeddings extra is installed later.
        self.method["features"] = trainer.config.features[0]
        self.method["embedding_model"] = trainer.config.embedding_model
        self.notes += filter(None, [trainer.note])
        self._trainer, self._training_set, self._external_digests = (
            trainer,
            None,
            list(external_texts),
        )


def _is_model(path: Path) -> bool:
    with suppress(KeyError, ValueError):
        return is_zipfile(path) and "fewlabels_model" in archive.read_json(path)
    return False
