"""Labelling from Python, with the labels in an in-memory AnnotationState."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Mask
from fewlabels.base.errors import UserError
from fewlabels.base.progress import ProgressCallback
from fewlabels.base.texts import coerce_text
from fewlabels.labelling.annotations.classes import ClassList, parse_class_list
from fewlabels.labelling.annotations.events import (
    Event,
    EventItem,
    LabelSet,
    UpdateMode,
)
from fewlabels.labelling.annotations.state import AnnotationState
from fewlabels.labelling.answers import parse_answer, parse_row_guesses, read_indicator_frame
from fewlabels.labelling.columns import summarize_confidence
from fewlabels.labelling.documents import DocumentIndex
from fewlabels.labelling.explanations import explain_rows
from fewlabels.labelling.groups import Grouping
from fewlabels.labelling.shares import build_share_report
from fewlabels.labelling.status import Status
from fewlabels.labelling.training.doubts import Doubt
from fewlabels.labelling.training.fit import Fit
from fewlabels.labelling.training.trainer import SearchMode, Trainer
from fewlabels.labelling.training.training_set import TrainingSet, build_training_set
from fewlabels.models.explanation import EXPLANATION_COLUMN
from fewlabels.models.probabilities import ConfidenceSummary
from fewlabels.models.saved import TextClassifier


class Labeller:
    """Suggests documents to label, learns from the answers, and classifies the rest.

    Ids default to positions in `texts`. `classes` is a list of names, or a dict from name to
    description. With `multi_label`, a document has a list of any number of classes.
    `guesses` are unverified labels, one for each text, and `guess_confidences` say how sure each
    is. `settings` are config keys, such as `stemmer="german"`. `cache` is a directory for what can
    be computed again. Labels are held in memory only. Use it from one thread at a time.
    """

    def __init__(
        self,
        texts: Iterable[str | None],
        ids: Iterable[Hashable] | None = None,
        *,
        classes: ClassList | None = None,
        multi_label: bool = False,
        guesses: Iterable[object] | None = None,
        guess_confidences: Iterable[object] | None = None,
        features: str | None = None,
        strategy: str = "auto",
        classifier: str = "svm",
        cache: Path | str | None = None,
        progress: ProgressCallback | None = None,
        **settings: Any,
    ) -> None:
        self._index = DocumentIndex.from_values(texts, ids)
        self._state = AnnotationState(self._index)
        self._audit_id_by_digest: dict[str, str] = {}
        self._sampling_frames: list[Mask] = []
        declared = {} if classes is None else parse_class_list(classes)
        if guesses is None and (guess_confidences is not None or "guess_column" in settings):
            raise UserError("Pass the guesses too, as `guesses`: a value for each text.")
        method = settings | {"features": features, "strategy": strategy, "classifier": classifier}
        method["multi_label"] = multi_label
        cache_directory = Path(cache) if cache else None
        self._trainer = Trainer(self._index, method, cache_directory, progress, declared)
        self.ids, self.config = self._index.ids, self._trainer.config
        if guesses is not None:
            self._index.row_guesses = parse_row_guesses(
                guesses, guess_confidences, len(self.ids), self.config, declared
            )
        if not declared and self._index.guesses:
            declared = parse_class_list(sorted(self._index.guesses.find_classes()))
        self._apply_event(Event("classes", classes=declared))

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        text_columns: str | Sequence[str],
        label_column: str | Sequence[str] | None = None,
        id_column: str | None = None,
        **options: Any,
    ) -> Self:
        """Ids default to the frame's index. A missing or empty label means not labelled yet.

        With `multi_label`, `label_column` may list a 0/1 column for each class. `options`
        are the constructor's, and `guess_column` and `guess_confidence_column`.
        """
        columns = [text_columns] if isinstance(text_columns, str) else list(text_columns)
        indicators = [] if isinstance(label_column, str | int | None) else list(label_column)
        guess_columns = {
            "guesses": options.pop("guess_column", None),
            "guess_confidences": options.pop("guess_confidence_column", None),
        }
        label_columns: Sequence[object] = indicators or [label_column]
        for name in (*columns, *label_columns, id_column, *guess_columns.values()):
            if name is not None and name not in frame:
                raise UserError(f'The frame has no column "{name}". It has {list(frame.columns)}.')
        texts = (
            "\n".join(map(coerce_text, row))
            for row in zip(*(frame[c].tolist() for c in columns), strict=True)
        )
        ids = (frame.index if id_column is None else frame[id_column]).tolist()
        options |= {key: frame[name] for key, name in guess_columns.items() if name is not None}
        options.setdefault("classes", indicators or None)
        labeller = cls(texts, ids, **options)
        if indicators:
            labeller.teach(dict(zip(ids, read_indicator_frame(frame, indicators), strict=True)))
        elif isinstance(label_column, str | int):
            labeller.teach(dict(zip(ids, frame[label_column].tolist(), strict=True)))
        return labeller

    @property
    def labels(self) -> dict[Hashable, Any]:
        """The labels that were taught outside an audit, by id."""
        return self._get_labels_by_id(is_audit=False)

    @property
    def audit_labels(self) -> dict[Hashable, Any]:
        return self._get_labels_by_id(is_audit=True)

    @property
    def classes(self) -> list[str]:
        """The declared classes, then the others in order of first use."""
        return self._state.class_names

    def teach(self, labels: Mapping[Any, object], *, audit: bool = False) -> None:
        """Add one round of labels by id, as text. A new label for an id corrects the old one.

        With `multi_label`, each id has a list of names, which is empty if no class applies.
        Labels for the documents of `audit_sample` measure the model and never train it. `audit`
        marks these documents as such a sample, to restore a saved audit.
        """
        if not hasattr(labels, "items"):
            raise UserError("Give the labels as a dict from id to label.")
        known = tuple(self.classes)
        by_id = {key: parse_answer(label, self.config, known) for key, label in labels.items()}
        by_row = dict(zip(self._index.get_rows(by_id), by_id.values(), strict=True))
        if audit:
            self._start_audit(d for d in self._get_digests(by_id) if d not in self._state.labels)
        self._annotate_rows(
            {row: label for row, label in by_row.items() if label is not None}, "correct"
        )

    def skip(self, ids: Iterable[Hashable]) -> None:
        """Set documents aside, together with their labels. They are still classified."""
        self._annotate_rows(dict.fromkeys(self._index.get_rows(ids)), "settle")

    def withdraw(self, ids: Iterable[Hashable]) -> None:
        """Take back labels and skips. The documents may be suggested again."""
        self._annotate_rows(dict.fromkeys(self._index.get_rows(ids)), "withdraw")

    def suggest(self, m: int = 10, exclude: Iterable[Hashable] = ()) -> list[Any]:
        """Return the ids of the `m` documents to label next, or of all that are left."""
        _check_count("m", m)
        excluded = self._get_digests(exclude)
        return list(map(self._index.get_id, self._fit_model().propose_documents(m, excluded)))

    def audit_sample(self, size: int = 100, exclude: Iterable[Hashable] = ()) -> list[Any]:
        """Return the ids of random unlabelled documents. Give their labels to `teach`."""
        _check_count("size", size)
        excluded = set(self._get_digests(exclude))
        sample = self._trainer.draw_audit_sample(self._training_set, size, excluded)
        unrepresented = excluded - self._audit_id_by_digest.keys()
        self._sampling_frames.append(~self._index.build_mask(unrepresented))
        self._start_audit(sample)
        return list(map(self._index.get_id, sample))

    def status(self) -> Status:
        return self._fit_model().compute_status()

    def predict(self, *, explain: bool = False) -> pd.DataFrame:
        """Return every row by id, in the given order. docs/classifier.md explains the columns."""
        fit = self._fit_model()
        frame = fit.predict_rows(self._get_row_labels())
        if explain:
            frame[EXPLANATION_COLUMN] = explain_rows(fit)
        return frame.set_axis(pd.Index(self.ids, tupleize_cols=False))

    def estimate_shares(self, groups: Iterable[Any] | None = None) -> pd.DataFrame:
        """Return each class's share with a 95% interval, in all rows and in each of `groups`.

        `groups` has a value for each text. Without an audit the bounds are NaN.
        """
        grouping = Grouping.from_values(groups, len(self.ids))
        report = build_share_report(
            self._fit_model(), grouping, self._get_row_labels(), self._sampling_frames
        )
        for note in report.notes:
            logging.getLogger(__name__).warning(note)
        return report.frame

    def trust(self) -> ConfidenceSummary | None:
        """Return how many of the model's labels in `predict` are sure, or None if it gives none."""
        trust = summarize_confidence(self.predict(), len(self._training_set.documents))
        return trust if trust.row_count else None

    def model(self) -> TextClassifier:
        """Return the classifier, for texts that are not in the table."""
        return self._fit_model().export_classifier()

    def doubts(self) -> list[Doubt]:
        """Return every label that trains the model, the likeliest mistakes first."""
        return self._repeat_for_copies(self._fit_model().find_doubts())

    def find_missing_labels(self) -> list[Doubt]:
        """Return the documents that are likely to have a class that was added after their label.

        Teach each one's labels again, changed or not. This is empty without `multi_label`.
        """
        return self._repeat_for_copies(self._fit_model().find_missing_labels())

    def search(self, query: str, count: int = 20, by: SearchMode = "words") -> list[Any]:
        """Return the ids of the documents that match best, labelled or not."""
        _check_count("count", count)
        if by not in ("words", "meaning"):
            raise UserError(f'`by` must be "words" or "meaning", not {by!r}.')
        return self._trainer.search_documents(coerce_text(query), count, by)

    @cached_property
    def _training_set(self) -> TrainingSet:
        return build_training_set(
            self._state,
            self._index,
            self._audit_id_by_digest,
            is_multi_label=self.config.multi_label,
        )

    def _fit_model(self) -> Fit:
        return self._trainer.fit(self._training_set)

    def _apply_event(self, event: Event) -> None:
        self._state.apply_events([self._state.prepare_event(event)])
        vars(self).pop("_training_set", None)

    def _start_audit(self, digests: Iterable[str]) -> None:
        self._apply_event(event := Event("batch", purpose="audit"))
        self._audit_id_by_digest |= dict.fromkeys(digests, event.id)

    def _annotate_rows(self, labels: Mapping[int, LabelSet | None], mode: UpdateMode) -> None:
        """Each row is its own annotator, so copies of a text with different labels are disputed."""
        items = []
        for row, label_set in labels.items():
            digest = self._index.digests[row]
            audit_id = self._audit_id_by_digest.get(digest, "")
            items.append(EventItem(digest, str(row), label_set, mode, str(row), audit_id))
        self._apply_event(Event("teach", items=items))

    def _repeat_for_copies(self, doubts: list[Doubt]) -> list[Doubt]:
        """Return each of `doubts` once for each id under which its text was labelled."""
        index = self._index
        ids_by_digest: dict[str, list[Any]] = {}
        for row in self._get_row_labels():
            ids_by_digest.setdefault(index.digests[row], []).append(self.ids[row])
        digests = self._get_digests(doubt.id for doubt in doubts)
        pairs = zip(doubts, digests, strict=True)
        return [doubt._replace(id=key) for doubt, digest in pairs for key in ids_by_digest[digest]]

    def _get_digests(self, ids: Iterable[Hashable]) -> list[str]:
        return [self._index.digests[row] for row in self._index.get_rows(ids)]

    def _get_row_labels(self) -> dict[int, LabelSet]:
        return {
            int(annotation.item.document_id): labels
            for annotations in self._state.active_annotations.values()
            for annotation in annotations
            if (labels := self._state.get_labels(annotation)) is not None
        }

    def _get_labels_by_id(self, *, is_audit: bool) -> dict[Hashable, Any]:
        return {
            self.ids[row]: list(labels) if self.config.multi_label else labels[0]
            for row, labels in self._get_row_labels().items()
            if (self._index.digests[row] in self._audit_id_by_digest) == is_audit
        }


def _check_count(name: str, count: object) -> None:
    if not isinstance(count, int | np.integer) or count < 1:
        raise UserError(f"`{name}` must be a whole number above 0, not {count!r}.")
